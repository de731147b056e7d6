#include "widgets/common/banner.h"

#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <QAccessible>
#include <QBoxLayout>
#include <QPainter>
#include <QPushButton>

namespace blindspot {

Banner::Banner() : label_(plainLabel()), remedy_(new QPushButton) {
    remedy_->setObjectName("remedy");
    connect(remedy_, &QPushButton::clicked, this, [this] {
        dismiss();
        std::exchange(act_, {})();
    });
    label_->setWordWrap(true);
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto *close = new QPushButton(tr("Dismiss"));
    close->setObjectName("dismiss");
    connect(close, &QPushButton::clicked, this, &Banner::dismiss);
    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(14, 6, 8, 6);
    layout->addWidget(label_, 1);
    layout->addWidget(remedy_);
    layout->addWidget(close);
    hide();
}

void Banner::showProblem(const QString &message, const Remedy &remedy) { present(message, colours::Attack, remedy); }

void Banner::showWarning(const QString &message, const Remedy &remedy) {
    const QStringList shown = colour_ == colours::Caution ? text().split('\n', Qt::SkipEmptyParts) : QStringList();
    if (!shown.contains(message))
        present((shown + QStringList{message}).join('\n'), colours::Caution,
                remedy.act || shown.isEmpty() ? remedy : Remedy{remedy_->text(), act_});
}

void Banner::showRunWarning(int run, const QString &message) {
    QStringList lines = colour_ == colours::Caution ? text().split('\n') : QStringList();
    const auto known = std::ranges::find_if(lines, [&](const QString &line) { return line.endsWith(": " + message); });
    if (known == lines.end()) {
        showWarning(tr("Run %1: %2").arg(run).arg(message));
        return;
    }
    QStringList runs = known->section(": ", 0, 0).section(' ', 1).split(", ");
    if (runs.contains(QString::number(run)))
        return;
    *known = tr("Runs %1: %2").arg((runs << QString::number(run)).join(", "), message);
    present(lines.join('\n'), colours::Caution, {remedy_->text(), act_});
}

void Banner::showNotice(const QString &message) { present(message, colours::Selection); }

void Banner::dismiss() {
    label_->clear();
    hide();
}

QString Banner::text() const { return label_->text(); }

void Banner::present(const QString &message, QColor colour, const Remedy &remedy) {
    act_ = remedy.act;
    remedy_->setText(remedy.label);
    remedy_->setVisible(static_cast<bool>(act_));
    colour_ = colour;
    label_->setText(message);
    show();
    QAccessibleEvent alert(label_, QAccessible::Alert);
    QAccessible::updateAccessibility(&alert);
    update();
}

void Banner::paintEvent(QPaintEvent * /*event*/) {
    QPainter painter(this);
    painter.fillRect(0, 0, 4, height(), colour_);
    painter.setOpacity(0.2);
    painter.fillRect(rect(), colour_);
}

} // namespace blindspot
