#include "jobs/options/patch_jobs.h"

#include "core/pose.h"
#include "core/text.h"
#include "core/vector3.h"
#include "jobs/options/data_set_jobs.h"
#include "jobs/options/options.h"
#include "jobs/options/settings.h"
#include "scene/image_file.h"
#include "scene/scene.h"

#include <QStringList>

#include <numbers>

namespace blindspot {
namespace {

constexpr double Degree = std::numbers::pi / 180;

std::vector<double> parseNumbers(const std::string &subject, const std::string &text, QChar between, qsizetype count,
                                 const std::string &form) {
    const QStringList words = QString::fromStdString(lowerCase(text)).split(between);
    std::vector<double> numbers;
    for (const QString &word : words) {
        bool isNumber = false;
        if (const double number = word.toDouble(&isNumber); isNumber && std::abs(number) < 1e5)
            numbers.push_back(number);
    }
    if (words.size() != count || std::ssize(numbers) != count)
        throw BadInput(subject + " " + inQuotes(text) + " must be " + form + ".");
    return numbers;
}

double parseWeight(const std::string &subject, const std::string &text, double usual, double most) {
    const std::string form = "a number from 0 to " + shortestText(most);
    const double weight = text.empty() ? usual : parseNumbers(subject, text, ',', 1, form).front();
    if (weight < 0 || weight > most)
        throw BadInput(subject + " " + inQuotes(text) + " must be " + form + ".");
    return weight;
}

Matrix4 matrixOf(const Array<double> &cells) {
    Matrix4 matrix{};
    std::ranges::copy(cells.elements(), matrix.begin());
    return matrix;
}

PatchPlane moved(const PatchPlane &plane, const Matrix4 &by) {
    const auto turned = [&](const Point3 &edge) { return Vector3{applied(by, edge)} - Vector3{applied(by, {})}; };
    return {plane.frame, applied(by, plane.centre), turned(plane.right), turned(plane.down)};
}

/// With no yaw it faces one who looks ahead, and with a tilt of 90 degrees it lies flat with its top away from them.
PatchPlane planeInEgo(const PatchSpec &patch, int frame) {
    const auto [x, y, z, yaw, tilt] = patch.pose;
    const Vector3 ahead{std::cos(yaw * Degree), std::sin(yaw * Degree), 0};
    const Vector3 up = Vector3{0, 0, 1} * std::cos(tilt * Degree) + ahead * std::sin(tilt * Degree);
    return {frame, {x, y, z}, ahead.cross({0, 0, 1}) * patch.width, up * -patch.height};
}

void placePatch(PatchSpec &patch, const PatchTexts &texts, const Job &job) {
    const Frame &frame = job.frame;
    if (std::ranges::count(std::array{texts.inImage.empty(), texts.onBoxes.empty(), texts.onPlane.empty()}, false) != 1)
        throw BadInput("A patch needs one place: --in-image, --on-boxes or --on-plane.");
    if (!texts.inImage.empty()) {
        patch.region = parseSelection({}, {texts.inImage}, frame, {}).regions.at(0);
        patch.height = patch.width * patch.region.height / patch.region.width;
    } else if (!texts.onBoxes.empty()) {
        patch.place = PatchSpec::Place::Boxes;
        patch.category = lowerCase(texts.onBoxes);
        patch.isOnImageBoxes = frame.calibration.empty();
        const std::vector<std::string> &classes = job.spec.leadHead().classes;
        const auto named = std::ranges::find(classes, patch.category, lowerCase);
        patch.label = named != classes.end() ? static_cast<int>(named - classes.begin()) : -1;
    } else {
        if (frame.calibration.empty())
            throw BadInput(
                "A patch on a plane needs the cameras' calibration, which the scene lacks; lay it in the image.");
        patch.place = PatchSpec::Place::Plane;
        std::ranges::copy(parseNumbers("--on-plane", texts.onPlane, ',', 5, "X,Y,Z,YAW,TILT, as in 8,0,0,0,90"),
                          patch.pose.begin());
        patch.planes = {moved(planeInEgo(patch, job.spec.frame), inverted(lidarToFrame("ego", frame.calibration)))};
    }
}

void requireSeen(const PatchSpec &patch, const Job &job) {
    const auto isSelected = [&](const PatchSighting &sighting) {
        return job.spec.selection.touches(job.frame.cameras[sighting.view]);
    };
    if (std::ranges::any_of(patchSightings(patch, job.frame, job.spec.frame), isSelected))
        return;
    const std::string frame = "frame " + std::to_string(job.spec.frame);
    throw BadInput(patch.place == PatchSpec::Place::Boxes
                       ? "No selected view of " + frame + " has a true box of the category " +
                             inQuotes(patch.category) + "; name another, all, or with --frame a frame that has one."
                       : "No selected view of " + frame + " sees the front of the patch; move or turn it.");
}

/// How far along the ray it enters the box, and the direction into the box there. Infinite if it does not.
std::pair<double, Vector3> entryInto(const SceneObject &object, const Ray &ray) {
    const BoxAxes box(object.corners);
    std::pair<double, Vector3> entry{0, {}};
    double exit = HUGE_VAL;
    for (const Vector3 &edge : box.edges) {
        const double speed = edge.unit().dot({ray.direction});
        const double middle = edge.unit().dot(box.centre - Vector3{ray.origin}) / speed;
        const double half = edge.length() / 2 / std::abs(speed);
        if (middle - half > entry.first)
            entry = {middle - half, edge.unit() * (speed > 0 ? 1 : -1)};
        exit = std::min(exit, middle + half);
    }
    return entry.first > 0 && entry.first < exit ? entry : std::pair(HUGE_VAL, Vector3());
}

} // namespace

PatchSpec parsePatch(const PatchTexts &texts, const Job &job) {
    constexpr double LongestRatio = 20;
    PatchSpec patch;
    if (!texts.size.empty()) {
        const std::string form = "WIDTHxHEIGHT in centimetres, as in 80x60, with neither side 20 times the other";
        const std::vector<double> sides = parseNumbers("--size", texts.size, 'x', 2, form);
        if (std::ranges::min(sides) * LongestRatio <= std::ranges::max(sides) || std::ranges::min(sides) <= 0)
            throw BadInput("--size " + inQuotes(texts.size) + " must be " + form + ".");
        patch.width = sides[0] / 100;
        patch.height = sides[1] / 100;
    }
    if (!texts.texels.empty())
        patch.texels = static_cast<int>(parseWhole("--texels", texts.texels, 1, MostTexels));
    patch.variation = parseWeight("--variation", texts.variation, texts.texture.empty() ? 1 : 0, 1);
    patch.smoothness = parseWeight("--smoothness", texts.smoothness, patch.smoothness, 100);
    patch.printability = parseWeight("--printability", texts.printability, patch.printability, 100);
    placePatch(patch, texts, job);
    return patch;
}

Job patchTrainingJob(Job job, const PatchTexts &texts, DataSet frames, const std::string &heldOut, int batch,
                     int steps) {
    constexpr double LearningRate = 0.1;
    const PatchSpec patch = parsePatch(texts, job);
    requireSeen(patch, job);
    frames.sceneSizes.clear();
    job.spec.attack = {.steps = steps, .seed = job.spec.attack.seed};
    if (frames.count > 1)
        job = universalJob(std::move(job), std::move(frames), heldOut, batch);
    else
        job.spec.task = task::Universal{std::move(frames), 1, batch};
    std::get<task::Universal>(job.spec.task).batch = batch; // A frame that comes twice has two draws.
    job.spec.attack = {.eps = 1,
                       .stepSize = LearningRate,
                       .steps = steps,
                       .randomStart = false,
                       .seed = job.spec.attack.seed,
                       .method = Method::Adam,
                       .isPatch = true};
    job.spec.patch = patch;
    return withPlaneInFrames(std::move(job));
}

Job patchLayingJob(Job job, const PatchTexts &texts) {
    const PatchSpec patch = parsePatch(texts, job);
    requireSeen(patch, job);
    const Array<uint8_t> image = readImage(texts.texture);
    const size_t texels = image.elements().size() / 3;
    std::vector<float> planes(3 * texels);
    for (size_t place = 0; place < planes.size(); ++place)
        planes[place % 3 * texels + place / 3] = static_cast<float>(image.data()[place]) / 255;
    const Shape flat{std::ssize(planes)};
    job.given = {{TextureName, {flat, std::move(planes)}, {3, image.shape()[0], image.shape()[1]}}};
    job.spec = job.spec.layingPatch();
    job.spec.patch = patch;
    job.spec.attack.overlay = std::filesystem::absolute(texts.texture);
    return job;
}

Job withPlaneInFrames(Job job) {
    const JobSpec &spec = job.spec;
    if (!job.spec.patch || job.spec.patch->place != PatchSpec::Place::Plane || !spec.isOnDataSet() ||
        (spec.dataSet()->count == 1 && spec.dataSet()->first == spec.frame))
        return job;
    if (!spec.host.empty())
        throw BadInput(
            "A plane is followed along a drive by this machine's tables; run the command on the server itself.");
    Card withPoses = spec.card; // Only a card that asks for the car's movement is given it.
    withPoses.arguments.push_back({.from = "timestamp"});
    const Scene scene(spec.scene, withPoses);
    const auto toWorld = [&](int frame, const char *origin) {
        const Array<double> matrix = toWorldFrom(origin, scene.outline(frame).frame);
        if (matrix.empty() || &scene.catalogue().sequenceOf(frame) != &scene.catalogue().sequenceOf(spec.frame))
            throw BadInput("A patch on a plane stays where it is in one drive with ego poses, and frame " +
                           std::to_string(frame) + " is not of such a drive with frame " + std::to_string(spec.frame) +
                           "; choose one scene's frames with --frames.");
        return matrixOf(matrix);
    };
    PatchSpec &patch = *job.spec.patch;
    PatchPlane inWorld = moved(planeInEgo(patch, spec.frame), toWorld(spec.frame, "ego"));
    patch.planes.resize(1);
    for (int place = 0; place < spec.dataSet()->count; ++place) {
        inWorld.frame = spec.dataSet()->frameAt(place);
        if (inWorld.frame != spec.frame)
            patch.planes.push_back(moved(inWorld, inverted(toWorld(inWorld.frame, "lidar"))));
    }
    return job;
}

std::optional<std::array<double, 5>> patchPoseUnder(const Frame &frame, size_t view, ImagePoint pixel) {
    constexpr double FarthestMetres = 100;
    if (frame.calibration.empty())
        return {};
    const Ray ray = rayOf(pixel, inverted(lidarToImage(frame.calibration, view)));
    const Matrix4 toEgo = lidarToFrame("ego", frame.calibration);
    const PatchPlane seen = moved({0, ray.origin, ray.direction}, toEgo);
    std::pair<double, Vector3> hit{seen.right[2] < 0 ? -seen.centre[2] / seen.right[2] : HUGE_VAL, {}};
    for (const SceneObject &object : frame.objects)
        hit = std::min(hit, entryInto(object, ray),
                       [](const auto &one, const auto &other) { return one.first < other.first; });
    if (hit.first > FarthestMetres)
        return {};
    const PatchPlane found = moved({0, ray.at(hit.first), hit.second}, toEgo);
    const bool isUpright = std::hypot(found.right[0], found.right[1]) > 0.5;
    const Point3 &ahead = isUpright ? found.right : seen.right;
    return std::array{found.centre[0], found.centre[1], found.centre[2], std::atan2(ahead[1], ahead[0]) / Degree,
                      isUpright ? 0.0 : 90.0};
}

} // namespace blindspot
