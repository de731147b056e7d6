#include "window/recent_files.h"

#include "core/model_name.h"
#include "widgets/common/labels.h"

#include <QDir>
#include <QSettings>

namespace blindspot {
namespace {

constexpr qsizetype MostEntries = 9;
/// An entry is a project; or a model, a scene, and perhaps their server and a live model's interpreter.
constexpr qsizetype HostPlace = 2;

QString shortName(const QString &path) {
    return path.isEmpty() ? RecentFiles::tr("the demo") : QFileInfo(path).fileName();
}

} // namespace

RecentFiles::RecentFiles(ProjectDocument &project, OpenInputs &open, QSettings &settings, QWidget *parent)
    : QMenu(tr("Open &recent"), parent), project_(project), open_(open), settings_(settings) {
    setToolTipsVisible(true);
    connect(&project_, &ProjectDocument::changed, this, [this, last = std::string()]() mutable {
        if (const std::string &path = project_.path(); std::exchange(last, path) != path && !path.empty())
            remember({toQt(path)});
    });
    connect(&open_, &OpenInputs::inputsOpened, this, [this](const InputPaths &paths) {
        if (isLiveModel(paths.model))
            remember({toQt(open_.inputs().job.spec.model), toQt(open_.inputs().job.spec.scene), toQt(paths.host),
                      toQt(paths.python)});
        else if (!paths.host.empty())
            remember({toQt(paths.model), toQt(paths.scene), toQt(paths.host)});
        else if (!paths.model.empty() || !paths.scene.empty())
            remember({toQt(paths.model), toQt(paths.scene)});
    });
    rebuild();
}

void RecentFiles::remember(QStringList paths) {
    for (QString &path : paths)
        path = path.isEmpty() || paths.size() > HostPlace ? path : QDir::cleanPath(QFileInfo(path).absoluteFilePath());
    QVariantList entries = settings_.value("recent").toList();
    entries.removeIf([&](const QVariant &entry) { return entry.toStringList() == paths; });
    entries.prepend(paths);
    settings_.setValue("recent", entries.mid(0, MostEntries));
    rebuild();
}

void RecentFiles::rebuild() {
    clear();
    for (const QVariant &entry : settings_.value("recent").toList()) {
        const QStringList paths = entry.toStringList();
        if (paths.isEmpty())
            continue;
        QString name =
            paths.size() == 1 ? shortName(paths[0]) : tr("%1 on %2").arg(shortName(paths[0]), shortName(paths[1]));
        if (!paths.value(HostPlace).isEmpty())
            name += tr(", at %1").arg(paths[HostPlace]);
        QAction *action = addAction(QString("&%1  ").arg(actions().size() + 1) + name.replace('&', "&&"));
        action->setToolTip(plainToolTip(paths.join("  ")));
        connect(action, &QAction::triggered, this, [this, paths] {
            if (paths.size() == 1)
                Q_EMIT projectChosen(paths[0].toStdString());
            else
                open_.openInputs({paths[0].toStdString(), paths[1].toStdString(), 0,
                                  paths.value(HostPlace).toStdString(), paths.value(HostPlace + 1).toStdString()});
        });
    }
    menuAction()->setEnabled(!isEmpty());
}

} // namespace blindspot
