#include "jobs/options/series.h"

#include "core/errors.h"
#include "jobs/options/data_set_jobs.h"
#include "jobs/options/settings.h"

namespace blindspot {

std::vector<SeriesJob> epsSeries(const Job &job, const std::string &list) {
    if (job.spec.attack.isPatch || job.spec.attack.isCorruption())
        throw BadInput(job.spec.attack.isPatch ? "A patch has no eps to vary." : "A corruption has no eps to vary.");
    const std::vector<double> amounts = parseEpsList("Eps", list, job.spec.attack.norm);
    if (amounts.size() < 2)
        throw BadInput("A series needs two or more values of eps, such as 2/255, 4/255, 8/255.");
    const AttackSettings &given = job.spec.attack;
    std::vector<SeriesJob> jobs;
    for (const double eps : amounts) {
        jobs.push_back({job, {SeriesPoint::Axis::Eps, eps, formatEps(eps, given.norm)}});
        jobs.back().job.spec.attack = sweptTo(given, eps);
    }
    return jobs;
}

std::vector<SeriesJob> cameraSeries(const Job &job) {
    std::vector<SeriesJob> jobs;
    for (const std::string &camera : job.frame.cameras) {
        if (!job.spec.selection.touches(camera))
            continue;
        jobs.push_back({job, {SeriesPoint::Axis::Camera, static_cast<double>(jobs.size()), camera}});
        Selection &selection = jobs.back().job.spec.selection;
        std::erase_if(selection.views, [&](const std::string &view) { return view != camera; });
        std::erase_if(selection.regions, [&](const Region &region) { return region.camera != camera; });
        std::erase_if(selection.masks, [&](const Mask &mask) { return mask.camera != camera; });
    }
    if (jobs.size() < 2)
        throw BadInput("A series over cameras needs selected pixels in two or more views.");
    return jobs;
}

} // namespace blindspot
