#include "scene/nuscenes_splits.h"

#include "core/text.h"

#include <algorithm>
#include <charconv>

namespace blindspot {
namespace {

/// The numbers of consecutive scenes, with both ends.
struct Span {
    int first;
    int last;
};

// The splits are Motional's (Caesar et al., CVPR 2020), as python-sdk/nuscenes/utils/splits.py of the nuScenes devkit
// lists them.
constexpr auto Train = std::to_array<Span>(
    {{1, 2},     {4, 11},    {19, 34},   {41, 76},    {120, 135},   {138, 139},   {149, 152},  {154, 155}, {157, 168},
     {170, 185}, {187, 188}, {190, 196}, {199, 200},  {202, 204},   {206, 214},   {218, 220},  {222, 222}, {224, 264},
     {283, 306}, {315, 318}, {321, 321}, {323, 324},  {328, 328},   {347, 386},   {388, 403},  {405, 408}, {410, 459},
     {461, 465}, {467, 469}, {471, 472}, {474, 480},  {499, 502},   {504, 515},   {517, 518},  {525, 539}, {541, 546},
     {566, 566}, {568, 568}, {570, 578}, {580, 580},  {582, 600},   {639, 679},   {681, 681},  {683, 689}, {695, 698},
     {700, 701}, {703, 719}, {726, 728}, {730, 731},  {733, 741},   {744, 744},   {746, 747},  {749, 752}, {757, 765},
     {767, 769}, {786, 787}, {789, 792}, {803, 806},  {808, 813},   {815, 817},   {819, 822},  {847, 856}, {858, 858},
     {860, 866}, {868, 873}, {875, 878}, {880, 880},  {882, 903},   {945, 945},   {947, 947},  {949, 949}, {952, 953},
     {955, 961}, {975, 984}, {988, 992}, {994, 1025}, {1044, 1058}, {1074, 1102}, {1104, 1110}});
constexpr auto Val = std::to_array<Span>(
    {{3, 3},     {12, 18},   {35, 36},   {38, 39},   {92, 110},  {221, 221}, {268, 278}, {329, 332},  {344, 346},
     {519, 524}, {552, 565}, {625, 627}, {629, 630}, {632, 638}, {770, 771}, {775, 775}, {777, 778},  {780, 784},
     {794, 800}, {802, 802}, {904, 917}, {919, 931}, {962, 963}, {966, 969}, {971, 972}, {1059, 1073}});
constexpr auto Test = std::to_array<Span>({{77, 91},
                                           {111, 119},
                                           {140, 140},
                                           {142, 148},
                                           {265, 266},
                                           {279, 282},
                                           {307, 314},
                                           {333, 343},
                                           {481, 498},
                                           {547, 551},
                                           {601, 604},
                                           {606, 624},
                                           {827, 831},
                                           {833, 842},
                                           {844, 846},
                                           {932, 933},
                                           {935, 943},
                                           {1026, 1043}});
constexpr auto MiniTrain = std::to_array<Span>(
    {{61, 61}, {553, 553}, {655, 655}, {757, 757}, {796, 796}, {1077, 1077}, {1094, 1094}, {1100, 1100}});
constexpr auto MiniVal = std::to_array<Span>({{103, 103}, {916, 916}});

/// In the order of SplitNames.
constexpr auto Lists = std::to_array<std::span<const Span>>({Train, Val, Test, MiniTrain, MiniVal});

/// 61 for "scene-0061", and 0 for a name of another form.
int numberOf(std::string_view scene) {
    constexpr std::string_view Prefix = "scene-";
    constexpr size_t Digits = 4;
    if (!scene.starts_with(Prefix) || scene.size() != Prefix.size() + Digits)
        return 0;
    int number = 0;
    return std::from_chars(scene.begin() + Prefix.size(), scene.end(), number).ptr == scene.end() ? number : 0;
}

} // namespace

bool isInSplit(std::string_view scene, std::string_view split) {
    const auto list = static_cast<size_t>(std::ranges::find(SplitNames, split) - SplitNames.begin());
    const int number = numberOf(scene);
    const auto holdsIt = [number](const Span &span) { return span.first <= number && number <= span.last; };
    return split == AllSplits || (list < Lists.size() && std::ranges::any_of(Lists.at(list), holdsIt));
}

SplitSize officialSizeOf(std::string_view split) {
    constexpr std::array<SplitSize, Lists.size()> Sizes{{{700, 28130}, {150, 6019}, {150, 6008}, {8, 323}, {2, 81}}};
    const auto list = static_cast<size_t>(std::ranges::find(SplitNames, split) - SplitNames.begin());
    return list < Sizes.size() ? Sizes.at(list) : SplitSize();
}

std::string splitOf(std::string_view scene, bool isMini) {
    for (const std::string_view split : SplitNames) {
        if (split != AllSplits && split.starts_with("mini") == isMini && isInSplit(scene, split))
            return std::string(split);
    }
    return {};
}

bool isInSplit(const Catalogue &catalogue, const Sequence &sequence, std::string_view split) {
    return catalogue.kind == SceneKind::NuScenes ? isInSplit(sequence.name, split)
                                                 : split == AllSplits || split == sequence.split;
}

void assignSplits(Catalogue &catalogue, std::string_view version) {
    const auto isNamed = [name = lowerCase(version)](const char *word) { return name.find(word) != std::string::npos; };
    const auto isOfMini = [](const Sequence &scene) { return !splitOf(scene.name, /*isMini=*/true).empty(); };
    const auto isOfVal = [](const Sequence &scene) { return isInSplit(scene.name, "val"); };
    std::vector<Sequence> &scenes = catalogue.sequences;
    // Copies get other names, and are then known by their scenes.
    const bool isMini = !isNamed("trainval") && (isNamed("mini") || std::ranges::all_of(scenes, isOfMini));
    const bool isTrainval = !isMini && (isNamed("trainval") || std::ranges::any_of(scenes, isOfVal));
    for (Sequence &scene : scenes) {
        if (isMini || isTrainval || isInSplit(scene.name, "test"))
            scene.split = splitOf(scene.name, isMini);
    }
}

std::string defaultSplit(const Catalogue &catalogue) {
    const auto isOfTrainval = [&](const Sequence &scene) {
        return scene.split == "val" || (scene.split == "train" && catalogue.kind == SceneKind::NuScenes);
    };
    return std::ranges::any_of(catalogue.sequences, isOfTrainval) ? "val" : AllSplits;
}

int frameCountOf(const Catalogue &catalogue, std::string_view split) {
    int count = 0;
    for (const Sequence &scene : catalogue.sequences)
        count += isInSplit(catalogue, scene, split) ? scene.frameCount : 0;
    return count;
}

} // namespace blindspot
