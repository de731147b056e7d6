#pragma once

#include "window/workspace.h"

#include <QMainWindow>

class QLabel;
class QProgressBar;

namespace blindspot {

class AttackPanel;
class Banner;
class CameraGrid;
class InputPanel;
class LayerBar;
class LossPlot;
class MemoryPlot;
class PredictionPanel;
class SelectionPanel;

/// Wires the widgets to a Workspace.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(Workspace &workspace);

private:
    void layOut();
    void addMenus();
    void connectParts();
    void showInputs();
    void showRun();
    void startAttack();

    Workspace &workspace_;
    Banner *banner_;
    InputPanel *inputPanel_;
    SelectionPanel *selectionPanel_;
    AttackPanel *attackPanel_;
    LayerBar *layerBar_;
    CameraGrid *grid_;
    PredictionPanel *predictions_;
    LossPlot *lossPlot_;
    MemoryPlot *memoryPlot_;
    QLabel *status_;
    QLabel *effect_;
    QProgressBar *progress_;
};

} // namespace blindspot
