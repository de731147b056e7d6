#pragma once

#include <QWidget>
#include <map>

class QMenu;
class QTabBar;

namespace blindspot {

class Banner;

/// The middle of the window, under the banner, with the tabs that choose what it holds.
class Pages : public QWidget {
    Q_OBJECT

public:
    enum Page : uint8_t { Cameras, Prediction, SideBySide, AllRuns };

    /// `views` serves the first two pages. The others are made when they are first shown.
    Pages(Banner &banner, QWidget *views, std::function<QWidget *(Page)> make);

    /// For the caller to place.
    QTabBar *tabs() const { return tabs_; }
    void addCommands(QMenu &menu);
    Page page() const;
    void turnTo(Page page);

Q_SIGNALS:
    void turned(blindspot::Pages::Page page);

private:
    QTabBar *tabs_;
    std::map<Page, QWidget *> made_;
};

} // namespace blindspot
