#include "project/table_formats.h"

#include "core/text.h"

#include <QRegularExpression>

#include <map>

namespace blindspot {
namespace {

QString onOneLine(const std::string &text) {
    static const QRegularExpression controls(R"([\p{Cc}\p{Zl}\p{Zp}]+)");
    return QString::fromStdString(text).replace(controls, " ");
}

/// Brackets and stars would be read as arguments of the row's end before them, and hyphens and quotes as ligatures.
std::string latexText(const std::string &text) {
    static const std::map<QChar, QString> spellings{{'\\', R"(\textbackslash{})"},
                                                    {'^', R"(\textasciicircum{})"},
                                                    {'~', R"(\textasciitilde{})"},
                                                    {'<', R"(\textless{})"},
                                                    {'>', R"(\textgreater{})"},
                                                    {'|', R"(\textbar{})"},
                                                    {'"', R"(\texttt{\char34})"},
                                                    {'`', R"(\textasciigrave{})"},
                                                    {'\'', R"(\textquotesingle{})"},
                                                    {'-', "-{}"},
                                                    {'[', "{[}"},
                                                    {'*', "{*}"},
                                                    {u'ε', R"($\varepsilon$)"},
                                                    {u'δ', R"($\delta$)"},
                                                    {u'∞', R"($_\infty$)"},
                                                    {u'−', "$-$"}};
    QString escaped;
    for (const QChar letter : onOneLine(text)) {
        if (const auto spelling = spellings.find(letter); spelling != spellings.end())
            escaped += spelling->second;
        else
            escaped += (QString("#$%&_{}").contains(letter) ? "\\" : "") + QString(letter);
    }
    return escaped.toStdString();
}

std::string markdownText(const std::string &text) {
    static const QRegularExpression marks(R"(([\\`*_\[\]<>|&~$@#!]|:(?=\S)|(?<=www)\.))");
    return onOneLine(text).replace(marks, R"(\\1)").toStdString();
}

template <class Escape> std::string rowText(const std::vector<std::string> &row, const char *between, Escape escape) {
    std::vector<std::string> cells;
    std::ranges::transform(row, std::back_inserter(cells), escape);
    return joined(cells, between);
}

} // namespace

std::string latexTable(const FigureTable &table, const std::string &caption) {
    constexpr size_t LongestUnwrapped = 24;
    std::vector<size_t> kept;
    std::vector<size_t> lifted; // A page is narrow, so long texts go on a line above the rows that share them.
    std::string columns;
    for (size_t column = 0; column < table.header.size(); ++column) {
        const bool isText = column < table.textColumns;
        const auto isLong = [&](const auto &row) { return row[column].size() > LongestUnwrapped; };
        if (isText && std::ranges::any_of(table.rows, isLong)) {
            lifted.push_back(column);
        } else {
            kept.push_back(column);
            columns += isText ? 'l' : 'r';
        }
    }
    const auto part = [](const std::vector<std::string> &row, const std::vector<size_t> &places, const char *between) {
        std::vector<std::string> cells;
        std::ranges::transform(places, std::back_inserter(cells), [&](size_t place) { return row[place]; });
        return rowText(cells, between, latexText);
    };
    std::string text =
        "\\begin{table}\n\\centering\\footnotesize\\setlength{\\tabcolsep}{4pt}\n\\caption[Robustness]{" +
        latexText(caption) + "}\n\\begin{tabular}{" + columns + "}\n\\hline\n" + part(table.header, kept, " & ") +
        " \\\\\n\\hline\n";
    std::string above;
    for (const std::vector<std::string> &row : table.rows) {
        if (const std::string own = part(row, lifted, ". "); std::exchange(above, own) != own)
            text +=
                "\\multicolumn{" + std::to_string(kept.size()) + "}{p{0.95\\linewidth}}{\\itshape " + own + "} \\\\\n";
        text += part(row, kept, " & ") + " \\\\\n";
    }
    return text + "\\hline\n\\end{tabular}\n\\end{table}\n";
}

std::string markdownTable(const FigureTable &table, const std::string &caption) {
    std::string text = "| " + rowText(table.header, " | ", markdownText) + " |\n|";
    for (size_t column = 0; column < table.header.size(); ++column)
        text += column < table.textColumns ? "---|" : "--:|";
    for (const std::vector<std::string> &row : table.rows)
        text += "\n| " + rowText(row, " | ", markdownText) + " |";
    return text + "\n\n" + markdownText(caption) + '\n';
}

std::string csvTable(const FigureTable &table) {
    std::string text = rowText(table.header, ",", csvText) + "\r\n";
    for (std::vector<std::string> row : table.rows) {
        for (std::string &cell : std::span(row).first(table.textColumns))
            cell = csvText(cell);
        text += joined(row, ",") + "\r\n";
    }
    return text;
}

/// A spreadsheet takes a leading apostrophe to mean that text follows.
std::string csvText(const std::string &text) {
    static const QRegularExpression formula(R"(^[\t\r\n]|^\s*[-=+@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])",
                                            QRegularExpression::UseUnicodePropertiesOption);
    QString cell = QString::fromStdString(text);
    if (formula.match(cell).hasMatch())
        cell.prepend('\'');
    return cell.isEmpty() ? "" : '"' + cell.replace('"', "\"\"").toStdString() + '"';
}

} // namespace blindspot
