#include "widgets/panels/data_set_dialog.h"

#include "jobs/options/data_set_jobs.h"
#include "jobs/options/fingerprint.h"
#include "jobs/options/frame_choice.h"
#include "jobs/options/settings.h"
#include "scene/nuscenes_splits.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

namespace blindspot {
namespace {

enum class Work : uint8_t { Sweep, Overlay, Universal, PixelGradient, WeightGradient };

struct Form {
    QComboBox *work = new QComboBox;
    QComboBox *split = new QComboBox;
    QLineEdit *frames = new QLineEdit;
    QLineEdit *epsList = new QLineEdit;
    QLineEdit *overlay = new QLineEdit;
    QLineEdit *heldOut = new QLineEdit(DefaultHeldOut);
    QSpinBox *batch = new QSpinBox;
    QLineEdit *vector = new QLineEdit;
    QComboBox *history = new QComboBox;
    QSpinBox *attackedFrames = new QSpinBox;
    bool hasHistory = false;

    Work chosen() const { return static_cast<Work>(work->currentIndex()); }

    bool offersHistory() const { return hasHistory && chosen() <= Work::Overlay; }
    bool carriesAttack() const {
        return offersHistory() && static_cast<History>(history->currentIndex()) == History::Attacked;
    }

    void showWhatApplies(QFormLayout &layout) const {
        for (const auto &[field, applies] :
             std::initializer_list<std::pair<QWidget *, bool>>{{epsList, chosen() == Work::Sweep},
                                                               {overlay, chosen() == Work::Overlay},
                                                               {history, offersHistory()},
                                                               {attackedFrames, carriesAttack()},
                                                               {heldOut, chosen() == Work::Universal},
                                                               {batch, chosen() == Work::Universal},
                                                               {vector, chosen() >= Work::PixelGradient}}) {
            field->setVisible(applies);
            layout.labelForField(field)->setVisible(applies);
        }
    }

    /// Those of the scene's version, with the default even if the tables lack it.
    void offerSplits(const Catalogue &scene) const {
        for (const std::string_view name : SplitNames) {
            if (name == AllSplits || name == defaultSplit(scene) ||
                std::ranges::count(scene.sequences, name, &Sequence::split) > 0) {
                const QString text = toQt(std::string(name));
                split->addItem(DataSetDialog::tr("%1: %L2 frames").arg(text).arg(frameCountOf(scene, name)), text);
            }
        }
        split->setCurrentIndex(split->findData(toQt(defaultSplit(scene))));
    }

    std::function<Job()> read(Job job, const Catalogue &scene) const {
        const auto textOf = [](const QLineEdit *field) { return field->text().trimmed().toStdString(); };
        const FrameChoice choice =
            chooseFrames("Frames", textOf(frames), split->currentData().toString().toStdString(), scene);
        const DataSet &set = choice.frames;
        job.spec.split = choice.split;
        if (chosen() == Work::Overlay && textOf(overlay).empty())
            throw BadInput("Name the overlay's file, such as an exported delta.npy.");
        const auto remembering = [carries = carriesAttack(), stop = attackedFrames->value()](const Job &sweep) {
            return carries ? withHistory(sweep, History::Attacked, stop) : sweep;
        };
        if (chosen() == Work::Overlay)
            return [=, path = textOf(overlay)] { return remembering(sweepJob(overlayJob(job, path), set, {})); };
        if (chosen() >= Work::PixelGradient)
            return [job, set, isOfWeights = chosen() == Work::WeightGradient, path = textOf(vector)] {
                return meanGradientJob(job, set, isOfWeights, path);
            };
        return [made = chosen() == Work::Sweep
                           ? remembering(sweepJob(job, set, parseEpsList("Eps", textOf(epsList), job.spec.attack.norm)))
                           : universalJob(job, set, textOf(heldOut), batch->value())] { return made; };
    }
};

} // namespace

DataSetDialog::DataSetDialog(const Job &job, const std::shared_ptr<const Scene> &scene, QWidget *parent)
    : QDialog(parent) {
    setWindowTitle(tr("The whole data set"));
    const Form form{.hasHistory = job.spec.card.hasHistory()};
    form.work->addItems({tr("Attack every frame"), tr("Apply an overlay to every frame"),
                         tr("Train a universal perturbation"), tr("Mean gradient of the pixels"),
                         tr("Mean gradient of the weights")});
    form.work->setMinimumWidth(fontMetrics().averageCharWidth() * 52);
    form.offerSplits(scene->catalogue());
    const bool hasSplits = form.split->count() > 1;
    form.frames->setPlaceholderText(hasSplits ? tr("all of the split; or first:end:stride")
                                              : tr("all %1; or first:end:stride").arg(scene->frameCount()));
    form.epsList->setText(toQt(formatEps(job.spec.attack.eps, job.spec.attack.norm)));
    form.overlay->setPlaceholderText(tr("the path of a delta.npy"));
    form.vector->setPlaceholderText(tr("none; or the path of an .npz"));
    form.batch->setRange(1, 100000);
    form.batch->setValue(DefaultBatch);
    for (const Choice &choice : choicesOf(History{}))
        form.history->addItem(toQt(std::string(choice.label)));
    form.attackedFrames->setRange(0, 100000);
    form.attackedFrames->setSpecialValueText(tr("never"));

    auto *layout = new QFormLayout(this);
    layout->setSizeConstraint(QLayout::SetFixedSize);
    const auto add = [&](const QString &label, const char *name, QWidget *field, const QString &help) {
        describe(*field, name, label, help);
        layout->addRow(label, field);
    };
    add(tr("Work"), "work", form.work, tr("It takes the memory of one frame, however many there are."));
    add(tr("Split"), "split", form.split, tr("One of nuScenes' official lists. Frames are numbered through them all."));
    form.split->setVisible(hasSplits);
    layout->labelForField(form.split)->setVisible(hasSplits);
    add(tr("Frames"), "frameRange", form.frames, tr("As a slice in Python: 0:100, or ::10 for every tenth."));
    add(tr("Eps"), "epsList", form.epsList, tr("Several, with commas, make a curve. The step size keeps its ratio."));
    add(tr("Overlay"), "overlay", form.overlay, tr("It is added to the selected pixels, and clamped to 0 to 1."));
    add(tr("History"), "history", form.history, tr("What the model remembers of each scene's earlier frames."));
    add(tr("Stop after"), "attackedFrames", form.attackedFrames,
        tr("The attack stops after so many frames of each scene. The rest show how long its damage lasts."));
    add(tr("Held out"), "heldOut", form.heldOut, tr("How many frames it is scored on and not trained on."));
    add(tr("Frames a step"), "batch", form.batch, tr("Each step follows the mean gradient of so many frames."));
    add(tr("Hessian times"), "vector", form.vector, tr("A vector with the gradient's names and shapes."));
    QLabel *problem = plainLabel();
    problem->setObjectName("problem");
    problem->setWordWrap(true);
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Ok)->setText(tr("Start"));
    layout->addRow(hintLabel(tr("The selection and all other settings are those of the Setup panel.")));
    layout->addRow(problem);
    layout->addRow(buttons);
    form.showWhatApplies(*layout);

    for (const QComboBox *box : {form.work, form.history})
        connect(box, &QComboBox::currentIndexChanged, this, [form, layout] { form.showWhatApplies(*layout); });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, form, job, scene, problem] {
        try {
            makeJob_ = [make = form.read(job, scene->catalogue())] { return withFingerprint(make()); };
            accept();
        } catch (const BadInput &error) {
            problem->setText(QString::fromUtf8(error.what()));
        }
    });
}

} // namespace blindspot
