#include "jobs/options/data_set_jobs.h"

#include "core/attacked_pixels.h"
#include "core/text.h"
#include "jobs/options/camera_order.h"
#include "jobs/options/options.h"
#include "jobs/options/settings.h"
#include "scene/numpy_file.h"

#include <QRegularExpression>

#include <climits>
#include <set>

namespace blindspot {

std::vector<double> parseEpsList(const std::string &subject, const std::string &text, Norm norm) {
    const QString tight = QString::fromStdString(text).replace(QRegularExpression(R"(\s*/\s*)"), "/");
    std::set<double> amounts;
    for (const QString &word : tight.split(QRegularExpression(R"([,;\s]+)"), Qt::SkipEmptyParts))
        amounts.insert(parseEps(subject, word.toStdString(), norm));
    return {amounts.begin(), amounts.end()};
}

void applyShard(const std::string &text, DataSet &frames) {
    constexpr int MostShards = 1000000;
    const size_t slash = text.find('/');
    if (slash == std::string::npos)
        throw BadInput("--shard " + inQuotes(text) + " must be I/N, as in 0/4; I counts from 0.");
    frames.shardCount = static_cast<int>(parseWhole("The N of --shard I/N,", text.substr(slash + 1), 1, MostShards));
    frames.shard =
        static_cast<int>(parseWhole("The I of --shard I/N,", text.substr(0, slash), 0, frames.shardCount - 1));
}

History parseHistory(const std::string &text) {
    for (const History history : {History::Clean, History::Attacked}) {
        if (choiceOf(history).word == lowerCase(text))
            return history;
    }
    throw BadInput("--history " + inQuotes(text) + " must be clean or attacked.");
}

Job sweepJob(Job job, DataSet frames, std::vector<double> epsList) {
    AttackSettings &attack = job.spec.attack;
    if (epsList.empty() || attack.isPatch || !infoOf(attack.method).searches)
        epsList = {attack.eps};
    if (std::ssize(epsList) > INT_MAX / frames.count)
        throw BadInput("The frames times the values of eps are more steps than can be counted.");
    if (!job.spec.loss.objects.empty())
        throw BadInput(
            "Objects are numbered anew in each frame, so a sweep cannot choose them; choose classes instead.");
    if (!job.frame.earlierFrames)
        frames.sceneSizes.clear();
    attack = sweptTo(attack, epsList.back());
    task::Sweep sweep{std::move(frames), std::move(epsList)};
    if (attack.isCorruption())
        sweep.corruptions = {{attack.corruption, attack.severity}};
    job.spec.task = std::move(sweep);
    return job;
}

Job withHistory(Job sweep, History history, int attackedFrames) {
    auto &task = std::get<task::Sweep>(sweep.spec.task);
    task.history = attackedFrames > 0 ? History::Attacked : history;
    task.attackedFrames = attackedFrames;
    if (task.history == History::Clean)
        return sweep;
    if (!sweep.spec.card.hasHistory())
        throw BadInput("The model's card gives it no history, so no frame could remember an attack.");
    if (!sweep.frame.earlierFrames)
        throw BadInput("The scene does not say how its frames follow one another, so none could remember an attack; "
                       "give a nuScenes data root.");
    if (attackedFrames > 0 && task.frames.stride > 1)
        throw BadInput("To see how long the damage lasts, take every frame, with no stride.");
    if (attackedFrames >= std::ranges::max(task.frames.sceneSizes))
        throw BadInput("The attack is to stop after " + counted(static_cast<size_t>(attackedFrames), "frame") +
                       ", but no scene has more than " + std::to_string(std::ranges::max(task.frames.sceneSizes)) +
                       " among those chosen.");
    return sweep;
}

Job universalJob(Job job, DataSet frames, const std::string &heldOut, int batch) {
    frames.sceneSizes.clear();
    const AttackSettings &attack = job.spec.attack;
    if (attack.isCorruption() || attack.isWorstCase())
        throw BadInput("A universal perturbation is trained by PGD or MI-FGSM, and is no corruption or worst case.");
    if (const MethodInfo &method = infoOf(attack.method); method.isAdaptive)
        throw BadInput(std::string(method.label) +
                       " compares losses between steps, which here see different frames; take PGD or MI-FGSM.");
    if (attack.isPatch || (attack.norm == Norm::Linf && attack.eps > 127.0 / 255))
        throw BadInput(
            "A universal perturbation is added to each frame, so it is no patch, and eps is at most 127/255.");
    if (attack.restarts > 1 || attack.stopsEarly)
        throw BadInput("A universal perturbation is trained once and to the end, with no restarts or early stop.");
    if (frames.count < 2)
        throw BadInput("A universal perturbation needs two frames or more: some to train on, and some to score.");
    const bool isShare = heldOut.find_first_of("%.") != std::string::npos;
    const int heldOutCount =
        isShare ? std::clamp(static_cast<int>(std::lround(parseShare("Held out", heldOut) * frames.count)), 1,
                             frames.count - 1)
                : static_cast<int>(parseWhole("Held out", heldOut, 1, frames.count - 1));
    if (attack.steps > INT_MAX - heldOutCount)
        throw BadInput("There are more steps than can be counted.");
    batch = std::min(batch, frames.count - heldOutCount);
    job.spec.task = task::Universal{std::move(frames), heldOutCount, batch};
    return job;
}

Job meanGradientJob(Job job, DataSet frames, bool isOfWeights, const std::string &vectorPath) {
    if (job.spec.precision != Precision::Float32 && (isOfWeights || !vectorPath.empty()))
        throw BadInput("The weights' gradient and Hessian-vector products are taken in float32 only.");
    if (!vectorPath.empty()) {
        job.given = readFloatArrays(vectorPath, "vector", PixelsName);
        // Drop the products, so that an exported gradient can be given as the vector.
        std::erase_if(job.given, [](const NamedArray &array) { return array.name.starts_with(ProductPrefix); });
        if (job.given.empty())
            throw BadInput("The vector " + inQuotes(vectorPath) + " holds no array.");
        if (!isOfWeights)
            job.given.front() = inCameraOrder(job.given.front(), vectorPath, job.frame.cameras);
    }
    frames.sceneSizes.clear();
    job.spec.attack = {.seed = job.spec.attack.seed};
    job.spec.task = task::MeanGradient{std::move(frames), isOfWeights,
                                       vectorPath.empty() ? "" : std::filesystem::absolute(vectorPath).string()};
    return job;
}

Job overlayJob(Job job, const std::string &path) {
    job.given = readFloatArrays(path, "overlay", "overlay");
    const Shape all = job.frame.planarShape();
    const Shape one(all.begin() + 1, all.end());
    const std::string subject = "The overlay " + inQuotes(path);
    if (job.given.size() != 1)
        throw BadInput(subject + " holds " + std::to_string(job.given.size()) + " arrays; give a delta.npy.");
    NamedArray &overlay = job.given.front();
    overlay = inCameraOrder(overlay, path, job.frame.cameras);
    if (overlay.shape != all && overlay.shape != one && overlay.shape != Shape{1, one[0], one[1], one[2]})
        throw BadInput(subject + " is " + formatShape(overlay.shape) + ", but the frame needs " + formatShape(all) +
                       ", or " + formatShape(one) + " for every view.");
    const double largest = largestMagnitude(overlay.values);
    if (largest > 1)
        throw BadInput(subject + " has values beyond 1, the whole range of a pixel; divide it by 255.");
    // An exported perturbation stops a bit short of its eps, which must not cost it a level when it is rounded.
    const double levels = std::round(largest * 255) / 255;
    job.spec.attack = {.eps = levels >= largest && levels - largest < 1e-7 ? levels : largest,
                       .stepSize = 0,
                       .steps = 1,
                       .randomStart = false,
                       .seed = job.spec.attack.seed,
                       .method = Method::Overlay,
                       .overlay = std::filesystem::absolute(path)};
    return job;
}

} // namespace blindspot
