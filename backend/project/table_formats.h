#pragma once

#include "jobs/wording/figure_table.h"

// A table as a file's text. Every cell and the caption stay text, whatever they hold.

namespace blindspot {

/// A `table` environment that needs no package.
std::string latexTable(const FigureTable &table, const std::string &caption);

std::string markdownTable(const FigureTable &table, const std::string &caption);

/// The cells after its text columns must be numbers, or empty.
std::string csvTable(const FigureTable &table);

/// Quoted, and never a formula.
std::string csvText(const std::string &text);

} // namespace blindspot
