#include "widgets/prediction/figure_panel.h"

#include "jobs/wording/evaluation_text.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/plots/aftermath_rows.h"

#include <QHeaderView>
#include <QPainter>

namespace blindspot {
namespace {

constexpr QSize BarSize(120, 9);

FigureTable tableOf(const std::vector<WeightGradient> &layers) {
    FigureTable table{{"Layer", "Weights", "Gradient's L2", "Root mean square"}};
    for (const WeightGradient &layer : layers)
        table.rows.push_back({layer.name, std::to_string(layer.count), formatNumber(layer.l2),
                              formatNumber(layer.l2 / std::sqrt(static_cast<double>(layer.count)))});
    return table;
}

QStringList listOf(const std::vector<std::string> &texts) {
    QStringList list;
    for (const std::string &text : texts)
        list += toQt(text);
    return list;
}

} // namespace

FigurePanel::FigurePanel() {
    describe(*this, "figures", tr("The run's figures"));
    setToolTip({});
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setFrameShape(QFrame::NoFrame);
    setIconSize(BarSize);
    setHeaderHidden(true);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
}

void FigurePanel::showRun(const Run &run) {
    const std::vector<WeightGradient> layers = gradientsByLayer(run);
    FigureTable table = layers.empty() ? attackFigures(run) : tableOf(layers);
    QList<qsizetype> laterHeaders;
    const auto append = [&](const FigureTable &later) {
        if (later.rows.empty())
            return;
        laterHeaders += std::ssize(table.rows);
        table.header.resize(std::max(table.header.size(), later.header.size()));
        table.rows.push_back(later.header);
        table.rows.insert(table.rows.end(), later.rows.begin(), later.rows.end());
    };
    append(aftermathTable(run));
    for (const auto &[title, later] : evaluationTables(run))
        append(later);
    if (table.header == shown_.header && table.rows == shown_.rows)
        return;
    shown_ = std::move(table);
    clear();
    setColumnCount(static_cast<int>(shown_.header.size()));
    setHeaderLabels(listOf(shown_.header));
    setHeaderHidden(shown_.rows.empty());
    QList<QTreeWidgetItem *> rows;
    for (const std::vector<std::string> &row : shown_.rows)
        rows += new QTreeWidgetItem(listOf(row));
    for (QTreeWidgetItem *row : rows + QList{headerItem()}) {
        for (int column = 1; column < columnCount(); ++column)
            row->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }
    QFont bold = font();
    bold.setBold(true);
    for (const qsizetype row : laterHeaders) {
        for (int column = 0; column < columnCount(); ++column)
            rows[row]->setFont(column, bold);
    }
    addTopLevelItems(rows);
    drawBars(layers);
}

void FigurePanel::drawBars(const std::vector<WeightGradient> &layers) {
    const double largest = layers.empty() ? 0 : std::ranges::max(layers, {}, &WeightGradient::l2).l2;
    for (int row = 0; largest > 0 && row < std::ssize(layers); ++row) {
        QPixmap bar(BarSize);
        bar.fill(Qt::transparent);
        QPainter(&bar).fillRect(
            QRectF(0, 0, BarSize.width() * layers[static_cast<size_t>(row)].l2 / largest, BarSize.height()),
            colours::Attack);
        topLevelItem(row)->setIcon(2, bar);
    }
}

void FigurePanel::paintEvent(QPaintEvent *event) {
    QTreeWidget::paintEvent(event);
    if (topLevelItemCount() == 0)
        drawEmptyState(*viewport(), tr("A run's figures will stand here, beside those for random noise."));
}

} // namespace blindspot
