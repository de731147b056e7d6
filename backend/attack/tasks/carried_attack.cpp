#include "attack/tasks/carried_attack.h"

namespace blindspot {
namespace {

/// Scores these pixels of the selected views, and makes them the drive's next frame.
Score passOn(const JobContext &one, Objective &objective, const Tensors &pixels, SceneHistory &drive) {
    Outputs outputs;
    Score score = objective.predict(pixels, 0, &outputs);
    Tensors byView(one.job.frame.cameras.size());
    for (size_t view = 0; view < pixels.size() && one.job.spec.card.input.frames > 1; ++view)
        byView[objective.views()[view].index] = pixels[view].to(at::kCPU, /*non_blocking=*/false, /*copy=*/true);
    drive.pass(one.job.spec.frame, one.job.frame, std::move(byView), statesIn(outputs));
    return score;
}

} // namespace

CarriedAttack::CarriedAttack(const task::Sweep &task, const JobContext &context, FrameLoop &frames)
    : task_(task), context_(context), frames_(frames) {}

FrameScore CarriedAttack::score(int step, std::optional<AttackScores> &scores) {
    const auto perFrame = static_cast<int>(task_.epsList.size());
    const int sceneStart = task_.frames.pieceAt(step / perFrame).first * perFrame;
    if (nextStep_ != step || step == sceneStart) {
        drives_.clear();
        for (int earlier = sceneStart; earlier < step; ++earlier) {
            std::optional<AttackScores> again;
            take(earlier, again);
        }
    }
    nextStep_ = step + 1;
    return take(step, scores);
}

FrameScore CarriedAttack::takeClean(int frame, const AttackSettings &attack) {
    if (cleanFrame_.frame != frame) {
        cleanFrame_ = frames_.visit(frame, attack, 2, [&](const JobContext &one, Objective &objective) {
            if (drives_.empty()) // Up to the first frame that is attacked, all drives are the clean one.
                drives_.assign(task_.epsList.size(), {frames_.history, frames_.history});
            cleanScore_ = objective.predict(objective.cleanPixels(), 0, &cleanOutputs_);
            frames_.history.pass(frame, one.job.frame, {}, statesIn(cleanOutputs_));
        });
    }
    FrameScore score = cleanFrame_;
    score.eps = attack.eps;
    return score;
}

FrameScore CarriedAttack::take(int step, std::optional<AttackScores> &scores) {
    const std::div_t at = std::div(step, static_cast<int>(task_.epsList.size()));
    const AttackSettings attack = context_.job.spec.atPoint(static_cast<size_t>(at.rem)).attack;
    const int frame = task_.frames.frameAt(at.quot);
    const int inScene = at.quot - task_.frames.pieceAt(at.quot).first;
    const int sinceAttack = task_.attackedFrames > 0 ? std::max(inScene + 1 - task_.attackedFrames, 0) : 0;
    if (FrameScore clean = takeClean(frame, attack); !clean.problem.empty())
        return clean;

    Drives &drives = drives_.at(static_cast<size_t>(at.rem));
    AttackScores found;
    Tensors noise;
    std::optional<PerturbationSize> noiseSize;
    const auto attackFrame = [&](const JobContext &one, Objective &objective) {
        objective.takeClean(cleanOutputs_);
        if (sinceAttack > 0) {
            found.attacked = passOn(one, objective, objective.cleanPixels(), drives.attacked);
            return;
        }
        found = runAttack(one, objective,
                          {[&](const Tensors &pixels) { passOn(one, objective, pixels, drives.attacked); },
                           [&](Tensors pixels, const PerturbationSize &size) {
                               noise = std::move(pixels);
                               noiseSize = size;
                           }});
    };
    const auto scoreNoise = [&](const JobContext &one, Objective &objective) {
        objective.takeClean(cleanOutputs_);
        found.noise = passOn(one, objective, noiseSize ? noise : objective.cleanPixels(), drives.noisy);
        if (noiseSize)
            found.noise.setSize(*noiseSize);
    };
    FrameScore score = frames_.visit(frame, attack, attackCopies(attack) + 1, attackFrame, &drives.attacked);
    if (score.problem.empty())
        score = frames_.visit(frame, attack, 2, scoreNoise, &drives.noisy);
    found.clean = cleanScore_;
    score.sinceAttack = sinceAttack;
    if (score.problem.empty())
        scores = std::move(found);
    return score;
}

} // namespace blindspot
