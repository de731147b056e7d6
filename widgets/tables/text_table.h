#pragma once

#include "widgets/common/legend.h"

#include <QSortFilterProxyModel>
#include <QTreeView>
#include <cmath>

namespace blindspot {

/// Sorts by the number under SortRole where cells have one, and keeps the rows that hold every word of a filter.
class RowFilter : public QSortFilterProxyModel {
public:
    static constexpr int SortRole = Qt::UserRole + 10;

    using QSortFilterProxyModel::QSortFilterProxyModel;
    void setWords(const QString &text);

protected:
    bool filterAcceptsRow(int row, const QModelIndex &parent) const override;
    bool lessThan(const QModelIndex &left, const QModelIndex &right) const override;

private:
    QStringList words_;
};

/// A header cannot have the keyboard, so Ctrl with an arrow sorts by the next column, or the other way.
bool sortByKey(QTreeView &table, const QKeyEvent &event);

/// Rows of text that can be sorted, filtered and chosen. A row stays chosen, by its key, when the rows change.
class TextTable : public QTreeView {
    Q_OBJECT

public:
    struct Cell {
        QString text;
        double value = NAN; ///< What it is sorted by. Such a cell is aligned to the right, unless it has a sign.
        double bar = 0;     ///< How much of it is filled with `colour`.
        QColor colour;
        Legend::Mark sign = Legend::Mark::Patch; ///< Any other is drawn before the text, in `colour`.
    };
    struct Row {
        QString key;
        QList<Cell> cells;
        bool isMarked = false; ///< It is then bold.
    };

    TextTable();

    /// Columns in which no row has text are hidden.
    void setRows(const QStringList &header, const QList<Row> &rows);
    void setEmptyText(const QString &text);
    void setFilter(const QString &words) { filter_->setWords(words); }
    /// An empty key chooses none. It does not emit rowChosen().
    void choose(const QString &key);
    /// As they are sorted and filtered.
    QStringList keys() const;
    QModelIndex indexOf(const QString &key, int column = 0) const;

Q_SIGNALS:
    void rowChosen(const QString &key);
    /// By a click or by Enter, and not by the arrow keys.
    void rowOpened(const QString &key);

protected:
    void paintEvent(QPaintEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    void selectionChanged(const QItemSelection &selected, const QItemSelection &deselected) override;

private:
    class Rows;

    void fitColumns();

    Rows *rows_;
    RowFilter *filter_;
    QString emptyText_;
    QString chosen_;
    bool isUpdating_ = false;
};

} // namespace blindspot
