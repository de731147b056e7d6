#pragma once

#include "jobs/options/patch_jobs.h"
#include "window/launcher.h"

#include <QDialog>

class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QSpinBox;

namespace blindspot {

class CameraGrid;

/// Sets a patch up. While it is open, a drag in a camera moves the patch, and every camera shows it.
class PatchDialog : public QDialog {
    Q_OBJECT

public:
    PatchDialog(OpenInputs &open, Launcher &launcher, CameraGrid &grid, QWidget *window);

    void done(int result) override;

protected:
    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    enum Place : uint8_t { OnPlane, InImage, OnBoxes };

    PatchTexts texts() const;
    void dragTo(size_t view, QPointF pixel, Place place);
    void showPatch();
    void start();

    OpenInputs &open_;
    Launcher &launcher_;
    CameraGrid &grid_;
    QFormLayout *layout_;
    QComboBox *place_;
    std::array<QLineEdit *, 3> where_{}; ///< By Place.
    QLineEdit *size_;
    QLineEdit *texture_;
    QLineEdit *frames_;
    QSpinBox *steps_;
    QLabel *problem_;
};

} // namespace blindspot
