#include "widgets/views/readout.h"

#include "core/attacked_pixels.h"
#include "widgets/common/labels.h"
#include "widgets/views/heat.h"

#include <QObject>

#include <cmath>

namespace blindspot {
namespace {

template <class Format> QString threeOf(const Format &format) { return format(0) + ' ' + format(1) + ' ' + format(2); }

float pixelValue(const Array<float> &values, size_t view, size_t channel, QPoint pixel) {
    return values.slice(view).slice(channel).slice(static_cast<size_t>(pixel.y())).data()[pixel.x()];
}

double cellAt(const Heatmap &map, size_t view, QPoint pixel) {
    const Array<uint8_t> row = map.levels.slice(view).slice(static_cast<size_t>(pixel.y() / map.cellPixels));
    const uint8_t level = row.data()[pixel.x() / map.cellPixels];
    return map.top * std::pow(level / 255.0, map.power);
}

} // namespace

QString readoutText(const Moment &moment, size_t view, QPoint pixel) {
    const Run &run = *moment.run;
    const Frame &frame = run.job.frame;
    const Array<uint8_t> clean =
        frame.pixels.slice(view).slice(static_cast<size_t>(pixel.y())).slice(static_cast<size_t>(pixel.x()));
    QStringList parts{
        toQt(frame.cameras[view]) + QString(" (%1, %2)").arg(pixel.x()).arg(pixel.y()),
        QObject::tr("clean %1").arg(threeOf([&](size_t channel) { return QString::number(clean.data()[channel]); }))};

    const Step *step = run.isAttack() ? moment.step() : nullptr;
    if (const Array<float> delta = moment.perturbation(); !delta.empty()) {
        const auto change = [&](size_t channel) { return pixelValue(delta, view, channel, pixel); };
        parts += QObject::tr("attacked %1").arg(threeOf([&](size_t channel) {
            return QString::number(attackedLevel(clean.data()[channel], change(channel), moment.rounding()));
        }));
        parts += QObject::tr("perturbation %1 /255").arg(threeOf([&](size_t channel) {
            return QString::asprintf("%+.1f", change(channel) * 255.0);
        }));
    } else if (step != nullptr && !step->perturbation.levels.empty()) {
        parts += QObject::tr("perturbation %1/255 (cell's mean)")
                     .arg(cellAt(step->perturbation, view, pixel) * 255, 0, 'f', 1);
    }

    const Array<float> gradient = moment.gradient();
    if ((step != nullptr || !gradient.empty()) && !run.job.spec.selection.touches(frame.cameras[view])) {
        parts += QObject::tr("no gradient taken in this view");
    } else if (step != nullptr && gradient.empty()) {
        parts += QObject::tr("step %1's gradient %2 (cell's largest selected)")
                     .arg(step->index + 1)
                     .arg(cellAt(step->gradient, view, pixel), 0, 'e', 1);
    } else if (!gradient.empty()) {
        parts += QObject::tr("gradient %1").arg(threeOf([&](size_t channel) {
            return QString::asprintf("%+.2e", static_cast<double>(pixelValue(gradient, view, channel, pixel)));
        }));
    }
    return parts.join("   ·   ");
}

} // namespace blindspot
