#include "window/project_picture.h"

#include "core/errors.h"
#include "widgets/common/theme.h"
#include "window/main_window.h"

#include <QCoreApplication>
#include <QSettings>

namespace blindspot {

QImage pictureOfProject(const std::string &path, RunId shown) {
    applyTheme(Theme::Dark);
    QSettings none(QString(), QSettings::IniFormat); // The user's are neither read nor changed.
    Workspace workspace({});
    MainWindow window(workspace, none, {1600, 960});
    QString refusal;
    QObject::connect(&workspace.messages, &Messages::openingFailed, &window,
                     [&](const QString &message) { refusal = message; });
    window.show();
    workspace.opener.openProject(path);
    const auto settle = [&] {
        while (!window.isSettled())
            QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    };
    settle();
    if (shown != 0)
        workspace.project.withArrays(shown, [&] {
            workspace.viewer.show(shown);
            if (workspace.viewer.shown() != nullptr)
                Q_EMIT workspace.opener.setupOpened(workspace.viewer.run().job, /*isSaved=*/true);
            Q_EMIT workspace.opener.projectOpened();
        });
    settle();
    if (!refusal.isEmpty())
        throw BadInput(refusal.toStdString());
    QCoreApplication::processEvents(); // Layouts, and the plots that wait for them.
    QCoreApplication::processEvents();
    return window.grab().toImage();
}

} // namespace blindspot
