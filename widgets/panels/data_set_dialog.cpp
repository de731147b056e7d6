#include "widgets/panels/data_set_dialog.h"

#include "core/text.h"
#include "jobs/options/data_set_jobs.h"
#include "jobs/options/evaluations.h"
#include "jobs/options/fingerprint.h"
#include "jobs/options/frame_choice.h"
#include "jobs/options/settings.h"
#include "jobs/wording/run_text.h"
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

enum class Work : uint8_t { Sweep, Overlay, Universal, PixelGradient, WeightGradient, Corrupt };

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
    QComboBox *corruption = new QComboBox;
    QComboBox *severity = new QComboBox;
    QLineEdit *transfers = new QLineEdit;
    QLineEdit *partners = new QLineEdit;
    bool hasHistory = false;

    Work chosen() const { return static_cast<Work>(work->currentIndex()); }

    bool takesGradient() const { return chosen() == Work::PixelGradient || chosen() == Work::WeightGradient; }

    bool offersTransfer() const { return chosen() <= Work::Overlay && !carriesAttack(); }

    static std::vector<std::string> modelsIn(const QLineEdit *field) {
        std::vector<std::string> models;
        for (const QString &path : field->isHidden() ? QStringList() : field->text().split(';')) {
            if (!path.trimmed().isEmpty())
                models.push_back(path.trimmed().toStdString());
        }
        return models;
    }

    FrameChoice chosenFrames(const Catalogue &scene) const {
        return chooseFrames("Frames", frames->text().trimmed().toStdString(),
                            split->currentData().toString().toStdString(), scene);
    }

    QString costText(double frameSeconds, Norm norm, const Catalogue &scene) const try {
        const int count = chosenFrames(scene).frames.count;
        const auto amounts = static_cast<double>(parseEpsList("Eps", epsList->text().toStdString(), norm).size());
        return frameSeconds > 0
                   ? DataSetDialog::tr("The worst case of %1 takes roughly %2, and less as samples are fooled.")
                         .arg(toQt(framesText(count)),
                              toQt(formatDuration(frameSeconds * count * std::max(amounts, 1.0))))
                   : DataSetDialog::tr("Working out what the worst case will cost…");
    } catch (const BadInput &) {
        return {};
    }

    void offerCorruptions(const AttackSettings &attack) const {
        const auto fill = [](QComboBox *box, std::span<const Choice> choices, std::string_view own) {
            box->addItem(DataSetDialog::tr("all"), "all");
            for (const Choice &choice : choices)
                box->addItem(toQt(std::string(choice.label)), toQt(std::string(choice.word)));
            box->setCurrentIndex(std::max(box->findData(toQt(std::string(own))), 0));
        };
        constexpr auto Kinds = choicesOf(Corruption{});
        fill(corruption, std::span(Kinds).subspan(1), choiceOf(attack.corruption).word);
        fill(severity, choicesOf(Severity{}), attack.isCorruption() ? choiceOf(attack.severity).word : "");
        if (attack.isCorruption())
            work->setCurrentIndex(static_cast<int>(Work::Corrupt));
    }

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
                                                               {corruption, chosen() == Work::Corrupt},
                                                               {severity, chosen() == Work::Corrupt},
                                                               {transfers, offersTransfer()},
                                                               {partners, offersTransfer() && chosen() == Work::Sweep},
                                                               {vector, takesGradient()}}) {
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
        const FrameChoice choice = chosenFrames(scene);
        const DataSet &set = choice.frames;
        job.spec.split = choice.split;
        if (chosen() == Work::Overlay && textOf(overlay).empty())
            throw BadInput("Name the overlay's file, such as an exported delta.npy.");
        const auto remembering = [carries = carriesAttack(), stop = attackedFrames->value()](const Job &sweep) {
            return carries ? withHistory(sweep, History::Attacked, stop) : sweep;
        };
        if (chosen() == Work::Overlay)
            return [=, path = textOf(overlay)] { return remembering(sweepJob(overlayJob(job, path), set, {})); };
        if (chosen() == Work::Corrupt) {
            const auto wordOf = [](const QComboBox *box) { return box->currentData().toString().toStdString(); };
            return
                [made = corruptionSweep(job, set, parseCorruptions(wordOf(corruption), wordOf(severity), job.frame))] {
                    return made;
                };
        }
        if (takesGradient())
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
                         tr("Mean gradient of the weights"), tr("Corrupt every frame")});
    form.offerCorruptions(job.spec.attack);
    for (QLineEdit *models : {form.transfers, form.partners})
        models->setPlaceholderText(tr("none; or other models' paths, with ; between"));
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
    add(tr("Corruption"), "corruptions", form.corruption,
        tr("RoboBEV's. A model with history remembers the corrupted frames."));
    add(tr("Severity"), "severities", form.severity, tr("The published scores are means over all three."));
    add(tr("Transfer to"), "transfers", form.transfers, tr("Each frame's result is scored on these models too."));
    add(tr("Together with"), "partners", form.partners, tr("The attack raises the mean of all these models' losses."));
    add(tr("Held out"), "heldOut", form.heldOut, tr("How many frames it is scored on and not trained on."));
    add(tr("Frames a step"), "batch", form.batch, tr("Each step follows the mean gradient of so many frames."));
    add(tr("Hessian times"), "vector", form.vector, tr("A vector with the gradient's names and shapes."));
    QLabel *problem = plainLabel();
    problem->setObjectName("problem");
    problem->setWordWrap(true);
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Ok)->setText(tr("Start"));
    layout->addRow(hintLabel(tr("The selection and all other settings are those of the Setup panel.")));
    QLabel *cost = plainLabel();
    cost->setObjectName("worstCaseCost");
    layout->addRow(cost);
    showCost_ = [form, cost, scene, attack = job.spec.attack](double frameSeconds) {
        cost->setVisible(attack.isWorstCase() && form.chosen() == Work::Sweep);
        cost->setText(form.costText(frameSeconds, attack.norm, scene->catalogue()));
    };
    const auto updateCost = [this] { showCost_(frameSeconds_); };
    for (const QLineEdit *field : {form.frames, form.epsList})
        connect(field, &QLineEdit::textChanged, this, updateCost);
    for (const QComboBox *box : {form.work, form.split})
        connect(box, &QComboBox::currentIndexChanged, this, updateCost);
    layout->addRow(problem);
    layout->addRow(buttons);
    form.showWhatApplies(*layout);

    for (const QComboBox *box : {form.work, form.history})
        connect(box, &QComboBox::currentIndexChanged, this, [form, layout] { form.showWhatApplies(*layout); });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, form, job, scene, problem] {
        try {
            makeJob_ = [make = form.read(job, scene->catalogue()), models = Form::modelsIn(form.transfers),
                        partners = Form::modelsIn(form.partners)] {
                return withFingerprint(withTransfers(make(), models, partners));
            };
            accept();
        } catch (const BadInput &error) {
            problem->setText(QString::fromUtf8(error.what()));
        }
    });
}

void DataSetDialog::setWorstCaseSeconds(double seconds) { showCost_(frameSeconds_ = seconds); }

} // namespace blindspot
