#pragma once

#include <QMainWindow>

class QDockWidget;
class QMenu;

namespace blindspot {

/// The panels around the views, and their layout.
class Docks : public QObject {
    Q_OBJECT

public:
    enum Place : uint8_t {
        Setup,
        Runs,
        Prediction,
        Classes,
        Loss,
        Series,
        Memory,
        Plan,
        Figures,
        Search,
        Objects,
        Modules,
        Frames,
        Count
    };

    /// `contents` is in the order of Place. Commands to show, move and reset the panels go into `menu`.
    Docks(QMainWindow &window, const std::array<QWidget *, Count> &contents, QMenu &menu);

    /// For the window's present size.
    void resetLayout();
    void bringUp(Place place);
    QString title(Place place) const;
    /// Puts that in the panel, whose own content must have been put elsewhere or be about to.
    void hold(Place place, QWidget &content, const QString &title);
    /// Hides them all, for a page that takes the whole window, or puts them back as they were.
    void setAside(bool isAside);

Q_SIGNALS:
    void visibilityChanged();
    /// One is wanted while they are set aside.
    void roomWanted();

private:
    void updateTitleBars();

    QMainWindow &window_;
    std::array<QDockWidget *, Count> docks_{};
    QAction *rearrange_ = nullptr;
    QByteArray aside_; ///< Their layout, while they are.
};

} // namespace blindspot
