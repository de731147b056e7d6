#include "report/galleries.h"

#include "core/attacked_pixels.h"
#include "core/text.h"
#include "jobs/wording/run_text.h"
#include "report/wording.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/prediction/class_rows.h"
#include "widgets/prediction/prediction_view.h"
#include "widgets/views/rig_layout.h"
#include "widgets/views/view_renderer.h"

#include <cmath>

namespace blindspot::report {
namespace {

constexpr int ViewPixels = 640;
constexpr size_t MostPredictionRows = 12;

/// In reading order.
std::vector<size_t> attackedViews(const Job &job) {
    std::vector<size_t> views = readingOrder(job.frame.cameras);
    std::erase_if(views, [&](size_t view) { return !isAttacked(job, view); });
    return views;
}

/// Which of a prediction's maps bear on the attack. A view that was left alone can change through the others.
std::vector<size_t> mapsToShow(const Job &job, const Prediction &clean, const Prediction &attacked) {
    const auto isAimedAt = [&](size_t map) { return job.spec.aim && std::cmp_equal(job.spec.aim->map, map); };
    std::vector<size_t> maps;
    if (isPerView(clean, job.spec.card)) {
        for (const size_t view : readingOrder(job.frame.cameras)) {
            const bool hasChanged = (clean.values.empty() ? clean.classes.slice(view) != attacked.classes.slice(view)
                                                          : clean.values.slice(view) != attacked.values.slice(view)) ||
                                    (!clean.boxes.empty() && !attacked.boxes.empty() &&
                                     clean.boxes.slice(view) != attacked.boxes.slice(view));
            if (view < job.frame.ownViewCount() && (isAttacked(job, view) || isAimedAt(view) || hasChanged))
                maps.push_back(view);
        }
        return maps;
    }
    for (size_t map = 0; map < mapCount(clean); ++map) {
        if (map < MostPredictionRows || isAimedAt(map))
            maps.push_back(map);
    }
    return maps;
}

/// A sentence after a space, or nothing.
QString viewsLeftOutText(const Job &job) {
    std::vector<std::string> others;
    for (size_t view = 0; view < job.frame.ownViewCount(); ++view) {
        if (!isAttacked(job, view))
            others.push_back(job.frame.cameras[view]);
    }
    return others.empty() ? "" : toQt(" Not attacked, and not pictured: " + joined(others) + ".");
}

QString gradientCaption(const Run &run, const Step &step) {
    if (run.job.spec.attack.method == Method::Overlay)
        return "The gradient with the overlay added. It had no part in making the overlay.";
    return QString("The gradient in step %1%2: where the loss is most sensitive to the selected pixels.%3")
        .arg(step.index + 1)
        .arg(run.job.spec.isOnDataSet() ? ", over that step's training frames" : "",
             step.finishedViews > 0 ? " Views that were fooled already have none." : "");
}

Gallery viewsOf(const Run &run, const Picture &picture, const QString &caption, bool showsSelection,
                const std::function<QString(size_t view)> &remark = {}) {
    const Frame &frame = run.job.frame;

    const std::vector<size_t> views = attackedViews(run.job);
    Gallery gallery{caption, views.size() == 4 || views.size() < 3 ? 2 : 3};
    for (const size_t view : views) {
        const QSize image = toQt(frame.sizeOf(view));
        const QSize size = image.scaled(ViewPixels, ViewPixels, Qt::KeepAspectRatio).expandedTo({1, 1});
        ViewRenderer renderer;
        renderer.setPicture(picture, view, image);
        if (const Selection &selection = run.job.spec.selection;
            showsSelection && !selection.hasWholeView(frame.cameras[view]))
            renderer.setMask(selectionMask(selection, frame, frame.cameras[view]), 0);
        const QTransform toFigure =
            QTransform::fromScale(1.0 * size.width() / image.width(), 1.0 * size.height() / image.height());
        gallery.figures += {.caption = toQt(frame.cameras[view]) + (remark ? ", " + remark(view) : QString()),
                            .image = renderer.render(toFigure, size),
                            .isPhoto = true,
                            .size = size};
    }
    return gallery;
}

Gallery heatOf(const Run &run, const Heat &heat, bool isGradient, const QString &caption,
               const std::function<QString(size_t view)> &remark = {}) {
    const Look look;
    const double limit = heat.percentile(look.clipPercent);
    const Picture picture{run.job.frame.pixels, heat, heat.levelColours(look.colourMap, limit, look.opacity)};
    Gallery gallery = viewsOf(run, picture, caption, /*showsSelection=*/false, remark);
    const ScaleText text = scaleText(heat, limit, isGradient);
    gallery.scale = {look.colourMap, text.low, text.quantity, text.high};
    return gallery;
}

QImage drawn(const PredictionView::Content &content) {
    constexpr int Width = 260;
    constexpr int Scale = 2;
    PredictionView view({});
    view.setPalette(paletteOf(Theme::Light));
    view.resize(Width, Width);
    view.showContent(content);
    QImage image(view.size() * Scale, QImage::Format_RGB32);
    image.setDevicePixelRatio(Scale);
    image.fill(Qt::white);
    view.render(&image, {}, {}, {});
    const QRect map = view.mapRect().toRect();
    image.setDevicePixelRatio(1);
    return image.copy({map.topLeft() * Scale, map.size() * Scale});
}

QString predictionCaption(const Run &run, const Prediction &clean, size_t shownMaps) {
    const Card &card = run.job.spec.card;
    const bool isOfViews = isPerView(clean, card);
    const size_t count = isOfViews ? run.job.frame.ownViewCount() : mapCount(clean);
    QString caption = (clean.head.empty() ? "The prediction" : "The head " + shortened(clean.head)) +
                      " before and after the attack, and what changed." + shownFrameText(run) +
                      (drawingOf(clean, card) == Drawing::Voxels ? " Voxels are seen from above." : "") +
                      (run.job.spec.aim ? " The outline is where the loss was aimed." : "");
    if (shownMaps >= count)
        return caption;
    return caption + (isOfViews ? QString(" The other views were not attacked, and their predictions did not change.")
                                : QString(" These are %1 of the %2 outputs.").arg(shownMaps).arg(count));
}

} // namespace

std::optional<Gallery> predictionGallery(const Run &whole, const std::string &head) {
    const Run run = whole.ofHead(head);
    const Moment moment{&run};
    const Card &card = run.job.spec.card;
    if (!run.clean || !run.clean->hasPicture() || moment.attacked() == nullptr || !moment.attacked()->hasPicture())
        return {};
    const Prediction &clean = *run.clean;
    const Drawing kind = drawingOf(clean, card);
    if (kind == Drawing::Classes)
        return {};
    const bool isOfViews = isPerView(clean, card);
    const size_t count = mapCount(clean);
    const std::vector<size_t> maps = mapsToShow(run.job, clean, *moment.attacked());
    if (maps.empty())
        return {};

    const Prediction allClean = whole.clean.value_or(clean); // A plan is drawn on the map of another head.
    Gallery gallery{predictionCaption(run, clean, maps.size())};
    gallery.legend = classLegend(clean, *moment.attacked(), card);
    // An unfinished run's prediction may be of other pixels than those that it has kept.
    const bool hasPixels = isOfViews && run.result && run.result->prediction;
    const Array<uint8_t> attacked =
        hasPixels ? attackedPixels(run.job.frame, run.result->values, run.rounding()) : Array<uint8_t>();
    for (const size_t map : maps) {
        PredictionView::Content content{.prediction = allClean,
                                        .card = whole.job.spec.card,
                                        .map = map,
                                        .aim = run.job.spec.aim,
                                        .clean = allClean,
                                        .head = head};
        if (isOfViews)
            content.image = run.job.frame.imageOf(map);
        if (kind == Drawing::Voxels)
            content.cut.emptyClass = emptyClassOf(clean, card.output);
        const QString whose = isOfViews ? ", " + toQt(shortCameraName(card.cameras[map]))
                                        : (count > 1 ? QString(", output %1").arg(map) : QString());
        const auto add = [&](const QString &title) {
            const QImage image = drawn(content);
            gallery.figures += {.caption = title + whose, .image = image, .isPhoto = isOfViews, .size = image.size()};
        };
        add("Clean");
        content.prediction = *Moment{&whole}.attacked();
        const Array<uint8_t> cleanImage = content.image;
        content.image = hasPixels ? run.job.frame.imageOf(map, attacked) : cleanImage;
        content.lacksPixels = isOfViews && !hasPixels;
        add(!isOfViews || isAttacked(run.job, map) ? "Attacked" : "Others attacked");
        content.image = cleanImage;
        content.lacksPixels = false;
        content.changedFrom = allClean;
        add("Changed");
    }
    return gallery;
}

std::optional<Gallery> plotGallery(PlotKind kind, const std::vector<ListedRun> &runs, const QString &caption) {
    const std::unique_ptr<QWidget> plot = makePlot(kind, runs);
    if (!plot)
        return {};
    const QSize size(880, 310);
    return Gallery{caption, 1, {{.svg = plotSvg(*plot, size), .size = size}}};
}

std::vector<Gallery> viewGalleries(const Run &run, const Array<float> &delta) {
    const Frame &frame = run.job.frame;
    const JobSpec &spec = run.job.spec;
    if (attackedViews(run.job).empty())
        return {};
    const auto selected = [&](size_t view) {
        return toQt(formatPercent(selectedShare(spec.selection, frame, frame.cameras[view]))) + " selected";
    };
    std::vector<Gallery> galleries{viewsOf(run, {frame.pixels},
                                           "The clean views. What the attack could not change is dimmed." +
                                               viewsLeftOutText(run.job) + shownFrameText(run),
                                           /*showsSelection=*/true, selected)};
    if (!delta.empty())
        galleries.push_back(
            viewsOf(run, {attackedPixels(frame, delta, run.rounding())},
                    "The attacked views. These pictures are resized and compressed, so they are not the attack.",
                    /*showsSelection=*/false));
    const Step *step = Moment{&run}.step();
    if (step == nullptr)
        return galleries;
    const std::vector<double> shares = Moment{&run}.gradientShares();
    const auto share = [&](size_t view) { return toQt(formatPercent(shares[view])) + " of gradient"; };
    galleries.push_back(heatOf(run, {step->gradient, Pooling::Largest}, /*isGradient=*/true,
                               gradientCaption(run, *step), shares.empty() ? std::function<QString(size_t)>() : share));
    const Heat change =
        delta.empty()
            ? Heat(step->perturbation, Pooling::Mean)
            : perturbationHeat(delta, spec.attack.norm == Norm::L2 ? largestMagnitude(delta) : spec.attack.eps,
                               std::max(step->perturbation.cellPixels, 1));
    if (!change.empty())
        galleries.push_back(heatOf(run, change, /*isGradient=*/false,
                                   "The perturbation: where neighbouring pixels were pushed the same way."));
    return galleries;
}

} // namespace blindspot::report
