#include "window/project_opener.h"

#include "widgets/common/labels.h"

namespace blindspot {

ProjectOpener::ProjectOpener(ProjectDocument &project, OpenInputs &open, RunViewer &viewer, Messages &messages)
    : project_(project), open_(open), viewer_(viewer), messages_(messages) {
    connect(&project, &ProjectDocument::opened, this, &ProjectOpener::adoptProject);
    connect(&project, &ProjectDocument::openingFailed, this, [this](const QString &message) {
        Q_EMIT viewer_.changed();
        Q_EMIT messages_.openingFailed(message);
    });
}

void ProjectOpener::openProject(const std::string &path) {
    open_.stopOpening();
    project_.open(path);
    Q_EMIT viewer_.changed();
}

void ProjectOpener::closeProject() {
    project_.close();
    Q_EMIT projectClosed();
}

void ProjectOpener::adoptProject(const OpenedProject &opened) {
    const ProjectState &state = opened.state;
    viewer_.setLastOpened(opened.lastId);
    const Run *newest = state.runs.empty() ? nullptr : &state.runs.rbegin()->second;
    if (newest != nullptr && (!state.setup || state.setup->spec.hasInputsOf(newest->job.spec)))
        viewer_.show(state.runs.rbegin()->first);
    if (state.setup && !open_.isOnOpenFrame({*state.setup}))
        open_.takeInputsOf({*state.setup}, /*mayLoadModel=*/false);
    if (state.setup || newest != nullptr)
        Q_EMIT setupOpened(state.setup ? *state.setup : newest->job, !state.isSetupEdited);
    viewer_.drawnSelection().chooseRun();
    Q_EMIT viewer_.changed();
    Q_EMIT projectOpened();
    for (const std::string &caution : opened.cautions)
        Q_EMIT messages_.warning(toQt(caution));
    const RunId shown = viewer_.shown() != nullptr ? viewer_.shown()->id : 0;
    if (const std::string failure = viewer_.run().ended.value_or(Ended{}).message; !failure.empty())
        Q_EMIT messages_.runWarning(shown, toQt(failure));
    for (const Warning &given : viewer_.run().warnings)
        Q_EMIT messages_.runWarning(shown, toQt(given.message));
}

} // namespace blindspot
