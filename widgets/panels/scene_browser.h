#pragma once

#include "scene/catalogue.h"

#include <QDialog>

#include <memory>

class QLabel;
class QLineEdit;
class QTreeView;

namespace blindspot {

class CatalogueModel;

/// Finds one of a scene's frames. The arrow keys move through the list while the search field keeps the focus.
class SceneBrowser : public QDialog {
    Q_OBJECT

public:
    SceneBrowser(const std::shared_ptr<const Catalogue> &catalogue, int openFrame, QWidget *parent);

    /// Of the current row. The dialog is accepted only while there is one.
    int frame() const;

protected:
    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    void showFound();

    int openFrame_;
    int frameCount_;
    CatalogueModel *model_;
    QLineEdit *search_;
    QTreeView *list_;
    QLabel *count_;
    QPushButton *open_ = nullptr;
};

} // namespace blindspot
