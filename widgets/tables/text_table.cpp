#include "widgets/tables/text_table.h"

#include "widgets/common/labels.h"
#include "widgets/common/viewport.h"

#include <QCollator>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QStyledItemDelegate>

namespace blindspot {
namespace {

constexpr int KeyRole = Qt::UserRole;
constexpr int BarRole = Qt::UserRole + 1;
constexpr int ColourRole = Qt::UserRole + 2;
constexpr int SignRole = Qt::UserRole + 3;
constexpr int SignWidth = 13;

QFont boldFont() {
    QFont bold;
    bold.setBold(true);
    return bold;
}

class CellDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter *painter, const QStyleOptionViewItem &option, const QModelIndex &index) const override {
        auto colour = index.data(ColourRole).value<QColor>();
        const auto sign = static_cast<Legend::Mark>(index.data(SignRole).toInt());
        QStyleOptionViewItem text = option;
        if (sign != Legend::Mark::Patch) {
            const bool isChosen = option.state.testFlag(QStyle::State_Selected);
            if (isChosen)
                painter->fillRect(option.rect, option.palette.highlight());
            const QColor shown = isChosen ? option.palette.highlightedText().color() : colour;
            drawSign(*painter, QPointF(option.rect.left() + 8, option.rect.center().y() + 1), sign, shown);
            text.rect.setLeft(text.rect.left() + SignWidth);
        }
        QStyledItemDelegate::paint(painter, text, index);
        if (const double bar = index.data(BarRole).toDouble(); bar > 0)
            painter->fillRect(
                QRectF(option.rect.left() + 2, option.rect.bottom() - 2, (option.rect.width() - 4) * bar, 3), colour);
    }
};

} // namespace

void RowFilter::setWords(const QString &text) {
    words_ = text.split(' ', Qt::SkipEmptyParts);
    invalidate();
}

bool RowFilter::filterAcceptsRow(int row, const QModelIndex &parent) const {
    QString line;
    for (int column = 0; column < sourceModel()->columnCount() && !words_.isEmpty(); ++column)
        line += sourceModel()->index(row, column, parent).data().toString() + '\n';
    return std::ranges::all_of(words_, [&](const QString &word) { return line.contains(word, Qt::CaseInsensitive); });
}

bool RowFilter::lessThan(const QModelIndex &left, const QModelIndex &right) const {
    static const QCollator natural = [] {
        QCollator collator{QLocale(QLocale::English)};
        collator.setNumericMode(true); // "car 2" before "car 10".
        return collator;
    }();
    const QVariant one = left.data(SortRole);
    const QVariant other = right.data(SortRole);
    if (one.isValid() != other.isValid()) // Blanks come last, either way.
        return one.isValid() == (sortOrder() == Qt::AscendingOrder);
    return one.isValid() ? one.toDouble() < other.toDouble()
                         : natural.compare(left.data().toString(), right.data().toString()) < 0;
}

bool sortByKey(QTreeView &table, const QKeyEvent &event) {
    const QPoint direction = directionOfKey(event.key());
    const int columns = table.model()->columnCount();
    if (event.modifiers() != Qt::ControlModifier || direction.isNull() || table.model()->rowCount() == 0)
        return false;
    const QHeaderView &header = *table.header();
    int column = header.sortIndicatorSection();
    for (int tries = 0;
         tries < columns && (tries == 0 ? direction.x() != 0 || column < 0 : table.isColumnHidden(column)); ++tries)
        column = (column + (direction.x() < 0 ? columns - 1 : 1)) % columns;
    table.sortByColumn(column, direction.y() == 0 ? header.sortIndicatorOrder()
                                                  : (direction.y() > 0 ? Qt::DescendingOrder : Qt::AscendingOrder));
    return true;
}

class TextTable::Rows : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    const QList<Row> &all() const { return rows_; }

    /// What has stayed keeps its place, so that the view keeps its own.
    void set(const QStringList &header, const QList<Row> &rows) {
        const qsizetype common = header == header_ ? std::min(rows.size(), rows_.size()) : 0;
        if (header != header_ || !std::equal(rows.begin(), rows.begin() + common, rows_.begin(),
                                             [](const Row &one, const Row &other) { return one.key == other.key; })) {
            beginResetModel();
            header_ = header;
            rows_ = rows;
            endResetModel();
            return;
        }
        if (rows_.size() > common) {
            beginRemoveRows({}, static_cast<int>(common), rowCount({}) - 1);
            rows_.resize(common);
            endRemoveRows();
        }
        std::copy_n(rows.begin(), common, rows_.begin());
        if (common > 0)
            Q_EMIT dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
        if (rows.size() > common) {
            beginInsertRows({}, rowCount({}), static_cast<int>(rows.size()) - 1);
            rows_ = rows;
            endInsertRows();
        }
    }

    int rowCount(const QModelIndex &parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }
    int columnCount(const QModelIndex & /*parent*/) const override { return static_cast<int>(header_.size()); }
    QVariant headerData(int section, Qt::Orientation /*orientation*/, int role) const override {
        return role == Qt::DisplayRole ? header_.value(section) : QVariant();
    }

    QVariant data(const QModelIndex &index, int role) const override {
        const Row &row = rows_[index.row()];
        const Cell &cell = row.cells[index.column()];
        switch (role) {
        case Qt::DisplayRole:
            return cell.text;
        case Qt::ToolTipRole:
            return cell.text.isEmpty() ? QVariant() : plainToolTip(cell.text);
        case Qt::TextAlignmentRole:
            return QVariant::fromValue(
                Qt::AlignVCenter |
                (std::isnan(cell.value) || cell.sign != Legend::Mark::Patch ? Qt::AlignLeft : Qt::AlignRight));
        case Qt::FontRole:
            return row.isMarked ? boldFont() : QVariant();
        case KeyRole:
            return row.key;
        case BarRole:
            return cell.bar;
        case ColourRole:
            return cell.colour;
        case SignRole:
            return static_cast<int>(cell.sign);
        case RowFilter::SortRole:
            return std::isnan(cell.value) ? QVariant() : cell.value;
        default:
            return {};
        }
    }

