#include "widgets/prediction/class_table.h"

#include "jobs/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/class_maps.h"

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

    bool operator<(const QTreeWidgetItem &other) const override {
        const int column = treeWidget()->sortColumn();
        return data(column, Qt::UserRole).toDouble() < other.data(column, Qt::UserRole).toDouble();
    }
};

template <class T> double valueAt(const Array<T> &values, size_t index) {
    return index < values.elements().size() ? static_cast<double>(values.data()[index]) : NAN;
}

} // namespace

ClassTable::ClassTable() {
    describe(*this, "classes", tr("Figures by class"));
    setToolTip({});
    setHeaderLabels({tr("Class"), tr("Clean"), tr("Attacked"), tr("Kept"), tr("IoU before"), tr("IoU after")});
    const std::array help{tr("How many cells of the clean prediction have this class"),
                          tr("How many cells of the attacked prediction have this class"),
                          tr("The share of the clean prediction's cells that still have this class"),
                          tr("Of the clean prediction, against the scene's labels"),
                          tr("Of the attacked prediction, against the scene's labels")};
    for (int column = CleanCells; const QString &text : help) {
        headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        headerItem()->setToolTip(column++, text);
    }
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setFrameShape(QFrame::NoFrame);
    setSortingEnabled(true);
    sortByColumn(Name, Qt::AscendingOrder);
    header()->setStretchLastSection(false);
    header()->setMinimumSectionSize(fontMetrics().averageCharWidth() * 7);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(Name, QHeaderView::Stretch);
}

void ClassTable::showMoment(const Moment &moment) {
    const Prediction clean = moment.clean() != nullptr ? *moment.clean() : Prediction();
    const Prediction attacked = moment.attacked() != nullptr ? *moment.attacked() : Prediction();
    if (clean.classCells.data() == clean_.classCells.data() &&
        attacked.classCells.data() == attacked_.classCells.data())
        return;
    clean_ = clean;
    attacked_ = attacked;
    const OutputCard &card = moment.run->job.spec.card.output;
    QList<QTreeWidgetItem *> rows;
    for (size_t index = 0; index < clean.classCells.elements().size(); ++index) {
        const double before = valueAt(clean.classCells, index);
        const double after = valueAt(attacked.classCells, index);
        if (before == 0 && (after == 0 || std::isnan(after)) && std::isnan(valueAt(clean.classIou, index)))
            continue;
        auto *row = new ClassRow;
        const auto classIndex = static_cast<int>(index);
        const double kept = before > 0 ? valueAt(attacked.classKept, index) / before : NAN;
        row->setFigure(Name, classIndex, className(card, classIndex));
        row->setData(Name, Qt::DecorationRole, classColour(card, classIndex));
        row->setFigure(CleanCells, before, QString::number(before, 'f', 0));
        row->setFigure(AttackedCells, after, QString::number(after, 'f', 0));
        row->setFigure(Kept, kept, toQt(formatPercent(kept)));
        for (const auto &[column, iou] : {std::pair(CleanIou, valueAt(clean.classIou, index)),
                                          std::pair(AttackedIou, valueAt(attacked.classIou, index))})
            row->setFigure(column, iou, QString::number(iou, 'f', 2));
        rows += row;
    }
    const int scrolled = verticalScrollBar()->value();
    clear();
    addTopLevelItems(rows);
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
    setColumnHidden(CleanIou, clean.classIou.empty());
    setColumnHidden(AttackedIou, clean.classIou.empty());
}

void ClassTable::paintEvent(QPaintEvent *event) {
    QTreeWidget::paintEvent(event);
    if (topLevelItemCount() == 0)
        drawEmptyState(*viewport(), tr("Each class that the model predicts will be listed here."));
}

} // namespace blindspot
