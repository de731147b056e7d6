#pragma once

#include <QFileDialog>

namespace blindspot {

/// For the caller to set up and open(). It hands the chosen path to `handler`, and deletes itself when it closes.
QFileDialog *pathDialog(QWidget *window, const QString &title, const std::function<void(const std::string &)> &handler);

inline QString imageFilter() {
    return QFileDialog::tr("Images (*.png *.jpg *.jpeg *.bmp *.tif *.tiff *.webp);;All files (*)");
}

} // namespace blindspot
