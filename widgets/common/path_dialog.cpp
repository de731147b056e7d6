#include "widgets/common/path_dialog.h"

namespace blindspot {

QFileDialog *pathDialog(QWidget *window, const QString &title,
                        const std::function<void(const std::string &)> &handler) {
    auto *dialog = new QFileDialog(window, title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(dialog, &QFileDialog::fileSelected, dialog,
                     [handler](const QString &path) { handler(path.toStdString()); });
    return dialog;
}

} // namespace blindspot
