#include "jobs/sweep.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/options.h"

#include <QRegularExpression>

#include <set>

namespace blindspot {

std::vector<SweepJob> sweepEps(const Job &job, const std::string &list) {
    const QString tight = QString::fromStdString(list).replace(QRegularExpression(R"(\s*/\s*)"), "/");
    std::set<double> amounts;
    for (const QString &word : tight.split(QRegularExpression(R"([,;\s]+)"), Qt::SkipEmptyParts))
        amounts.insert(parsePixelAmount("Eps", word.toStdString()));
    if (amounts.size() < 2)
        throw BadInput("A sweep needs two or more values of eps, such as 2/255, 4/255, 8/255.");
    const AttackSettings &given = job.spec.attack;
    std::vector<SweepJob> jobs;
    for (const double eps : amounts) {
        jobs.push_back({job, {SweepPoint::Axis::Eps, eps, formatPixelAmount(eps)}});
        AttackSettings &attack = jobs.back().job.spec.attack;
        attack.eps = eps;
        attack.stepSize = given.eps > 0 ? std::min(given.stepSize * (eps / given.eps), 1.0) : given.stepSize;
    }
    return jobs;
}

std::vector<SweepJob> sweepCameras(const Job &job) {
    std::vector<SweepJob> jobs;
    for (const std::string &camera : job.frame.cameras) {
        if (!job.spec.selection.touches(camera))
            continue;
        jobs.push_back({job, {SweepPoint::Axis::Camera, static_cast<double>(jobs.size()), camera}});
        Selection &selection = jobs.back().job.spec.selection;
        std::erase_if(selection.views, [&](const std::string &view) { return view != camera; });
        std::erase_if(selection.regions, [&](const Region &region) { return region.camera != camera; });
        std::erase_if(selection.masks, [&](const Mask &mask) { return mask.camera != camera; });
    }
    if (jobs.size() < 2)
        throw BadInput("A sweep over cameras needs selected pixels in two or more views.");
    return jobs;
}

} // namespace blindspot
