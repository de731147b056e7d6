#pragma once

#include "core/selection.h"

#include <QWidget>

class QLabel;

namespace blindspot {

/// Sums up the selection, and says how to change it.
class SelectionPanel : public QWidget {
    Q_OBJECT

public:
    SelectionPanel();

    void showSelection(const Selection &selection, const Frame &frame);

Q_SIGNALS:
    void selectionChosen(const blindspot::Selection &selection);

private:
    QLabel *summary_;
    std::vector<std::string> cameras_;
};

} // namespace blindspot
