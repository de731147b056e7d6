#include "window/pages.h"

#include "widgets/common/actions.h"
#include "widgets/common/banner.h"

#include <QTabBar>
#include <QVBoxLayout>

namespace blindspot {

Pages::Pages(Banner &banner, QWidget *views, std::function<QWidget *(Page)> make)
    : tabs_(new QTabBar), made_{{Cameras, views}, {Prediction, views}} {
    describe(*tabs_, "pages", tr("What the middle of the window shows"));
    tabs_->setDocumentMode(true);
    tabs_->setDrawBase(false);
    for (const QString &title : {tr("Cameras"), tr("Large prediction"), tr("Side by side"), tr("All runs")})
        tabs_->addTab(title);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 4, 6, 0);
    layout->setSpacing(4);
    layout->addWidget(&banner);
    layout->addWidget(views, 1);
    // Not a QStackedWidget, whose hidden pages would still set the window's least size.
    connect(tabs_, &QTabBar::currentChanged, this, [this, layout, make = std::move(make)] {
        if (!made_.contains(page()))
            layout->addWidget(made_[page()] = make(page()), 1);
        for (const auto &[other, widget] : made_) {
            if (widget != made_[page()])
                widget->hide();
        }
        Q_EMIT turned(page());
        made_[page()]->show();
        if (page() >= SideBySide)
            made_[page()]->setFocus();
    });
}

void Pages::addCommands(QMenu &menu) {
    for (int index = 0; const char *name : {"camerasPage", "predictionPage", "sideBySidePage", "runsPage"}) {
        const QAction *action = addCommand(menu, name, tabs_->tabText(index), {QKeySequence(Qt::Key_F5 + index)},
                                           [this, index] { tabs_->setCurrentIndex(index); });
        tabs_->setTabToolTip(index++, action->toolTip());
    }
}

Pages::Page Pages::page() const { return static_cast<Page>(tabs_->currentIndex()); }

void Pages::turnTo(Page page) { tabs_->setCurrentIndex(page); }

} // namespace blindspot
