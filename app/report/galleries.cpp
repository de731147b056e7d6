#include "report/galleries.h"

#include "core/attacked_pixels.h"
#include "core/text.h"
#include "jobs/wording/run_text.h"
#include "report/wording.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/plots/aftermath_rows.h"
#include "widgets/plots/series_plot.h"
#include "widgets/prediction/box_drawing.h"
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
    if (run.job.spec.attack.isCorruption())
        return "The gradient at the corrupted pixels. It had no part in corrupting them.";
    if (run.job.spec.attack.isWorstCase())
        return toQt("The last gradient of " + step.stage +
                    ". Views that were fooled already have none, nor has Square.");
    if (run.job.spec.attack.method == Method::Overlay)
        return "The gradient with the overlay added. It had no part in making the overlay.";
    return QString("The gradient in step %1%2: where the loss is most sensitive to the selected pixels.%3")
        .arg(step.index + 1)
        .arg(run.job.spec.isOnDataSet() ? ", over that step's training frames" : "",
             step.finishedViews > 0 ? " Views that were fooled already have none." : "");
}

/// The mask, if there is one, dims the rest.
Illustration illustrationOf(const Frame &frame, size_t view, const Picture &picture, const Array<uint8_t> &mask = {}) {
    const QSize image = toQt(frame.sizeOf(view));
    const QSize size = image.scaled(ViewPixels, ViewPixels, Qt::KeepAspectRatio).expandedTo({1, 1});
    ViewRenderer renderer;
    renderer.setPicture(picture, view, image);
    if (!mask.empty())
        renderer.setMask(mask, 0);
    const QTransform toFigure =
        QTransform::fromScale(1.0 * size.width() / image.width(), 1.0 * size.height() / image.height());
    Illustration made{toQt(frame.cameras[view]), renderer.render(toFigure, size), /*isPhoto=*/true, {}, size};
    if (!picture.boxes.all.empty()) {
        constexpr double Enlarged = 1.4; // The page shows it smaller than it is.
        QPainter painter(&made.image);
        painter.scale(Enlarged, Enlarged);
        BoxDrawing::inView(picture.boxes, frame.calibration, view,
                           toFigure * QTransform::fromScale(1 / Enlarged, 1 / Enlarged), {{}, QSizeF(size) / Enlarged})
            .paint(painter);
    }
    return made;
}

Gallery viewsOf(const Run &run, const Picture &picture, const QString &caption, bool showsSelection,
                const std::function<QString(size_t view)> &remark = {}) {
    const Frame &frame = run.job.frame;

    const std::vector<size_t> views = attackedViews(run.job);
    Gallery gallery{caption, views.size() == 4 || views.size() < 3 ? 2 : 3};
    for (const size_t view : views) {
        const Selection &selection = run.job.spec.selection;
        const std::string &camera = frame.cameras[view];
        const bool isDimmed = showsSelection && !selection.hasWholeView(camera);
        gallery.figures +=
            illustrationOf(frame, view, picture, isDimmed ? selectionMask(selection, frame, camera) : Array<uint8_t>());
        if (remark)
            gallery.figures.last().caption += ", " + remark(view);
    }
    return gallery;
}

QImage drawn(const PredictionView::Content &content, const PlaceMarks &marks) {
    constexpr int Width = 260;
    constexpr int Scale = 2;
    PredictionView view({});
    view.setPalette(paletteOf(Theme::Light));
    view.resize(Width, Width);
    view.showContent(content);
    view.showMarks(marks);
    QImage image(view.size() * Scale, QImage::Format_RGB32);
    image.setDevicePixelRatio(Scale);
    image.fill(Qt::white);
    view.render(&image, {}, {}, {});
    const QRect map = view.mapRect().toRect();
    image.setDevicePixelRatio(1);
    return image.copy({map.topLeft() * Scale, map.size() * Scale});
}

Gallery galleryOfPlot(QWidget &plot, const QString &caption) {
    const QSize size(880, 310);
    return {caption, 1, {{.svg = plotSvg(plot, size), .size = size}}};
}

