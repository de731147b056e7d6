#pragma once

#include <QLabel>

namespace blindspot {

/// Shows its text as it is. A plain QLabel would take a file name with tags in it for HTML.
QLabel *plainLabel(const QString &text = {});
QLabel *headingLabel(const QString &text);
/// Wrapped, in a quieter colour.
QLabel *hintLabel(const QString &text = {});

/// For tooltips, which cannot be told not to read HTML.
QString plainToolTip(const QString &text);

} // namespace blindspot
