#include "widgets/tables/run_list.h"

#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

namespace blindspot {
namespace {

constexpr int TitleFlags = Qt::AlignTop | static_cast<int>(Qt::TextWordWrap);

/// A title on as many lines as it takes, the model and scene if the runs differ in those, a line of state, and a bar
/// for progress.
class RunDelegate : public QStyledItemDelegate {
public:
    explicit RunDelegate(QListView *list) : QStyledItemDelegate(list), list_(list) {}

    QSize sizeHint(const QStyleOptionViewItem &option, const QModelIndex &index) const override {
        constexpr int Margins = 56; // The tick, the colour and a scroll bar.
        const QFontMetrics &metrics = option.fontMetrics;
        const QString title = index.data().toString();
        const int room = list_->width() - Margins;
        // Shaping the text of a thousand runs takes too long, so lines are filled with the letters' own widths.
        int height = metrics.height();
        for (int used = 0; const QStringView word : qTokenize(title, u' ')) {
            int width = 0;
            for (const QChar letter : word)
                width += metrics.horizontalAdvance(letter);
            if (used > 0 && used + width > room) {
                height += metrics.lineSpacing();
                used = 0;
            }
            used += width + metrics.horizontalAdvance(u' ');
        }
        return {100, height + (index.data(RunModel::OriginRole).isValid() ? 2 : 1) * metrics.height() + 12};
    }

    void paint(QPainter *painter, const QStyleOptionViewItem &option, const QModelIndex &index) const override {
        QStyleOptionViewItem blank = option;
        initStyleOption(&blank, index);
        const QString title = std::exchange(blank.text, {});
        QColor ground = option.palette.highlight().color();
        ground.setAlpha(70);
        blank.palette.setColor(QPalette::Highlight, ground);
        const QStyle *style = option.widget->style();
        style->drawControl(QStyle::CE_ItemViewItem, &blank, painter, option.widget);

        const QColor colour = runColour(index.data(RunModel::IdRole).toInt());
        const QRect text =
            style->subElementRect(QStyle::SE_ItemViewItemText, &blank, option.widget).adjusted(9, 4, -3, -6);
        const QFontMetrics &metrics = option.fontMetrics;
        painter->save();
        painter->fillRect(text.left() - 7, text.top() + 1, 3, text.height() - 1, colour);
        painter->setPen(option.palette.text().color());
        painter->drawText(text, TitleFlags, title);
        painter->setPen(option.palette.placeholderText().color());
        painter->drawText(
            text.adjusted(0, 0, 0, -metrics.height()), Qt::AlignBottom,
            metrics.elidedText(index.data(RunModel::OriginRole).toString(), Qt::ElideMiddle, text.width()));
        painter->drawText(
            text, Qt::AlignBottom,
            metrics.elidedText(index.data(Qt::AccessibleDescriptionRole).toString(), Qt::ElideRight, text.width()));
        if (const QVariant progress = index.data(RunModel::ProgressRole); progress.isValid()) {
            const QRectF bar(text.left(), text.bottom() + 2, text.width(), 3);
            painter->fillRect(bar, option.palette.mid());
            painter->fillRect(QRectF(bar.topLeft(), QSizeF(bar.width() * progress.toDouble(), bar.height())), colour);
        }
        painter->restore();
    }

private:
    const QListView *list_;
};

} // namespace

RunList::RunList(RunModel &runs) : runs_(runs) {
    setObjectName("runs");
    setAccessibleName(tr("Runs"));
    setModel(&runs);
    setItemDelegate(new RunDelegate(this));
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollMode(ScrollPerPixel);
    setResizeMode(Adjust);
    setMinimumHeight(60);
    connect(&runs, &RunModel::titlesChanged, this, [this] { scheduleDelayedItemsLayout(); });
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
        if (!isUpdating_)
            Q_EMIT runChosen(selectedIndexes().isEmpty() ? 0
                                                         : selectedIndexes().first().data(RunModel::IdRole).toInt());
    });
}

void RunList::showRuns(RunId shown, const std::set<RunId> &overlaid) {
    const QScopedValueRollback updating(isUpdating_, true);
    runs_.follow(overlaid);
    if (const QModelIndex line = runs_.indexOf(shown); !line.isValid())
        clearSelection();
    else if (!selectionModel()->isSelected(line))
        selectionModel()->setCurrentIndex(line, QItemSelectionModel::ClearAndSelect);
}

void RunList::paintEvent(QPaintEvent *event) {
    QListView::paintEvent(event);
    if (runs_.rowCount() == 0)
        drawEmptyState(*viewport(), tr("No runs yet.\nRun attacks what is selected."));
}

} // namespace blindspot
