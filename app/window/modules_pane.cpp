#include "window/modules_pane.h"

#include "jobs/wording/search_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/captioned.h"
#include "widgets/common/labels.h"
#include "widgets/tables/answer_rows.h"
#include "widgets/views/layer_bar.h"

#include <QAction>
#include <QTimer>
#include <QToolButton>
#include <QVBoxLayout>

namespace blindspot {

ModulesPane::ModulesPane(JobQueue &queue, RunViewer &viewer, LayerBar &layers, QAction &why)
    : queue_(queue), viewer_(viewer), layers_(layers), why_(why), table_(new TextTable),
      captioned_(new Captioned(table_, "modulesCaption")), measure_(new QToolButton) {
    describe(*table_, "moduleTable", tr("Change by module"));
    table_->setToolTip({});
    table_->setTextElideMode(Qt::ElideLeft); // Modules differ at the ends of their paths.
    describe(*measure_, "measureModules", tr("Measure the modules"));
    measure_->setText(measure_->accessibleName());
    measure_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(2, 4, 6, 4);
    layout->addWidget(captioned_, 1);
    layout->addWidget(measure_);

    connect(measure_, &QToolButton::clicked, &why, &QAction::trigger);
    connect(&why, &QAction::triggered, this, &ModulesPane::ask);
    connect(table_, &TextTable::rowChosen, this, [this](const QString &name) {
        if (!name.isEmpty())
            layers_.setModule(name.toStdString());
    });
    connect(table_, &TextTable::rowOpened, table_, &TextTable::rowChosen); // Another layer may have been shown since.
    connect(&viewer, &RunViewer::changed, this, &ModulesPane::showRun);
    // Later, when the queue has finished with the turn.
    connect(&queue, &JobQueue::turnEnded, this, &ModulesPane::measureWhenDue, Qt::QueuedConnection);
    showRun();
}

/// An attack that has just been started is meant, though it is not shown until it has a plan.
const ListedRun *ModulesPane::subject() const {
    const ListedRun *newest = queue_.runs().empty() ? nullptr : &queue_.runs().rbegin()->second;
    const ListedRun *listed = newest != nullptr && !newest->run.plan && !newest->run.ended ? newest : viewer_.shown();
    return listed != nullptr && listed->run.isAttackOnFrame() && (listed->run.result || !listed->run.ended) ? listed
                                                                                                            : nullptr;
}

void ModulesPane::ask() {
    if (subject() == nullptr)
        return;
    toMeasure_ = toExplain_ = subject()->id;
    shown_.clear();
    Q_EMIT asked();
    measureWhenDue();
    showRun();
}

void ModulesPane::measureWhenDue() {
    const ListedRun *listed = queue_.find(toMeasure_);
    if (listed != nullptr && listed->state != RunState::Ended)
        return;
    toMeasure_ = 0;
    if (listed != nullptr && listed->canTrace() && (!listed->run.activations || listed->run.activations->leftOut > 0))
        queue_.replay(listed->id, Replay::toTrace(listed->run));
}

void ModulesPane::showRun() {
    const ListedRun *listed = viewer_.shown();
    const Run &run = listed != nullptr ? listed->run : viewer_.run();
    const bool isDue = toMeasure_ != 0 || (listed != nullptr && listed->replay && listed->replay->isTracing());
    why_.setEnabled(subject() != nullptr);
    measure_->setEnabled(why_.isEnabled() && !isDue);
    measure_->setVisible(!run.activations);
    table_->setEmptyText(isDue ? tr("The modules are measured as soon as the attack has ended.")
                               : tr("After an attack on one frame, this shows how far it moves each module's outputs, "
                                    "beside noise of its size."));
    const QString finding = toQt(activationText(run));
    if (const QString state = toQt(run.created) + viewer_.namedMoment().name + finding;
        std::exchange(shown_, state) == state)
        return;
    showModules(*table_, run);
    captioned_->setCaption(finding.isEmpty() ? QString()
                                             : tr("%1. Each figure is the L2 norm of the change over that of the clean "
                                                  "outputs, for the result of %2.")
                                                   .arg(finding, viewer_.namedMoment().name.toLower()));
    if (listed == nullptr || listed->id != toExplain_ || !run.activations)
        return;
    toExplain_ = 0;
    const ModuleChange *most = peakModule(run);
    table_->choose(most != nullptr ? toQt(most->name) : QString());
    // Once the new caption has taken its room.
    QTimer::singleShot(50, table_,
                       [this] { table_->scrollTo(table_->currentIndex(), QAbstractItemView::PositionAtCenter); });
    if (most != nullptr && !most->cells.empty())
        layers_.setModule(most->name);
    else
        layers_.setLayer(Layer::Gradient);
}

} // namespace blindspot
