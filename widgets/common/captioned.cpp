#include "widgets/common/captioned.h"

#include "widgets/common/labels.h"

#include <QBoxLayout>
#include <QScrollArea>

namespace blindspot {

Captioned::Captioned(QWidget *table, const char *captionName) : caption_(hintLabel()), scroller_(new QScrollArea) {
    caption_->setObjectName(captionName);
    caption_->setContentsMargins(6, 2, 6, 2);
    caption_->setAlignment(Qt::AlignLeft | Qt::AlignTop);
    caption_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    caption_->setMinimumWidth(1);
    scroller_->setWidget(caption_);
    scroller_->setWidgetResizable(true);
    scroller_->setFrameShape(QFrame::NoFrame);
    scroller_->setFocusPolicy(Qt::NoFocus);
    scroller_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(table, 1);
    layout->addWidget(scroller_);
}

void Captioned::setCaption(const QString &text) {
    if (text == caption_->text())
        return;
    caption_->setText(text);
    fitCaption();
}

void Captioned::resizeEvent(QResizeEvent * /*event*/) { fitCaption(); }

void Captioned::fitCaption() {
    scroller_->setFixedHeight(std::clamp(caption_->heightForWidth(width()), 0, height() * 2 / 5));
}

} // namespace blindspot
