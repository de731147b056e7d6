#include "widgets/prediction/class_table.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/class_metrics.h"
#include "widgets/prediction/class_rows.h"

#include <QHeaderView>
#include <QPainter>
#include <QScrollBar>

#include <cmath>

namespace blindspot {
namespace {

/// Sorts by the number behind each text.
class ClassRow : public QTreeWidgetItem {
public:
    /// What is not a number is left blank.
    void setFigure(int column, double value, const QString &text) {
        setData(column, Qt::UserRole, std::isnan(value) ? -1 : value);
        setText(column, std::isnan(value) ? QString() : text);
        setTextAlignment(column, Qt::Alignment(column == 0 ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
    }

    void setMetrics(std::span<const double> clean, std::span<const double> attacked, std::span<const double> noise) {
        const auto part = [](const char *form, double value) {
            return std::isnan(value) ? QString() : QString(form).arg(value, 0, 'f', 2);
        };
        for (size_t metric = 0; metric < clean.size(); ++metric)
            setFigure(ClassTable::FirstMetric + static_cast<int>(metric),
                      std::isnan(attacked[metric]) ? clean[metric] : attacked[metric],
                      part("%1", clean[metric]) + part(" → %1", attacked[metric]) + part(" (%1)", noise[metric]));
    }

    bool operator<(const QTreeWidgetItem &other) const override {
        const int column = treeWidget()->sortColumn();
        return data(column, Qt::UserRole).toDouble() < other.data(column, Qt::UserRole).toDouble();
    }
};

} // namespace

ClassTable::ClassTable() {
    describe(*this, "classTable", tr("Figures by class"));
    setToolTip({});
    showHeader(tr("IoU"), {});
    const std::array help{tr("How many cells or boxes of the clean prediction have this class"),
                          tr("How many cells or boxes of the attacked prediction have this class"),
                          tr("The share of the clean prediction's cells or boxes that still have this class"),
                          tr("Of the clean prediction, against the scene's labels"),
                          tr("Of the attacked prediction, against the scene's labels"),
                          tr("The same under random noise of the attack's size")};
    for (int column = CleanCells; const QString &text : help)
        headerItem()->setToolTip(column++, text);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setFrameShape(QFrame::NoFrame);
    setSortingEnabled(true);
    sortByColumn(Name, Qt::AscendingOrder);
    header()->setStretchLastSection(false);
    header()->setMaximumSectionSize(fontMetrics().averageCharWidth() * 30); // A long name leaves room for figures.
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
}

void ClassTable::showHeader(const QString &score, const QStringList &metrics) {
    setColumnCount(FirstMetric + static_cast<int>(metrics.size()));
    setHeaderLabels(QStringList{tr("Class"), tr("Clean"), tr("Attacked"), tr("Kept"), tr("%1 before").arg(score),
                                tr("%1 after").arg(score), tr("With noise")} +
                    metrics);
    for (int column = CleanCells; column < columnCount(); ++column)
        headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    for (int column = FirstMetric; column < columnCount(); ++column)
        headerItem()->setToolTip(column, tr("By nuScenes' rules: clean → attacked, and in brackets with noise"));
}

void ClassTable::showMoment(const Moment &moment, const std::string &head) {
    const Run &run = *moment.run;
    const OutputCard &card = run.job.spec.card.head(head);
    const bool isSweep = run.job.spec.is<task::Sweep>();
    QString emptyText = isSweep ? tr("A sweep's classes are listed once it has scored a frame that has labels.")
                                : tr("Each class that the model predicts will be listed here.");
    if (card.isValues())
        emptyText = tr("This head has no classes; see the Figures panel.");
    if (std::exchange(emptyText_, emptyText) != emptyText)
        viewport()->update();
    if (isSweep) {
        const CurvePoint largest = run.curve().empty() ? CurvePoint() : run.curve().back();
        showRows(card, predictionOf(largest.clean).ofHead(head), predictionOf(largest.attacked).ofHead(head),
                 predictionOf(largest.noise).ofHead(head));
        return;
    }
    showRows(card, moment.clean() != nullptr ? moment.clean()->ofHead(head) : Prediction(),
             moment.attacked() != nullptr ? moment.attacked()->ofHead(head) : Prediction(),
             moment.isAtResult() ? run.noise.value_or(Prediction()).ofHead(head) : Prediction());
}

void ClassTable::showRows(const OutputCard &card, const Prediction &clean, const Prediction &attacked,
                          const Prediction &noise) {
    // As bytes, since an IoU that is not a number equals no other.
    std::vector<Array<uint8_t>> shown;
    for (const Prediction *of : {&clean, &attacked, &noise})
        shown.insert(shown.end(), {of->classCells.bytes(), of->classKept.bytes(), of->classIou.bytes(),
                                   of->boxes.bytes(), of->boxes3d.bytes(), of->classMetrics.bytes()});
    if (std::exchange(shown_, shown) == shown && card == card_)
        return;
    card_ = card;
    const auto isScored = [](const Prediction &of) { return !of.classIou.empty() || !of.classMetrics.empty(); };
    showHeader(card.isDetector() ? tr("AP") : tr("IoU"), metricNames(clean));
    QList<QTreeWidgetItem *> rows;
    for (const ClassFigures &of : classFigures(clean, attacked, card)) {
        auto *row = new ClassRow;
        row->setFigure(Name, of.index, className(card, of.index));
        row->setData(Name, Qt::DecorationRole, classColour(card, of.index));
        row->setFigure(CleanCells, of.cleanCells, QString::number(of.cleanCells, 'f', 0));
        row->setFigure(AttackedCells, of.attackedCells, QString::number(of.attackedCells, 'f', 0));
        row->setFigure(Kept, of.keptShare, toQt(formatPercent(of.keptShare)));
        row->setFigure(CleanIou, of.cleanScore, QString::number(of.cleanScore, 'f', 2));
        row->setFigure(AttackedIou, of.attackedScore, QString::number(of.attackedScore, 'f', 2));
        const double underNoise = classScore(noise, card, of.index);
        row->setFigure(NoiseIou, underNoise, QString::number(underNoise, 'f', 2));
        if (columnCount() > FirstMetric)
            row->setMetrics(metricsOfClass(clean, card, of.index), metricsOfClass(attacked, card, of.index),
                            metricsOfClass(noise, card, of.index));
        rows += row;
    }
    const int scrolled = verticalScrollBar()->value();
    clear();
    addTopLevelItems(rows);
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
    for (const Column counted : {CleanCells, AttackedCells, Kept})
        setColumnHidden(counted, clean.classCells.empty() && clean.boxes3d.empty() && !rows.isEmpty());
    setColumnHidden(CleanIou, !isScored(clean));
    setColumnHidden(AttackedIou, !isScored(clean));
    setColumnHidden(NoiseIou, !isScored(noise));
}

void ClassTable::paintEvent(QPaintEvent *event) {
    QTreeWidget::paintEvent(event);
    if (topLevelItemCount() == 0)
        drawEmptyState(*viewport(), emptyText_);
}

} // namespace blindspot
