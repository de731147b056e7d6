#include "report/document.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgRenderer>
#include <QTextLayout>

namespace blindspot::report {
namespace {

// Lengths are in 96ths of an inch.
constexpr double Gap = 9;
constexpr double CellPadding = 4;
constexpr double SwatchWidth = 14;
constexpr double FooterHeight = 26;
constexpr int LinesKeptTogether = 6;
constexpr QColor Ink{0x1C, 0x20, 0x26};
constexpr QColor QuietInk{0x59, 0x61, 0x6D};
constexpr QColor Accent{0x14, 0x87, 0x7A};
constexpr QColor Rule{0xDF, 0xE3, 0xE8};
constexpr QColor Shade{0xF3, 0xF5, 0xF7};

QFont fontOf(int pixels, bool isBold = false, const char *family = "DejaVu Sans") {
    QFont font(family);
    font.setPixelSize(pixels);
    font.setBold(isBold);
    font.setHintingPreference(QFont::PreferNoHinting);
    font.setStyleStrategy(QFont::PreferNoShaping); // A hash with "ff" as a ligature could not be copied or found.
    return font;
}

/// Plain text, wrapped to a width.
class Text {
public:
    Text(QString text, const QFont &font, double width, Qt::Alignment alignment = Qt::AlignLeft)
        : layout_(std::make_unique<QTextLayout>(text.remove('\r').replace('\n', QChar::LineSeparator), font)),
          lineHeight_(font.pixelSize() * 1.4) {
        QTextOption option(alignment);
        option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
        option.setUseDesignMetrics(true);
        layout_->setTextOption(option);
        layout_->beginLayout();
        for (QTextLine line = layout_->createLine(); line.isValid(); line = layout_->createLine()) {
            line.setLineWidth(width);
            line.setPosition({0, (lineHeight_ - line.height()) / 2});
        }
        layout_->endLayout();
    }

    int lineCount() const { return layout_->lineCount(); }
    double lineHeight() const { return lineHeight_; }
    double height() const { return lineCount() * lineHeight_; }
    void drawLine(QPainter &painter, int line, QPointF topLeft) const { layout_->lineAt(line).draw(&painter, topLeft); }

    void draw(QPainter &painter, QPointF topLeft, const QColor &colour) const {
        painter.setPen(colour);
        for (int line = 0; line < lineCount(); ++line)
            drawLine(painter, line, topLeft + QPointF(0, line * lineHeight_));
    }

private:
    std::unique_ptr<QTextLayout> layout_;
    double lineHeight_;
};

/// Sets blocks one under another. Paragraphs break between lines, tables and galleries between rows.
class Typesetter {
public:
    Typesetter(QPdfWriter &writer, const Document &document)
        : writer_(writer), painter_(&writer), title_(document.title), width_(writer.width()),
          bottom_(writer.height() - FooterHeight) {
        drawFooter();
        setLines({title_, fontOf(22, /*isBold=*/true), width_}, Ink);
        set(Paragraph{document.subtitle, Paragraph::Style::Quiet});
    }

    /// It waits for the next block, so that the two begin on one page.
    void set(const Heading &heading) { heading_ = heading.text; }

    void set(const Paragraph &paragraph) {
        using Style = Paragraph::Style;
        const Style style = paragraph.style;
        const bool isBoxed = style == Style::Caution || style == Style::Code;
        const QFont font = style == Style::Code ? fontOf(11, false, "DejaVu Sans Mono")
                                                : fontOf(style == Style::Lead ? 15 : (style == Style::Quiet ? 11 : 12));
        const QColor ground = style == Style::Code ? Shade : QColor(0xFD, 0xF4, 0xE0);
        const Text text(paragraph.text, font, width_ - (isBoxed ? 2 * Gap : 0));
        if (paragraph.text.endsWith(':')) // It stays with what it introduces.
            makeRoom(text.height() + Gap + LinesKeptTogether * text.lineHeight() + 2 * CellPadding);
        setLines(text, style == Style::Quiet ? QuietInk : Ink, isBoxed ? ground : QColor());
        y_ += Gap;
    }

    void set(const Table &table) {
        const QList<double> widths = columnWidths(table);
        const auto setHeader = [&] {
            if (!table.header.isEmpty())
                drawRow(table, rowOf(table, table.header, widths, /*isHeader=*/true), widths, -1);
        };
        makeRoom(static_cast<double>(std::min<qsizetype>(table.rows.size(), 8) + 1) * 24);
        setHeader();
        for (qsizetype index = 0; index < table.rows.size(); ++index) {
            const std::vector<Text> row = rowOf(table, table.rows[index], widths, /*isHeader=*/false);
            if (makeRoom(heightOf(row)))
                setHeader();
            drawRow(table, row, widths, index);
        }
        y_ += Gap;
    }

