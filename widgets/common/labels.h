#pragma once

#include "core/extent.h"

#include <QLabel>

namespace blindspot {

inline QSize toQt(Extent size) { return {static_cast<int>(size.width), static_cast<int>(size.height)}; }

/// Shows its text as it is. A plain QLabel would take a file name with tags in it for HTML.
QLabel *plainLabel(const QString &text = {});
QLabel *headingLabel(const QString &text);
/// Wrapped, in a quieter colour.
QLabel *hintLabel(const QString &text = {});

/// Cuts a text that is too long short, where a QLabel would widen the window.
class ElidedLabel : public QLabel {
public:
    ElidedLabel();

    QSize minimumSizeHint() const override { return {1, QLabel::minimumSizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent *event) override;
};

/// From a paint event: says what will be in a widget that has nothing to show.
void drawEmptyState(QWidget &widget, const QString &text);

inline QString toQt(const std::string &text) { return QString::fromStdString(text); }

/// The last part of the path of a file or a folder.
QString fileName(const std::string &path);

/// For tooltips, which cannot be told not to read HTML.
QString plainToolTip(const QString &text);

} // namespace blindspot
