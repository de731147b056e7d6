#include "report/document.h"

#include <QBuffer>
#include <QRegularExpression>

namespace blindspot::report {
namespace {

constexpr const char *Styles = R"(
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2026; background: #fff; max-width: 68rem; margin: 2.5rem auto;
       padding: 0 1.2rem; overflow-wrap: anywhere; }
h1 { font-size: 1.9rem; line-height: 1.2; margin: 0; }
h2 { font-size: 1.25rem; margin: 2.4rem 0 .8rem; padding-bottom: .2rem; border-bottom: 2px solid #14877a; break-after: avoid; }
p, pre { white-space: pre-wrap; }
.lead { font-size: 1.25rem; }
.quiet, figcaption, .scale, .legend { color: #59616d; font-size: .875rem; }
.caution { background: #fdf4e0; border-left: 4px solid #c28410; padding: .5rem .8rem; }
pre { background: #f3f5f7; padding: .8rem 1rem; font-size: .875rem; user-select: all; }
.table { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem; border-bottom: 1px solid #dfe3e8; }
td { white-space: pre-line; }
th, .number { overflow-wrap: normal; }
thead th { background: #f3f5f7; }
tbody th { font-weight: normal; color: #59616d; width: 22%; }
.number { text-align: right; }
section { margin: 1.4rem 0; break-inside: avoid; }
section > p { margin: 0 0 .4rem; }
.figures { display: grid; gap: .4rem .5rem; }
figure { margin: 0; }
img { display: block; width: 100%; height: auto; }
.swatch { display: inline-block; width: .75em; height: .75em; margin-right: .4em; outline: 1px solid #9aa0aa; }
.legend > span { margin-right: 1.1em; display: inline-block; }
.scale { max-width: 30rem; margin-top: .4rem; }
.scale img { height: .6rem; }
.scale div { display: flex; justify-content: space-between; gap: 1em; }
)";

QString element(const char *name, const QString &text, const QString &attributes = {}) {
    return QString("<") + name + attributes + '>' + text.toHtmlEscaped() + "</" + name + '>';
}

QString imageTag(const Illustration &figure, const QString &description) {
    QBuffer bytes;
    // Qt names its own font, which a browser may not know.
    bytes.setData(
        QString::fromUtf8(figure.svg)
            .replace(QRegularExpression(R"(font-family="[^"]*")"), R"(font-family="DejaVu Sans, Verdana, sans-serif")")
            .toUtf8());
    const char *type = figure.isPhoto ? "jpeg" : "png";
    if (figure.svg.isEmpty() && !figure.image.save(&bytes, type, figure.isPhoto ? 90 : -1))
        throw std::runtime_error("A picture of the report could not be encoded.");
    return "<img alt=\"" + description.toHtmlEscaped() + "\" src=\"data:image/" +
           (figure.svg.isEmpty() ? type : "svg+xml") + ";base64," + QString::fromLatin1(bytes.data().toBase64()) +
           "\">";
}

QString swatch(const QColor &colour) {
    return R"(<span class="swatch" style="background:)" + colour.name() + "\"></span>";
}

QString htmlOf(const Heading &heading) { return element("h2", heading.text); }

QString htmlOf(const Paragraph &paragraph) {
    const std::array classes{"", R"( class="lead")", R"( class="quiet")", R"( class="caution")", ""};
    return element(paragraph.style == Paragraph::Style::Code ? "pre" : "p", paragraph.text,
                   classes.at(static_cast<size_t>(paragraph.style)));
}

QString htmlOf(const Table &table) {
    const auto alignment = [&](qsizetype column) { return column < table.textColumns ? "" : R"( class="number")"; };
    QString html = R"(<div class="table"><table>)";
    if (!table.header.isEmpty()) {
        html += "<thead><tr>";
        for (qsizetype column = 0; column < table.header.size(); ++column)
            html += element("th", table.header[column], alignment(column));
        html += "</tr></thead>";
    }
    html += "<tbody>\n";
    for (qsizetype row = 0; row < table.rows.size(); ++row) {
        const QStringList &cells = table.rows[row];
        html += table.header.isEmpty() ? "<tr>" + element("th", cells.first(), R"( scope="row")")
                                       : "<tr><td>" + (table.swatches.isEmpty() ? "" : swatch(table.swatches[row])) +
                                             cells.first().toHtmlEscaped() + "</td>";
        for (qsizetype column = 1; column < cells.size(); ++column)
            html += element("td", cells[column], alignment(column));
        html += "</tr>\n";
    }
    return html + "</tbody></table></div>";
}

QString htmlOf(const Gallery &gallery) {
    QString html = "<section>" + element("p", gallery.caption) +
                   QString(R"html(<div class="figures" style="grid-template-columns:repeat(%1,minmax(0,1fr))">)html")
                       .arg(gallery.columns);
    for (const Illustration &figure : gallery.figures)
        html += "\n<figure>" + imageTag(figure, figure.caption.isEmpty() ? gallery.caption : figure.caption) +
                (figure.caption.isEmpty() ? "" : element("figcaption", figure.caption)) + "</figure>";
    html += "</div>";
    if (const std::optional<Scale> &scale = gallery.scale)
        html += R"(<div class="scale">)" + imageTag({.image = rampOf(scale->map)}, "Colour scale") + "<div>" +
                element("span", scale->low) + element("span", scale->quantity) + element("span", scale->high) +
                "</div></div>";
    QString legend;
    for (const Legend::Entry &entry : gallery.legend)
        legend += "<span>" + swatch(entry.colour) + entry.nameWithSign().toHtmlEscaped() + "</span>";
    return html + (legend.isEmpty() ? "" : R"(<div class="legend">)" + legend + "</div>") + "</section>";
}

} // namespace

QByteArray toHtml(const Document &document) {
    QString html = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)" + element("title", document.title) +
                   "\n<style>" + Styles + "</style>\n</head>\n<body>\n" + element("h1", document.title) + '\n' +
                   htmlOf(Paragraph{document.subtitle, Paragraph::Style::Quiet}) + '\n';
    for (const Block &block : document.blocks)
        html += std::visit([](const auto &part) { return htmlOf(part); }, block) + '\n';
    return (html + "</body>\n</html>\n").toUtf8();
}

} // namespace blindspot::report
