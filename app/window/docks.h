#pragma once

#include <QMainWindow>

class QDockWidget;
class QMenu;

namespace blindspot {

/// The panels around the views, and their layout.
class Docks : public QObject {
    Q_OBJECT

public:
    enum Place : uint8_t { Setup, Runs, Prediction, Classes, Loss, Series, Memory, Plan, Figures, Count };

    /// `contents` is in the order of Place. Commands to show, move and reset the panels go into `menu`.
    Docks(QMainWindow &window, const std::array<QWidget *, Count> &contents, QMenu &menu);

    /// For the window's present size.
    void resetLayout();
    /// Returns what the panel holds.
    QWidget *bringUp(Place place) const;
    QString title(Place place) const;

Q_SIGNALS:
    void visibilityChanged();

private:
    void updateTitleBars();

    QMainWindow &window_;
    std::array<QDockWidget *, Count> docks_{};
    QAction *rearrange_ = nullptr;
};

} // namespace blindspot