    void set(const Gallery &gallery) {
        const double cell = (width_ - (gallery.columns - 1) * CellPadding) / gallery.columns;
        const Text caption(gallery.caption, fontOf(12), width_);
        const auto pictureOf = [&](const Illustration &figure) {
            return QSizeF(figure.size).scaled(cell, bottom_ * 0.6, Qt::KeepAspectRatio);
        };
        const Illustration &first = gallery.figures.first();
        const double rowHeight = pictureOf(first).height() + (first.caption.isEmpty() ? CellPadding : 18);
        const qsizetype rows = (gallery.figures.size() - 1) / gallery.columns + 1;
        const double whole = caption.height() + static_cast<double>(rows) * rowHeight +
                             (gallery.scale || !gallery.legend.isEmpty() ? 30 : 3);
        makeRoom(whole < bottom_ * 0.6 ? whole : caption.height() + rowHeight + 3);
        setLines(caption, Ink);
        y_ += 3;
        for (qsizetype row = 0; row < rows; ++row) {
            makeRoom(rowHeight);
            for (double x = 0;
                 const Illustration &figure : gallery.figures.mid(row * gallery.columns, gallery.columns)) {
                drawFigure(figure, {{x, y_}, pictureOf(figure)});
                x += cell + CellPadding;
            }
            y_ += rowHeight;
        }
        if (gallery.scale)
            setScale(*gallery.scale);
        setLegend(gallery.legend);
        y_ += Gap;
    }

private:
    void drawFooter() {
        const QRectF place(0, bottom_, width_, FooterHeight);
        painter_.setFont(fontOf(10));
        painter_.setPen(QuietInk);
        painter_.drawText(place, Qt::AlignBottom | Qt::AlignLeft,
                          QFontMetricsF(fontOf(10)).elidedText(title_.simplified(), Qt::ElideRight, width_ - 60));
        painter_.drawText(place, Qt::AlignBottom | Qt::AlignRight, QString::number(++page_));
    }

    /// Returns whether that took a new page.
    bool makeRoom(double height) {
        constexpr double HeadingHeight = 42;
        const bool takesPage = y_ > 0 && y_ + height + (heading_.isEmpty() ? 0 : HeadingHeight) > bottom_;
        if (takesPage) {
            writer_.newPage();
            drawFooter();
            y_ = 0;
        }
        if (!heading_.isEmpty()) {
            y_ += y_ > 0 ? HeadingHeight : HeadingHeight - Gap;
            Text(std::exchange(heading_, {}), fontOf(15, /*isBold=*/true), width_).draw(painter_, {0, y_ - 33}, Ink);
            painter_.fillRect(QRectF(0, y_ - 10, width_, 1.5), Accent);
        }
        return takesPage;
    }

    void setLines(const Text &text, const QColor &ink, const QColor &ground = {}) {
        const double padding = ground.isValid() ? CellPadding : 0;
        makeRoom(std::min(text.lineCount(), LinesKeptTogether) * text.lineHeight() + 2 * padding);
        for (int line = 0; line < text.lineCount(); ++line) {
            const double above = line == 0 ? padding : 0;
            const double height = above + text.lineHeight() + (line + 1 == text.lineCount() ? padding : 0);
            makeRoom(height);
            if (ground.isValid()) // A little too high, or viewers show seams between the lines.
                painter_.fillRect(QRectF(0, y_ - 1, width_, height + 1), ground);
            painter_.setPen(ink);
            text.drawLine(painter_, line, {ground.isValid() ? Gap : 0, y_ + above});
            y_ += height;
        }
    }

    /// Each column gets what it needs, and the widest give way until all fit.
    QList<double> columnWidths(const Table &table) const {
        const QFontMetricsF metrics(fontOf(11, /*isBold=*/true));
        QList<double> widths(table.rows.first().size(), 0);
        for (const QStringList &row : table.rows + QList<QStringList>{table.header}) {
            for (qsizetype column = 0; column < row.size(); ++column)
                widths[column] = std::max(widths[column], metrics.size(0, row[column]).width() + 3 * CellPadding);
        }
        widths.first() += table.swatches.isEmpty() ? 0 : SwatchWidth;
        const auto total = [&] { return std::accumulate(widths.begin(), widths.end(), 0.0); };
        for (double &width : widths)
            width = std::min(width, width_);
        while (total() > width_)
            *std::ranges::max_element(widths) -= 1;
        const double spare = (width_ - total()) / static_cast<double>(widths.size());
        for (double &width : widths)
            width += spare;
        return widths;
    }

