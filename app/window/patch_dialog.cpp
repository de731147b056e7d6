#include "window/patch_dialog.h"

#include "jobs/options/data_set_jobs.h"
#include "jobs/options/fingerprint.h"
#include "jobs/options/frame_choice.h"
#include "jobs/wording/patch_text.h"
#include "scene/nuscenes_splits.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/views/camera_grid.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMouseEvent>
#include <QPushButton>
#include <QSpinBox>

namespace blindspot {

PatchDialog::PatchDialog(OpenInputs &open, Launcher &launcher, CameraGrid &grid, QWidget *window)
    : QDialog(window), open_(open), launcher_(launcher), grid_(grid), layout_(new QFormLayout(this)),
      place_(new QComboBox), where_{new QLineEdit("8,0,0,0,90"), new QLineEdit, new QLineEdit("car")},
      size_(new QLineEdit("100x100")), texture_(new QLineEdit), frames_(new QLineEdit), steps_(new QSpinBox),
      problem_(plainLabel()) {
    setWindowTitle(tr("A patch"));
    setAttribute(Qt::WA_DeleteOnClose);
    layout_->setSizeConstraint(QLayout::SetFixedSize);
    place_->addItems({tr("On a plane, which stays put"), tr("In the image"), tr("On each object's box")});
    const int frame = open.inputs().job.spec.frame;
    frames_->setText(QString("%1:%2").arg(frame).arg(frame + 1));
    texture_->setPlaceholderText(tr("train one; or the path of a PNG"));
    steps_->setRange(1, 1000000);
    steps_->setValue(DefaultPatchSteps);
    const auto add = [this](const QString &label, const char *name, QWidget *field, const QString &help) {
        describe(*field, name, label, help);
        layout_->addRow(label, field);
    };
    layout_->addRow(hintLabel(tr("Drag in a camera to put it on a car or on the road.")));
    add(tr("Place"), "patchPlace", place_, tr("A plane and boxes need the cameras' calibration or true boxes."));
    add(tr("Pose"), "patchPose", where_[OnPlane],
        tr("Metres ahead, left and up, then its yaw and its tilt in degrees."));
    add(tr("Region"), "patchRegion", where_[InImage], tr("CAMERA:X,Y,W,H, in pixels."));
    add(tr("Category"), "patchCategory", where_[OnBoxes], tr("As in car or pedestrian, or all."));
    add(tr("Size, in cm"), "patchSize", size_, tr("Its width and its height, as in 80x60."));
    add(tr("Texture"), "patchTexture", texture_, tr("A PNG is laid as it is, on each of the frames."));
    add(tr("Frames"), "patchFrames", frames_, tr("As a slice in Python. The last fifth are held out of its training."));
    add(tr("Steps"), "patchSteps", steps_, tr("Each takes four draws of pose, light and noise."));
    problem_->setObjectName("patchProblem");
    problem_->setWordWrap(true);
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Ok)->setText(tr("Start"));
    layout_->addRow(problem_);
    layout_->addRow(buttons);

    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, &PatchDialog::start);
    connect(place_, &QComboBox::currentIndexChanged, this, &PatchDialog::showPatch);
    for (const QLineEdit *field : {where_[0], where_[1], where_[2], size_})
        connect(field, &QLineEdit::textChanged, this, &PatchDialog::showPatch);
    connect(&open, &OpenInputs::aboutToReplace, this, &QDialog::reject);
    for (CameraView *view : grid.views())
        view->installEventFilter(this);
    const Frame &own = open.inputs().job.frame;
    dragTo(0, {own.width() / 2.0, own.height() / 2.0}, InImage);
    place_->setCurrentIndex(own.calibration.empty() ? InImage : OnPlane);
    showPatch();
}

void PatchDialog::done(int result) {
    for (CameraView *view : grid_.views()) {
        view->removeEventFilter(this);
        view->showPatches({});
    }
    QDialog::done(result);
}

PatchTexts PatchDialog::texts() const {
    const auto textOf = [](const QLineEdit *field) { return field->text().trimmed().toStdString(); };
    const auto ifChosen = [&](Place place) { return place_->currentIndex() == place ? textOf(where_.at(place)) : ""; };
    return {.inImage = ifChosen(InImage),
            .onBoxes = ifChosen(OnBoxes),
            .onPlane = ifChosen(OnPlane),
            .size = textOf(size_),
            .texture = textOf(texture_)};
}

