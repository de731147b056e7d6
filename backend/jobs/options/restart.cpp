#include "jobs/options/restart.h"

#include "core/errors.h"
#include "jobs/options/fingerprint.h"
#include "jobs/options/inputs.h"
#include "jobs/remote/hosts.h"
#include "scene/nuscenes_splits.h"

namespace blindspot {

bool mustRestart(const Run &run) {
    const auto hasOtherRules = [](const Provenance &made) { return made.rules != CurrentRules; };
    return run.job.spec.isOnDataSet() &&
           (std::ranges::any_of(run.provenance, hasOtherRules) || run.job.spec.dataSet()->contentSha256.empty());
}

Run restarted(const Run &run) {
    if (const JobSpec &spec = run.job.spec; !spec.host.empty() && !spec.isHostChosen)
        throw BadInput(unchosenHostText(spec.host));
    Run anew{run.job, run.label};
    anew.job.modelSha256 = run.modelSha256();
    JobSpec &spec = anew.job.spec;
    // Today's rules refuse an ambiguous output, and the user settles that in the model's card.
    const OutputCard now = findFiles({spec.model, spec.scene, spec.frame, spec.host}, /*needsModel=*/true).card.output;
    OutputCard &output = spec.card.output;
    output.classAxis = output.classAxis ? output.classAxis : now.classAxis;
    output.scores = output.scores.empty() ? now.scores : output.scores;
    if (!spec.dataSet()->contentSha256.empty())
        return anew;
    anew.job = withFingerprint(anew.job);
    // Its frames were chosen without regard to splits.
    if (const auto scene = findScene(spec, {}); scene && scene->catalogue().kind == SceneKind::NuScenes)
        spec.split = AllSplits;
    return anew;
}

Note restartNote(RunId newRun) {
    return {Note::Restarted, "This run was begun by a release that computes other figures, which must not be added to "
                             "today's. It is kept as it was, and run " +
                                 std::to_string(newRun) + " has its settings and starts from the first frame."};
}

} // namespace blindspot
