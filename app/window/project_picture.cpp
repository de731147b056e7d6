#include "window/project_picture.h"

#include "core/errors.h"
#include "widgets/common/theme.h"
#include "window/main_window.h"

#include <QCoreApplication>
#include <QSettings>

namespace blindspot {

QImage pictureOfProject(const std::string &path) {
    applyTheme(Theme::Dark);
    QSettings none(QString(), QSettings::IniFormat); // The user's are neither read nor changed.
    Workspace workspace;
    MainWindow window(workspace, none, {1600, 960});
    QString refusal;
    QObject::connect(&workspace, &Workspace::openingFailed, &window,
                     [&](const QString &message) { refusal = message; });
    window.show();
    workspace.openProject(path);
    while (!window.isSettled())
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    if (!refusal.isEmpty())
        throw BadInput(refusal.toStdString());
    QCoreApplication::processEvents(); // Layouts, and the plots that wait for them.
    QCoreApplication::processEvents();
    return window.grab().toImage();
}

} // namespace blindspot
