#pragma once

#include "widgets/selection/selection_document.h"

#include <QWidget>

class QDoubleSpinBox;
class QLabel;

namespace blindspot {

/// Sums up the selection and the aim, with the commands that change them as a whole.
class SelectionPanel : public QWidget {
    Q_OBJECT

public:
    struct Actions {
        QAction *all = nullptr;
        QAction *none = nullptr;
        QAction *invert = nullptr;
        QAction *strongest = nullptr;
        QAction *clearAim = nullptr;
    };

    SelectionPanel(const SelectionDocument &document, const Actions &actions);

    /// For Actions::strongest, from 0 to 1.
    double strongestShare() const;

private:
    void showSelection();

    const SelectionDocument &document_;
    QLabel *summary_;
    QLabel *aim_;
    QWidget *clearAim_;
    QDoubleSpinBox *percent_;
};

} // namespace blindspot
