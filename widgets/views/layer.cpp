#include "widgets/views/layer.h"

#include <QCoreApplication>

namespace blindspot {
namespace {

using Kind = ResultPictures::Kind;

QString tr(const char *text) { return QCoreApplication::translate("Layer", text); }

Heat heatOf(const Look &look, const Moment &moment, ResultPictures &results) {
    const bool isGradient = look.layer == Layer::Gradient;
    const Kind kind = isGradient ? Kind::GradientHeat : Kind::PerturbationHeat;
    if (Heat exact = results.get(moment, kind, look.isSigned ? 1 : 0).heat; !exact.empty())
        return exact;
    const Step *step = moment.step();
    if (step == nullptr)
        return {};
    return isGradient ? Heat(step->gradient, Pooling::Largest) : Heat(step->perturbation, Pooling::Mean);
}

Picture pictureOf(Layer layer, const Look &look, const NamedMoment &named, ResultPictures &results) {
    const Moment &moment = named.moment;
    const Run &run = *moment.run;
    Picture picture{.label = named.name};
    if (isHeatmap(layer))
        picture.heat = heatOf(look, moment, results);
    else if (layer == Layer::Amplified)
        picture.pixels = results.get(moment, Kind::Amplified, look.gain).pixels;
    else if (layer != Layer::Clean)
        picture.pixels = results.get(moment, Kind::Attacked).pixels;
    if (layer != Layer::Clean && picture.pixels.empty() && picture.heat.empty())
        picture.label = tr("%1, clean pixels").arg(named.name);
    if (picture.pixels.empty())
        picture.pixels = run.job.frame.pixels;
    const Prediction *prediction = layer == Layer::Clean ? moment.clean() : moment.attacked();
    if (look.showsPredictions && prediction != nullptr && !isHeatmap(layer) && layer != Layer::Amplified)
        picture.prediction = *prediction;
    return picture;
}

QString noteOn(const Look &look, const Moment &moment, const Picture &picture) {
    const bool isAttack = moment.run->job.spec.task == Task::Attack;
    if (look.layer == Layer::Clean)
        return {};
    if (const JobSpec &spec = moment.run->job.spec;
        spec.task == Task::Sweep || (spec.dataSet && spec.dataSet->isOfWeights))
        return tr("This run keeps no pictures; see the Figures panel.");
    const bool isStarting = moment.run->job.spec.stepCount() > 0 && !moment.run->ended;
    if (look.layer == Layer::Gradient && picture.heat.empty() && !isStarting)
        return tr("Press Gradient to see where the model is sensitive.");
    if (look.layer != Layer::Gradient && !isAttack)
        return tr("Press Run to attack the selected pixels.");
    if (isHeatmap(look.layer))
        return picture.heat.empty() ? tr("Shown after the first step.") : QString();
    if (!moment.perturbation().empty())
        return {};
    return moment.run->ended ? tr("Steps keep heatmaps only, so these are the clean pixels. Ctrl+B rebuilds the step.")
                             : tr("These are the clean pixels until the attack ends.");
}

} // namespace

ScaleText scaleText(const Heat &heat, double limit, bool isGradient) {
    const QString end = isGradient ? QString::number(limit, 'e', 1)
                                   : QString::number(limit * 255, 'g', 2 + (limit > 0.39 ? 1 : 0)) + "/255";
    const bool isClipped = heat.percentile(100) > limit;
    QString quantity = isGradient ? tr("|∂ loss / ∂ pixel|, pixels 0–1") : tr("|local mean change|");
    if (heat.isSigned)
        quantity = isGradient ? tr("∂ loss / ∂ pixel") : tr("change of brightness");
    return {heat.isSigned ? (isClipped ? "≤ −" : "−") + end : "0", quantity, (isClipped ? "≥ " : "") + end};
}

LayerContent layerContent(const Look &look, const NamedMoment &shown, const std::optional<NamedMoment> &compared,
                          ResultPictures &results) {
    LayerContent content{.main = pictureOf(look.layer, look, shown, results), .card = shown.moment.run->job.spec.card};
    content.note = noteOn(look, shown.moment, content.main);
    if (compared && look.layer != Layer::Clean) {
        content.left = pictureOf(look.layer, look, *compared, results);
    } else if (look.layer == Layer::Wipe) {
        content.left = pictureOf(Layer::Clean, look, {shown.moment, tr("Clean")}, results);
        content.main.label = content.note.isEmpty() ? tr("Attacked") : tr("Clean, as yet");
    }
    if (content.left && content.left->heat.isSigned != content.main.heat.isSigned) { // One scale must serve both.
        Look withoutSigns = look;
        withoutSigns.isSigned = false;
        return layerContent(withoutSigns, shown, compared, results);
    }
    content.limit = content.main.heat.percentile(look.clipPercent);
    if (content.left) {
        content.limit = std::max(content.limit, content.left->heat.percentile(look.clipPercent));
        content.left->heatColours = content.left->heat.levelColours(look.colourMap, content.limit, look.opacity);
    }
    content.main.heatColours = content.main.heat.levelColours(look.colourMap, content.limit, look.opacity);
    if (look.layer == Layer::Gradient)
        content.gradientShares = shown.moment.gradientShares();
    return content;
}

} // namespace blindspot