    static std::vector<Text> rowOf(const Table &table, const QStringList &cells, const QList<double> &widths,
                                   bool isHeader) {
        std::vector<Text> row;
        for (qsizetype column = 0; column < cells.size(); ++column) {
            const double indent = column == 0 && !table.swatches.isEmpty() ? SwatchWidth : 0;
            row.emplace_back(cells[column], fontOf(11, isHeader), widths[column] - 2 * CellPadding - indent,
                             column < table.textColumns ? Qt::AlignLeft : Qt::AlignRight);
        }
        return row;
    }

    static double heightOf(const std::vector<Text> &row) {
        return std::ranges::max_element(row, {}, &Text::height)->height() + CellPadding + 1;
    }

    /// The header's `index` is -1.
    void drawRow(const Table &table, const std::vector<Text> &row, const QList<double> &widths, qsizetype index) {
        if (index < 0)
            painter_.fillRect(QRectF(0, y_, width_, heightOf(row)), Shade);
        const bool hasSwatch = index >= 0 && !table.swatches.isEmpty();
        if (hasSwatch)
            drawSwatch({CellPadding, y_ + 6}, table.swatches[index]);
        double x = CellPadding;
        for (qsizetype column = 0; const Text &cell : row) {
            cell.draw(painter_, {x + (column == 0 && hasSwatch ? SwatchWidth : 0), y_ + CellPadding / 2},
                      column == 0 && table.header.isEmpty() ? QuietInk : Ink);
            x += widths[column++];
        }
        y_ += heightOf(row);
        painter_.fillRect(QRectF(0, y_ - 0.6, width_, 0.6), Rule);
    }

    void drawSwatch(QPointF topLeft, const QColor &colour) {
        painter_.setPen(QPen(QuietInk, 0.5));
        painter_.setBrush(colour);
        painter_.drawRect(QRectF(topLeft, QSizeF(8, 8)));
    }

    void drawFigure(const Illustration &figure, const QRectF &place) {
        painter_.save();
        painter_.setRenderHint(QPainter::LosslessImageRendering, !figure.isPhoto);
        if (figure.svg.isEmpty()) {
            painter_.drawImage(place, figure.image);
        } else {
            painter_.setClipRect(place);
            QSvgRenderer(figure.svg).render(&painter_, place);
        }
        painter_.restore();
        const QString caption = QFontMetricsF(fontOf(10)).elidedText(figure.caption, Qt::ElideMiddle, place.width());
        Text(caption, fontOf(10), width_).draw(painter_, place.bottomLeft(), QuietInk);
    }

    void setScale(const Scale &scale) {
        makeRoom(26);
        const double width = width_ * 0.6;
        drawFigure({.image = rampOf(scale.map)}, {0, y_, width, 7});
        for (const auto &[text, alignment] :
             {std::pair(scale.low, Qt::AlignLeft), std::pair(scale.quantity, Qt::AlignHCenter),
              std::pair(scale.high, Qt::AlignRight)})
            Text(text, fontOf(10), width, alignment).draw(painter_, {0, y_ + 8}, QuietInk);
        y_ += 26;
    }

    void setLegend(const QList<Legend::Entry> &legend) {
        for (double x = width_; const Legend::Entry &entry : legend) {
            const QFontMetricsF metrics(fontOf(10));
            const QString name = metrics.elidedText(entry.nameWithSign().simplified(), Qt::ElideRight, width_ / 2);
            const double length = SwatchWidth + metrics.horizontalAdvance(name) + 12;
            if (x + length > width_) {
                makeRoom(15);
                y_ += 15;
                x = 0;
            }
            drawSwatch({x, y_ - 12}, entry.colour);
            Text(name, fontOf(10), width_).draw(painter_, {x + SwatchWidth - 2, y_ - 15}, QuietInk);
            x += length;
        }
    }

    QPdfWriter &writer_;
    QPainter painter_;
    QString title_;
    QString heading_;
    double width_;
    double bottom_;
    double y_ = 0;
    int page_ = 0;
};

} // namespace

QByteArray toPdf(const Document &document) {
    QBuffer bytes;
    bytes.open(QIODevice::WriteOnly);
    {
        QPdfWriter writer(&bytes);
        writer.setTitle(document.title);
        writer.setCreator("Blindspot");
        writer.setResolution(96);
        writer.setPageLayout(
            {QPageSize(QPageSize::A4), QPageLayout::Portrait, {16, 15, 16, 10}, QPageLayout::Millimeter});
        Typesetter typesetter(writer, document);
        for (const Block &block : document.blocks)
            std::visit([&](const auto &part) { typesetter.set(part); }, block);
    }
    return bytes.data();
}

} // namespace blindspot::report