private:
    QStringList header_;
    QList<Row> rows_;
};

TextTable::TextTable() : rows_(new Rows(this)), filter_(new RowFilter(this)) {
    filter_->setSourceModel(rows_);
    QTreeView::setModel(filter_);
    setItemDelegate(new CellDelegate(this));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    setAlternatingRowColors(true);
    setTextElideMode(Qt::ElideMiddle);
    setFrameShape(QFrame::NoFrame);
    setMinimumSize(120, 50);
    setSortingEnabled(true);
    sortByColumn(-1, Qt::AscendingOrder);
    header()->setSortIndicatorClearable(true);
    header()->setMinimumSectionSize(24);
    header()->setDefaultSectionSize(24); // The last column stretches from there.
    connect(this, &QTreeView::clicked, this,
            [this](const QModelIndex &at) { Q_EMIT rowOpened(at.data(KeyRole).toString()); });
}

void TextTable::setRows(const QStringList &header, const QList<Row> &rows) {
    {
        const QScopedValueRollback updating(isUpdating_, true);
        rows_->set(header, rows);
    }
    fitColumns();
    if (!selectionModel()->hasSelection())
        choose(chosen_);
}

/// By each column's longest text alone, since measuring all of them at every step of an attack would show.
void TextTable::fitColumns() {
    const QList<Row> &rows = rows_->all();
    const QFontMetrics metrics(std::ranges::any_of(rows, &Row::isMarked) ? boldFont() : font());
    setHeaderHidden(rows.isEmpty());
    int room = width() - verticalScrollBar()->sizeHint().width();
    for (int column = rows.isEmpty() ? -1 : model()->columnCount() - 1; column >= 0; --column) {
        const Cell &longest = std::ranges::max_element(rows, {}, [&](const Row &row) {
                                  return row.cells[column].text.size();
                              })->cells[column];
        const int own = metrics.horizontalAdvance(longest.text) + (longest.sign != Legend::Mark::Patch ? SignWidth : 0);
        const int title = fontMetrics().horizontalAdvance(model()->headerData(column, Qt::Horizontal).toString());
        setColumnHidden(column, longest.text.isEmpty());
        if (longest.text.isEmpty())
            continue;
        const int most = std::max(width() * 42 / 100, column == 0 ? room : 0); // The first may have what is left.
        setColumnWidth(column, std::max(std::min(own + 10, most), title + 10));
        room -= std::max(std::min(own + 10, most), title + 10);
    }
}

void TextTable::setEmptyText(const QString &text) {
    if (std::exchange(emptyText_, text) != text)
        viewport()->update();
}

QModelIndex TextTable::indexOf(const QString &key, int column) const {
    const auto found = std::ranges::find(rows_->all(), key, &Row::key);
    return filter_->mapFromSource(rows_->index(static_cast<int>(found - rows_->all().begin()), column));
}

void TextTable::choose(const QString &key) {
    const QScopedValueRollback updating(isUpdating_, true);
    chosen_ = key;
    if (const QModelIndex at = indexOf(key); !at.isValid())
        clearSelection();
    else if (!selectionModel()->isSelected(at))
        selectionModel()->setCurrentIndex(at, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

QStringList TextTable::keys() const {
    QStringList all;
    for (int row = 0; row < model()->rowCount(); ++row)
        all += model()->index(row, 0).data(KeyRole).toString();
    return all;
}

void TextTable::selectionChanged(const QItemSelection &selected, const QItemSelection &deselected) {
    QTreeView::selectionChanged(selected, deselected);
    if (isUpdating_)
        return;
    const QModelIndexList cells = selectionModel()->selectedIndexes();
    chosen_ = cells.isEmpty() ? QString() : cells.first().data(KeyRole).toString();
    Q_EMIT rowChosen(QString(chosen_));
}

void TextTable::keyPressEvent(QKeyEvent *event) {
    if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) && currentIndex().isValid())
        Q_EMIT rowOpened(currentIndex().data(KeyRole).toString());
    else if (!sortByKey(*this, *event))
        QTreeView::keyPressEvent(event);
}

void TextTable::resizeEvent(QResizeEvent *event) {
    QTreeView::resizeEvent(event);
    if (event->size().width() != event->oldSize().width())
        fitColumns();
}

void TextTable::paintEvent(QPaintEvent *event) {
    QTreeView::paintEvent(event);
    if (model()->rowCount() == 0)
        drawEmptyState(*viewport(), rows_->all().isEmpty() ? emptyText_ : tr("Nothing matches the filter."));
}

} // namespace blindspot
