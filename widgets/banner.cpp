#include "widgets/banner.h"

#include "widgets/labels.h"
#include "widgets/theme.h"

#include <QBoxLayout>
#include <QPainter>
#include <QPushButton>

namespace blindspot {

Banner::Banner() : label_(plainLabel()) {
    label_->setWordWrap(true);
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto *close = new QPushButton(tr("Dismiss"));
    connect(close, &QPushButton::clicked, this, &Banner::dismiss);
    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(14, 6, 8, 6);
    layout->addWidget(label_, 1);
    layout->addWidget(close);
    hide();
}

void Banner::showProblem(const QString &message) { present(message, colours::Attack); }

void Banner::showWarning(const QString &message) {
    const QStringList shown = colour_ == colours::Caution ? text().split('\n', Qt::SkipEmptyParts) : QStringList();
    if (!shown.contains(message))
        present((shown + QStringList{message}).join('\n'), colours::Caution);
}

void Banner::showNotice(const QString &message) { present(message, colours::Selection); }

void Banner::dismiss() {
    label_->clear();
    hide();
}

QString Banner::text() const { return label_->text(); }

void Banner::present(const QString &message, QColor colour) {
    colour_ = colour;
    label_->setText(message);
    show();
    update();
}

void Banner::paintEvent(QPaintEvent * /*event*/) {
    QPainter painter(this);
    painter.fillRect(0, 0, 4, height(), colour_);
    painter.setOpacity(0.2);
    painter.fillRect(rect(), colour_);
}

} // namespace blindspot