QString predictionCaption(const Run &run, const Prediction &clean, size_t shownMaps) {
    const Card &card = run.job.spec.card;
    const bool isOfViews = isPerView(clean, card);
    const size_t count = isOfViews ? run.job.frame.ownViewCount() : mapCount(clean);
    QString caption = (clean.head.empty() ? "The prediction" : "The head " + shortened(clean.head)) +
                      " before and after the attack, and what changed." + shownFrameText(run) +
                      (drawingOf(clean, card) == Drawing::Voxels ? " Voxels are seen from above." : "") +
                      (card.output.isBoxes3d() ? " Boxes are seen from above, with the car facing up. An arrow is one "
                                                 "second's travel, and a ring marks where a moved box was."
                                               : "") +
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
    const std::vector<PlaceMark> falls = fallMarks(whole.trials.empty() ? FrameObjects() : objectsOf(whole), whole);
    for (const size_t map : maps) {
        PredictionView::Content content{.prediction = allClean,
                                        .card = whole.job.spec.card,
                                        .map = map,
                                        .aim = run.job.spec.aim,
                                        .clean = allClean,
                                        .head = head,
                                        .calibration = run.job.frame.calibration};
        if (isOfViews)
            content.image = run.job.frame.imageOf(map);
        if (kind == Drawing::Voxels)
            content.cut.emptyClass = emptyClassOf(clean, card.output);
        const QString whose = isOfViews ? ", " + toQt(shortCameraName(card.cameras[map]))
                                        : (count > 1 ? QString(", output %1").arg(map) : QString());
        const auto add = [&](const QString &title, const std::vector<PlaceMark> &marks = {}) {
            const QImage image = drawn(content, {marks});
            gallery.figures += {.caption = title + whose, .image = image, .isPhoto = isOfViews, .size = image.size()};
        };
        add("Clean");
        content.prediction = *Moment{&whole}.attacked();
        content.isAttacked = true;
        const Array<uint8_t> cleanImage = content.image;
        content.image = hasPixels ? run.job.frame.imageOf(map, attacked) : cleanImage;
        content.lacksPixels = isOfViews && !hasPixels;
        add(!isOfViews || isAttacked(run.job, map) ? "Attacked" : "Others attacked");
        content.image = cleanImage;
        content.lacksPixels = false;
        content.changedFrom = allClean;
        add(falls.empty() ? "Changed" : "The eps at which each object fell", falls);
    }
    return gallery;
}

std::optional<Gallery> boxGallery(const Run &whole, const std::string &head) {
    const Frame &frame = whole.job.frame;
    const OutputCard &card = whole.job.spec.card.head(head);
    const Prediction *attacked = Moment{&whole}.attacked();
    if (!card.isBoxes3d() || !whole.clean || attacked == nullptr || !attacked->ofHead(head).hasPicture() ||
        frame.calibration.empty() || std::ranges::count(whole.job.spec.attackedHeads(), head, &HeadWeight::head) == 0)
        return {};
    const Prediction clean = whole.clean->ofHead(head);
    const Picture before{.pixels = frame.pixels, .boxes = boxMarksOf(clean, {}, card)};
    Picture after{.pixels = frame.pixels, .boxes = boxMarksOf(clean, attacked->ofHead(head), card)};
    Gallery gallery{"The boxes in every camera, before and after." + shownFrameText(whole), 2};
    if (whole.result && whole.result->prediction)
        after.pixels = attackedPixels(frame, whole.result->values, whole.rounding());
    else
        gallery.caption += " The run has not kept the pixels of this prediction, so both lie over the clean images.";
    gallery.legend = after.boxes.legend();
    for (const size_t view : readingOrder(frame.cameras)) {
        gallery.figures += illustrationOf(frame, view, before);
        gallery.figures.last().caption.prepend("Clean, ");
        gallery.figures += illustrationOf(frame, view, after);
        gallery.figures.last().caption.prepend(isAttacked(whole.job, view) ? "Attacked, " : "Others attacked, ");
    }
    return gallery;
}

std::optional<Gallery> plotGallery(PlotKind kind, const std::vector<ListedRun> &runs, const QString &caption) {
    const std::unique_ptr<QWidget> plot = makePlot(kind, runs);
    if (!plot)
        return {};
    return galleryOfPlot(*plot, caption);
}

std::optional<Gallery> aftermathGallery(const Run &run) {
    if (aftermathPoints(run).empty())
        return {};
    SeriesPlot plot;
    plot.showAftermath(run);
    return galleryOfPlot(
        plot, "At ε " + epsText(run.job.spec.attack) +
                  ". The frames from 1 on have clean images, so only what the model remembers can harm them.");
}

Gallery heatGallery(const Run &run, const Heat &heat, Layer layer, const QString &caption,
                    const std::function<QString(size_t view)> &remark) {
    const Look look;
    const double limit = heat.percentile(look.clipPercent);
    const Picture picture{run.job.frame.pixels, heat, heat.levelColours(look.colourMap, limit, look.opacity)};
    Gallery gallery = viewsOf(run, picture, caption, /*showsSelection=*/false, remark);
    const ScaleText text = scaleText(heat, limit, layer);
    gallery.scale = {look.colourMap, text.low, text.quantity, text.high};
    return gallery;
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
    galleries.push_back(heatGallery(run, {step->gradient, Pooling::Largest}, Layer::Gradient,
                                    gradientCaption(run, *step),
                                    shares.empty() ? std::function<QString(size_t)>() : share));
    const Heat change =
        delta.empty()
            ? Heat(step->perturbation, Pooling::Mean)
            : perturbationHeat(delta, spec.attack.norm == Norm::L2 ? largestMagnitude(delta) : spec.attack.eps,
                               std::max(step->perturbation.cellPixels, 1));
    if (!change.empty())
        galleries.push_back(heatGallery(run, change, Layer::Perturbation,
                                        "The perturbation: where neighbouring pixels were pushed the same way."));
    return galleries;
}

} // namespace blindspot::report
