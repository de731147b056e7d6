#include "widgets/prediction_panel.h"

#include "jobs/run_text.h"
#include "widgets/labels.h"
#include "widgets/prediction_view.h"

#include <QGridLayout>

namespace blindspot {
namespace {

QString scoreOf(const Prediction *prediction, bool isAttacked) {
    if (prediction != nullptr && prediction->miou)
        return PredictionPanel::tr("mIoU %1").arg(*prediction->miou, 0, 'f', 2);
    if (prediction != nullptr && isAttacked)
        return PredictionPanel::tr("%1 changed").arg(QString::fromStdString(formatPercent(prediction->changedShare)));
    return {};
}

QString legendHtml(const Run &run) {
    constexpr int MostEntries = 24;
    const OutputCard &card = run.job.spec.card.output;
    const size_t axes = run.clean ? run.clean->classes.shape().size() : 0;
    QStringList entries;
    for (int index = 0; axes > 1 && index < std::min<int64_t>(std::ssize(card.classes), MostEntries); ++index)
        entries += QString("<font color='%1'>■</font>&nbsp;%2")
                       .arg(classColour(card, index).name(), className(card, index).toHtmlEscaped());
    if (axes > 3)
        entries += PredictionPanel::tr("The middle layer of the last axis is shown.");
    return entries.join("&nbsp; ");
}

} // namespace

PredictionPanel::PredictionPanel()
    : clean_(new PredictionView(tr("The model's prediction will show here"))),
      attacked_(new PredictionView(tr("Press Run to attack"))), cleanScore_(plainLabel()), attackedScore_(plainLabel()),
      legend_(hintLabel()) {
    clean_->setObjectName("cleanPrediction");
    attacked_->setObjectName("attackedPrediction");
    legend_->setTextFormat(Qt::RichText);
    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    const auto addColumn = [&](int column, const QString &title, QLabel *score, PredictionView *view) {
        auto *header = new QHBoxLayout;
        header->addWidget(headingLabel(title));
        header->addWidget(score, 1);
        layout->addLayout(header, 0, column);
        layout->addWidget(view, 1, column);
        layout->setColumnStretch(column, 1);
    };
    addColumn(0, tr("Clean"), cleanScore_, clean_);
    addColumn(1, tr("Attacked"), attackedScore_, attacked_);
    layout->addWidget(legend_, 2, 0, 1, 2);
}

void PredictionPanel::showRun(const Run &run) {
    const Prediction *clean = run.clean ? &*run.clean : nullptr;
    clean_->showPrediction(clean, nullptr, run.job.spec.card);
    attacked_->showPrediction(run.latestPrediction(), clean, run.job.spec.card);
    cleanScore_->setText(scoreOf(clean, false));
    attackedScore_->setText(scoreOf(run.latestPrediction(), true));
    legend_->setText(legendHtml(run));
    legend_->setVisible(!legend_->text().isEmpty());
}

} // namespace blindspot
