#pragma once

#include "protocol/job.h"

#include <array>
#include <string_view>
#include <tuple>

// Each setting of an attack or its loss is declared here, once. Messages and project files store it under its key, and
// the command line, the panel and copied commands offer it as its type calls for.
namespace blindspot {

/// The word is typed and stored, and the label is shown.
struct Choice {
    std::string_view word;
    std::string_view label;
    bool isOffered = true;
};

constexpr auto choicesOf(Method /*unused*/) {
    std::array<Choice, Methods.size()> choices;
    std::ranges::transform(Methods, choices.begin(), [](const MethodInfo &info) {
        return Choice{info.word, info.label, info.searches && &info != &infoOf(Method::Adam)};
    });
    return choices;
}

constexpr auto choicesOf(Norm /*unused*/) { return std::to_array<Choice>({{"linf", "L∞"}, {"l2", "L2"}}); }

constexpr auto choicesOf(Preset /*unused*/) {
    return std::to_array<Choice>({{"standard", "standard"}, {"quick", "quick"}, {"black-box", "black box"}});
}

constexpr auto choicesOf(Corruption /*unused*/) {
    return std::to_array<Choice>({{"none", "none"},
                                  {"camera-crash", "camera crash"},
                                  {"frame-lost", "frame lost"},
                                  {"colour-quantisation", "colour quantisation"},
                                  {"dark", "dark"},
                                  {"bright", "bright"},
                                  {"motion-blur", "motion blur"},
                                  {"fog", "fog"},
                                  {"snow", "snow"}});
}

constexpr auto choicesOf(Severity /*unused*/) {
    return std::to_array<Choice>({{"1", "easy"}, {"2", "moderate"}, {"3", "hard"}});
}

constexpr auto choicesOf(LossKind /*unused*/) {
    return std::to_array<Choice>({{"ce", "cross-entropy"},
                                  {"margin", "margin"},
                                  {"dlr", "DLR"},
                                  {"segpgd", "SegPGD"},
                                  {"cospgd", "CosPGD"},
                                  {"lovasz", "Lovász-softmax"},
                                  {"topk", "hardest cells"},
                                  {"feature", "feature distance"},
                                  {"bce", "binary cross-entropy"},
                                  {"masked-ce", "masked cross-entropy"},
                                  {"js", "Jensen-Shannon"},
                                  {"spherical", "masked spherical"},
                                  {"detection", "lost and invented boxes"},
                                  {"box-class", "boxes' classes"},
                                  {"box-place", "boxes' places"},
                                  {"vanish", "vanishing boxes"},
                                  {"invent", "invented boxes"}});
}

constexpr auto choicesOf(History /*unused*/) {
    return std::to_array<Choice>({{"clean", "clean frames"}, {"attacked", "attacked frames"}});
}

constexpr auto choicesOf(Goal /*unused*/) {
    return std::to_array<Choice>({{"vanish", "make it vanish"}, {"class", "change its class"}, {"move", "move it"}});
}
constexpr auto choicesOf(Reference /*unused*/) {
    return std::to_array<Choice>({{"auto", "labels, if any"}, {"clean", "prediction"}, {"truth", "true labels"}});
}

constexpr auto choicesOf(Push /*unused*/) {
    return std::to_array<Choice>(
        {{"any", "any way"}, {"farther", "farther"}, {"nearer", "nearer"}, {"left", "left"}, {"right", "right"}});
}

template <class Enum> constexpr Choice choiceOf(Enum value) { return choicesOf(value).at(static_cast<size_t>(value)); }

/// How a double, or a list of ints, is typed.
enum class Scale : uint8_t {
    Amount, ///< A change of pixels, in the attack's norm.
    Factor, ///< From 0 to 1.
    Share,  ///< Above 0 and up to 1, or as a percentage.
    Classes,
    Numbers,
    Parts ///< Of BoxParts.
};

/// A bool is a flag, an enumeration a choice, an int a count from 1, an int64_t any whole number, and an optional int
/// one of the model's classes. A list of HeadWeight is typed as in "map,depth=0.5".
template <class Part, class Value> struct Declared {
    Value Part::*member;
    const char *key;
    const char *option; ///< One that begins with "--no-" turns a bool off.
    const char *label;
    const char *help;
    bool (*isUsed)(const JobSpec &) = nullptr; ///< Whether it has any effect, given those before it.
    Scale scale = Scale::Amount;
};

template <class Part, class Value, class... More> Declared(Value Part::*, More...) -> Declared<Part, Value>;

namespace used {

inline bool unlessPatch(const JobSpec &spec) { return !spec.attack.isPatch; }
inline bool byWorstCase(const JobSpec &spec) { return spec.attack.isWorstCase(); }
inline bool unlessWorstCase(const JobSpec &spec) { return !spec.attack.isWorstCase(); }
inline bool byCorruption(const JobSpec &spec) { return spec.attack.corruption != Corruption::None; }
inline bool inSteps(const JobSpec &spec) { return infoOf(spec.attack.method).isIterative; }
inline bool inFixedSteps(const JobSpec &spec) { return inSteps(spec) && infoOf(spec.attack.method).hasStepSize(); }
inline bool forStarting(const JobSpec &spec) { return infoOf(spec.attack.method).startsRandomly; }
inline bool inRandomStarts(const JobSpec &spec) { return forStarting(spec) && spec.attack.randomStart; }
inline bool byMomentum(const JobSpec &spec) { return spec.attack.method == Method::Mifgsm; }
inline bool byHardest(const JobSpec &spec) { return spec.loss.kind == LossKind::Hardest; }

inline bool byValues(const JobSpec &spec) { return spec.leadHead().isValues(); }
inline bool byDetector(const JobSpec &spec) {
    return spec.leadHead().isBoxes3d() || (spec.leadHead().isBoxes() && spec.loss.isOfBoxes());
}
inline bool by3dObjects(const JobSpec &spec) {
    return spec.leadHead().isBoxes3d() && spec.loss.kind != LossKind::Invent;
}
inline bool byBoxPlace(const JobSpec &spec) { return spec.loss.kind == LossKind::BoxPlace; }
inline bool bySeveralHeads(const JobSpec &spec) { return !spec.card.otherHeads.empty(); }
} // namespace used

constexpr auto tableOf(const AttackSettings & /*unused*/) {
    using A = AttackSettings;
    return std::tuple{
        Declared{&A::corruption, "corruption", "--corruption", "Corruption",
                 "One of RoboBEV's, in place of an attack. A sweep takes several, with commas, or all."},
        Declared{&A::severity, "severity", "--severity", "Severity",
                 "Of the corruption. If left out, a sweep takes all three.", used::byCorruption},
        Declared{&A::method, "method", "--attack", "Attack",
                 "FGSM is one step, MI-FGSM has momentum, and APGD chooses its own step sizes. The worst case runs "
                 "all the attacks that suit the model."},
        Declared{&A::preset, "preset", "--preset", "Preset",
                 "Which attacks the worst case runs, and for how long. black-box takes no gradient.",
                 used::byWorstCase},
        Declared{&A::isPatch, "patch", "--patch", "Patch",
                 "The selected pixels may take any colour. Select a region for it."},
        Declared{&A::norm, "norm", "--norm", "Norm",
                 "Eps bounds each colour value, or the length of all selected values' change together.",
                 used::unlessPatch},
        Declared{&A::eps, "eps", "--eps", "Eps",
                 "The largest change. Colour values run from 0 to 1, so 8/255 is eight grey levels.",
                 used::unlessPatch},
        Declared{&A::stepSize, "step_size", "--step-size", "Step size",
                 "The change in one step. If left out, a quarter of eps, or more if the steps are too few for that.",
                 used::inFixedSteps},
        Declared{&A::steps, "steps", "--steps", "Steps", "How many steps to take in each start.", used::inSteps},
        Declared{&A::randomStart, "random_start", "--no-random-start", "Random start",
                 "Without a random start within eps, the attack starts from the clean frame.", used::forStarting},
        Declared{&A::restarts, "restarts", "--restarts", "Restarts",
                 "How many random starts to make. What is fooled is not attacked again.", used::inRandomStarts},
        Declared{&A::seed, "seed", "--seed", "Seed", "The same seed gives the same result."},
        Declared{&A::momentum, "momentum", "--momentum", "Momentum", "How much of MI-FGSM's earlier gradients stays.",
                 used::byMomentum, Scale::Factor},
        Declared{&A::stopsEarly, "early_stop", "--early-stop", "Stop early",
                 "Save time: leave a sample as it is once every cell that counts is fooled.", used::inSteps}};
}

constexpr auto tableOf(const LossSettings & /*unused*/) {
    using L = LossSettings;
    return std::tuple{
        Declared{&L::heads, "heads", "--heads", "Heads",
                 "Which of several heads to attack, with weights, as in map,depth=0.5. The loss's other settings are "
                 "the first's.",
                 used::bySeveralHeads},
        Declared{&L::kind, "kind", "--loss", "Loss",
                 "What the attack raises. With auto: detection for a detector, and otherwise ce or the head's own.",
                 used::unlessWorstCase},
        Declared{&L::hardestShare, "hardest_share", "--hardest", "Hardest cells",
                 "The share of cells, those with the highest cross-entropy, that the loss topk is taken over.",
                 used::byHardest, Scale::Share},
        Declared{&L::target, "target", "--target", "Target class", "Lead the cells to this class: its name or number."},
        Declared{&L::vanishing, "vanish", "--vanish", "Vanishing class", "Attack only the cells of this class."},
        Declared{&L::classes, "classes", "--classes", "Only classes",
                 "Limit a detector's loss to these classes, as in car,truck.", used::byDetector, Scale::Classes},
        Declared{&L::objects, "objects", "--objects", "Only objects",
                 "Limit a 3D detector's loss to the boxes with these numbers, as in 3,7.", used::by3dObjects,
                 Scale::Numbers},
        Declared{&L::boxParts, "box_parts", "--box-parts", "Box parts",
                 "What box-place moves: some of centre, size, angle and velocity. If left out, all.", used::byBoxPlace,
                 Scale::Parts},
        Declared{&L::push, "push", "--push", "Push", "Which way to lead a depth or a trajectory.", used::byValues},
        Declared{
            &L::against, "against", "--against", "Against",
            "Whose classes the loss leads away from: the labels' where a frame has some, or else the prediction's."},
        Declared{&L::passes, "passes", "--passes", "Passes",
                 "For a randomised model: how many passes the loss and its gradient are averaged over."},
        Declared{&L::isStraightThrough, "bpda", "--bpda", "BPDA",
                 "Pass the gradient straight through rounding, thresholds and saturated activations.",
                 used::unlessWorstCase}};
}

template <class Part> void forEachDeclared(const Part &part, const auto &visit) {
    std::apply([&](const auto &...declared) { (visit(declared), ...); }, tableOf(part));
}

} // namespace blindspot