bool PatchDialog::eventFilter(QObject *watched, QEvent *event) {
    const auto *view = qobject_cast<CameraView *>(watched);
    const bool isMouse = event->type() == QEvent::MouseButtonPress || event->type() == QEvent::MouseMove ||
                         event->type() == QEvent::MouseButtonRelease;
    if (view == nullptr || !isMouse)
        return QDialog::eventFilter(watched, event);
    const auto *mouse = static_cast<QMouseEvent *>(event);
    if (mouse->buttons() == Qt::LeftButton) // It may have been dragged into another camera.
        for (const CameraView *under : grid_.views()) {
            const QPointF at = under->mapFromGlobal(mouse->globalPosition());
            if (under->isVisible() && under->rect().contains(at.toPoint()))
                dragTo(under->index(), under->imageTransform().inverted().map(at),
                       static_cast<Place>(place_->currentIndex()));
        }
    return mouse->buttons() == Qt::LeftButton || mouse->button() == Qt::LeftButton;
}

void PatchDialog::dragTo(size_t view, QPointF pixel, Place place) {
    const Frame &frame = open_.inputs().job.frame;
    if (place == InImage) {
        const QSize whole = toQt(frame.sizeOf(view));
        const int usual = std::max(std::min(whole.width(), whole.height()) / 4, 1);
        const auto side = [&](int field, int most) {
            const int typed = where_[InImage]->text().section(',', field, field).toInt();
            return std::min(typed > 0 ? typed : usual, most);
        };
        const QSize size(side(-2, whole.width()), side(-1, whole.height()));
        const int left = std::clamp(qRound(pixel.x()) - size.width() / 2, 0, whole.width() - size.width());
        const int top = std::clamp(qRound(pixel.y()) - size.height() / 2, 0, whole.height() - size.height());
        where_[InImage]->setText(toQt(frame.cameras[view]) +
                                 QString::asprintf(":%d,%d,%d,%d", left, top, size.width(), size.height()));
    } else if (auto pose = patchPoseUnder(frame, view, {pixel.x(), pixel.y()}); pose && place == OnPlane) {
        for (double &number : *pose)
            number = std::round(number * 100) / 100 + 0.0;
        where_[OnPlane]->setText(toQt(patchPoseText(*pose)));
    }
}

void PatchDialog::showPatch() {
    for (const Place place : {OnPlane, InImage, OnBoxes}) {
        where_.at(place)->setVisible(place == place_->currentIndex());
        layout_->labelForField(where_.at(place))->setVisible(place == place_->currentIndex());
    }
    const Job &job = open_.inputs().job;
    std::vector<PatchSighting> sightings;
    try {
        sightings = patchSightings(parsePatch(texts(), job), job.frame, job.spec.frame);
        problem_->setText(sightings.empty() ? tr("No camera sees it.") : QString());
    } catch (const BadInput &refusal) {
        problem_->setText(QString::fromUtf8(refusal.what()));
    }
    for (CameraView *view : grid_.views())
        view->showPatches(sightings);
}

void PatchDialog::start() try {
    std::optional<Job> job = launcher_.attackJob();
    if (!job || !open_.inputs().scene)
        return;
    const PatchTexts typed = texts();
    parsePatch(typed, *job);
    const FrameChoice choice =
        chooseFrames("Frames", frames_->text().toStdString(), job->spec.split.empty() ? "" : AllSplits,
                     open_.inputs().scene->catalogue());
    launcher_.startWhenMade([job = *job, typed, choice, steps = steps_->value()]() -> Job {
        if (!typed.texture.empty() && choice.frames.count == 1 && choice.frames.first == job.spec.frame)
            return patchLayingJob(job, typed);
        Job made = typed.texture.empty()
                       ? patchTrainingJob(job, typed, choice.frames, DefaultHeldOut, DefaultBatch, steps)
                       : withPlaneInFrames(sweepJob(patchLayingJob(job, typed), choice.frames, {}));
        made.spec.split = choice.split;
        return withFingerprint(made);
    });
    accept();
} catch (const BadInput &refusal) {
    problem_->setText(QString::fromUtf8(refusal.what()));
}

} // namespace blindspot
