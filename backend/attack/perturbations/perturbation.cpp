#include "attack/perturbations/perturbation.h"

#include "attack/perturbations/ball.h"

namespace blindspot {

std::unique_ptr<Perturbation> makePerturbation(const Job &job, const std::vector<SelectedView> &views) {
    const AttackSettings &settings = job.spec.attack;
    if (settings.method == Method::Overlay)
        return job.spec.patch ? makeLaidPatch(job, views) : makeOverlay(job, views);
    if (settings.isCorruption())
        return makeCorruption(job, views);
    if (settings.isPatch)
        return makePatch(job, views);
    return settings.norm == Norm::L2 ? makeL2Ball(job, views) : std::make_unique<Ball>(job, views);
}

} // namespace blindspot
