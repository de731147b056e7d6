#include "report/answers.h"

#include "jobs/wording/evaluation_text.h"
#include "jobs/wording/object_text.h"
#include "jobs/wording/run_comparison.h"
#include "jobs/wording/search_text.h"
#include "jobs/wording/worst_frames.h"
#include "report/galleries.h"
#include "report/wording.h"
#include "widgets/common/labels.h"
#include "widgets/common/viewport.h"
#include "widgets/prediction/place_marks.h"
#include "widgets/prediction/prediction_drawing.h"
#include "widgets/views/layer.h"

#include <ranges>

namespace blindspot::report {
namespace {

constexpr size_t MostTableRows = 40;

Table tableOf(const FigureTable &figures) {
    const auto lineOf = [](const std::vector<std::string> &cells) {
        QStringList line;
        for (const std::string &cell : cells)
            line += shortened(cell);
        return line;
    };
    Table table{lineOf(figures.header), {}, static_cast<int>(figures.textColumns)};
    for (const std::vector<std::string> &row : figures.rows | std::views::take(MostTableRows * 2))
        table.rows += lineOf(row);
    return table;
}

/// What lies around a sighting, with a per-view prediction or else the object's own bounds over it.
Illustration closeUp(const Job &job, const Array<uint8_t> &pixels, const Sighting &seen, const Prediction &overViews,
                     const QPen &outline, const QString &caption) {
    constexpr QSize Size(400, 300);
    const QSize whole = toQt(job.frame.sizeOf(seen.view));
    const QRectF area(seen.area[0], seen.area[1], seen.area[2], seen.area[3]);
    const double around = std::min(Size.width() / area.width(), Size.height() / area.height()) / 1.6;
    const double fitting = std::min(1.0 * Size.width() / whole.width(), 1.0 * Size.height() / whole.height());
    const QTransform toFigure = Viewport::placing(area.center(), QRectF({}, Size).center(),
                                                  std::max(std::min(around, 10.0), fitting), whole, Size)
                                    .imageToView(whole, Size);
    QImage image(Size, QImage::Format_RGB32);
    image.fill(Qt::white);
    QPainter painter(&image);
    Pyramid source;
    source.set(job.frame.imageOf(seen.view, pixels), Pooling::Mean);
    source.draw(painter, toFigure, image.rect());
    if (isPerView(overViews, job.spec.card) && drawingOf(overViews, job.spec.card) == Drawing::ViewMaps)
        drawOverView(painter, overViews, job.spec.card, seen.view, toFigure, whole, image.rect());
    painter.setPen(outline);
    painter.drawRect(toFigure.mapRect(area));
    painter.end();
    return {caption, image, /*isPhoto=*/true, {}, Size};
}

std::optional<Gallery> closeUps(const Run &run, const FrameObjects &objects, std::vector<const FrameObject *> broken) {
    constexpr size_t MostPictured = 8;
    std::erase_if(broken, [](const FrameObject *object) { return object->place.sightings.empty(); });
    if (broken.empty() || !run.clean || !run.result || !run.result->prediction)
        return {};
    const Array<uint8_t> attacked = attackedPixels(run.job.frame, run.result->values, run.rounding());
    Gallery gallery{
        QString("%1 that broke, each before and after, in the camera that sees most of it. The outline is "
                "where the object is; it is dotted where the model no longer sees it there.")
                .arg(broken.size() > MostPictured ? QString("%1 of the objects").arg(MostPictured) : "The objects") +
            shownFrameText(run),
        4};
    for (const FrameObject *object : broken | std::views::take(MostPictured)) {
        const ObjectOutcome &outcome = object->outcome;
        const Sighting seen =
            std::ranges::max(object->place.sightings, {}, [](const Sighting &of) { return of.area[2] * of.area[3]; });
        const auto penFor = [](bool isSeen) {
            return QPen(QColor(0xFF, 0xE0, 0x40), 3, isSeen ? Qt::SolidLine : Qt::DotLine);
        };
        const bool isInvented = outcome.fate == ObjectFate::Invented;
        gallery.figures +=
            closeUp(run.job, run.job.frame.pixels, seen, run.clean->ofHead(objects.head.name), penFor(!isInvented),
                    joinedParts({shortened(object->key.name), isInvented ? "nothing before" : "clean",
                                 toQt(scoreText(outcome.before))}));
        gallery.figures +=
            closeUp(run.job, attacked, seen, run.result->prediction->ofHead(objects.head.name), penFor(isInvented),
                    joinedParts({shortened(fateText(*object, objects.head)), toQt(scoreText(outcome.after))}));
    }
    return gallery;
}

std::optional<Gallery> moduleGallery(const Run &run, const ModuleChange &change) {
    const Heat heat(change.heatmap(), Pooling::Largest);
    const QString caption = "Where the attack changes the outputs of " + shortened(change.name) + '.';
    if (heat.empty())
        return {};
    if (!change.isFromAbove)
        return heatGallery(run, heat, Layer::Module, caption);
    const Look look;
    const double limit = heat.percentile(look.clipPercent);
    const ScaleText text = scaleText(heat, limit, Layer::Module);
    const QImage cells = heatImage(heat, look.colourMap, limit);
    const QImage image = cells.scaled(cells.size().scaled(520, 520, Qt::KeepAspectRatio));
    return Gallery{caption + " They are seen from above, with the car facing up.",
                   3,
                   {{.image = image, .size = image.size()}},
                   {},
                   Scale{look.colourMap, text.low, text.quantity, text.high}};
}

} // namespace

QString answerSentences(const Run &run) {
    const FrameObjects objects = run.isAttackOnFrame() ? objectsOf(run) : FrameObjects();
    QString text;
    for (const std::string &sentence :
         {searchText(run), chosenObjectText(run, objects), brokenText(objects), activationText(run)})
        text += sentence.empty() ? QString() : ' ' + toQt(sentence) + '.';
    return text;
}

std::vector<Block> brokenObjectBlocks(const Run &run) {
    const FrameObjects objects = objectsOf(run);
    std::vector<const FrameObject *> broken = brokenObjects(objects);
    if (const std::optional<ChosenObject> &chosen = run.job.spec.object)
        std::ranges::stable_partition(broken,
                                      [&](const FrameObject *object) { return object->key.name == chosen->key.name; });
    if (broken.empty())
        return {};
    std::vector<Block> blocks{Heading{"What broke"}};
    if (const std::optional<Gallery> gallery = closeUps(run, objects, broken))
        blocks.emplace_back(*gallery);
    const QString more =
        broken.size() > MostTableRows ? QString(" These are %1 of the %2.").arg(MostTableRows).arg(broken.size()) : "";
    broken.resize(std::min(broken.size(), MostTableRows));
    blocks.insert(blocks.end(), {tableOf(objectTable(broken, objects, run)),
                                 Paragraph{toQt(sourceText(objects)) + more, Paragraph::Style::Quiet}});
    return blocks;
}

std::vector<Block> searchBlocks(const Run &run, const std::optional<Gallery> &plot) {
    if (!plot)
        return {};
    return {Heading{"The search"}, *plot, tableOf(trialTable(run)),
            Paragraph{"Each trial is a whole attack with the settings below. The run holds the perturbation of the one "
                      "that was kept. A stronger attack may do with less.",
                      Paragraph::Style::Quiet}};
}

std::vector<Block> moduleBlocks(const Run &run) {
    if (!run.activations)
        return {};
    std::vector<Block> blocks{Heading{"Where in the network"}, tableOf(activationTable(run)),
                              Paragraph{"Each figure is the L2 norm of the change of a module's outputs, over that of "
                                        "the clean ones, in all views. The noise is as large as the attack.",
                                        Paragraph::Style::Quiet}};
    if (const ModuleChange *most = peakModule(run)) {
        if (const std::optional<Gallery> gallery = moduleGallery(run, *most))
            blocks.emplace_back(*gallery);
    }
    return blocks;
}

std::vector<Block> evaluationBlocks(const Run &run) {
    std::vector<Block> blocks;
    for (const auto &[title, table] : evaluationTables(run))
        blocks.insert(blocks.end(), {Heading{toQt(title)}, tableOf(table)});
    return blocks;
}

std::vector<Block> worstFrameBlocks(const Run &run) {
    const FrameRanking ranking = rankFrames(run);
    if (ranking.frames.size() < 2)
        return {};
    return {Heading{"The worst frames"}, tableOf(worstFrameTable(ranking, 10)),
            Paragraph{"Each frame is scored by itself. 'blindspot replay --frame' rebuilds its attack.",
                      Paragraph::Style::Quiet}};
}

std::vector<Block> sideBySideBlocks(const std::vector<ListedRun> &runs, RunId beside) {
    const auto found = std::ranges::find(runs, beside, &ListedRun::id);
    if (found == runs.end())
        return {};
    const ListedRun &one = runs.front();
    const ListedRun &other = *found;
    std::vector<ComparedRow> fates = compareObjects(one.run, other.run);
    std::ranges::stable_partition(fates, &ComparedRow::differs);
    fates.resize(std::min(fates.size(), MostTableRows));
    std::vector<Block> blocks{Heading{QString("Beside run %1").arg(other.id)}};
    for (const auto &[title, rows] :
         {std::pair("Setting", compareSettings(one.run, other.run)),
          std::pair("Figure", compareFigures(one.run, other.run)), std::pair("Object", fates)}) {
        if (!rows.empty())
            blocks.emplace_back(tableOf(comparedTable(title, rows, one.id, other.id)));
    }
    blocks.emplace_back(Paragraph{"An asterisk marks a setting or a fate that differs.", Paragraph::Style::Quiet});
    return blocks;
}

} // namespace blindspot::report
