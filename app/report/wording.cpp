#include "report/wording.h"

#include "jobs/options/settings.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/class_maps.h"

#include <cmath>

namespace blindspot::report {

QString number(double value) { return toQt(formatNumber(value)); }

QString percent(double share) { return std::isnan(share) ? Unknown : toQt(formatPercent(share)); }

QString fixed(std::optional<double> value, int digits) {
    return value && !std::isnan(*value) ? QString::number(*value, 'f', digits) : Unknown;
}

QString shortened(const std::string &text) {
    constexpr int Most = 200;
    const QString line = toQt(text).simplified();
    return line.size() > Most ? line.left(Most) + u'…' : line;
}

QString classLabel(const OutputCard &card, int index) { return shortened(className(card, index).toStdString()); }

QString shortModelName(const JobSpec &spec) { return shortened(modelName(spec)); }

QString epsText(const AttackSettings &attack) {
    return attack.method == Method::Overlay ? number(attack.eps * 255) + "/255"
                                            : toQt(formatEps(attack.eps, attack.norm));
}

std::string unitsOf(const Run &run) {
    const OutputCard &card = run.job.spec.card.output;
    if (card.isDetector() || card.isPoints())
        return card.isDetector() ? "boxes" : "points";
    return isClassifier(run) ? "images" : "cells";
}

bool hasLossOfBoxes(const JobSpec &spec) { return spec.loss.isOfBoxes() || spec.card.output.isBoxes3d(); }

bool isAttacked(const Job &job, size_t view) {
    return view < job.frame.ownViewCount() && job.spec.selection.touches(job.frame.cameras[view]);
}

QString selectedPixelsText(const Job &job) {
    const size_t count = job.frame.ownViewCount();
    double views = 0;
    for (const std::string &camera : std::span(job.frame.cameras).first(count))
        views += selectedShare(job.spec.selection, job.frame, camera);
    const double share = views / static_cast<double>(count);
    return share == 1 ? "all pixels" : percent(share) + " of all pixels";
}

QString shownFrameText(const Run &run) {
    if (!run.job.spec.isOnDataSet())
        return {};
    if (!run.job.spec.holdsFramesOut() && run.job.spec.patch)
        return " The patch is shown without the random pose and light of the finding.";
    const int frame = run.job.spec.frame;
    const bool isHeldOut =
        std::ranges::any_of(run.steps, [&](const Step &step) { return step.scored && step.scored->frame == frame; });
    return QString(" This is frame %1 alone, which is %2one of the held-out frames that the finding is of.")
        .arg(frame)
        .arg(isHeldOut ? "" : "not ");
}

QString aimText(const Run &run, const Aim &aim) {
    const Card &card = run.job.spec.card;
    QString text = QString("output %1").arg(aim.map);
    if (run.clean && isPerView(*run.clean, card) && aim.map >= 0 && aim.map < std::ssize(card.cameras))
        text = toQt(card.cameras[static_cast<size_t>(aim.map)]);
    else if (card.output.isBoxes3d())
        text = "the view from above";
    else if (run.clean && !run.clean->classes.empty() && run.clean->classes.shape().front() == 1)
        text = "the output";
    if (aim == Aim{aim.map} || isClassifier(run))
        return text;
    return text + QString(" from %1 to %2 across and %3 to %4 down")
                      .arg(percent(aim.left), percent(aim.right), percent(aim.top), percent(aim.bottom));
}

} // namespace blindspot::report
