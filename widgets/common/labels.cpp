#include "widgets/common/labels.h"

#include <QDir>
#include <QPainter>

namespace blindspot {

QLabel *plainLabel(const QString &text) {
    auto *label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    return label;
}

QLabel *headingLabel(const QString &text) {
    QLabel *label = plainLabel(text);
    QFont font = label->font();
    font.setBold(true);
    label->setFont(font);
    return label;
}

QLabel *hintLabel(const QString &text) {
    QLabel *label = plainLabel(text);
    label->setWordWrap(true);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

ElidedLabel::ElidedLabel() { setTextFormat(Qt::PlainText); }

void ElidedLabel::paintEvent(QPaintEvent * /*event*/) {
    QPainter painter(this);
    painter.drawText(contentsRect(), static_cast<int>(alignment()),
                     fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

void drawEmptyState(QWidget &widget, const QString &text) {
    QPainter painter(&widget);
    painter.fillRect(widget.rect(), widget.palette().base());
    painter.setPen(widget.palette().placeholderText().color());
    painter.drawText(widget.rect().adjusted(10, 4, -10, -4), Qt::AlignCenter | Qt::TextWordWrap, text);
}

QString fileName(const std::string &path) { return QDir(QDir::cleanPath(toQt(path))).dirName(); }

QString plainToolTip(const QString &text) { return "<p>" + text.toHtmlEscaped().replace('\n', "<br>") + "</p>"; }

} // namespace blindspot
