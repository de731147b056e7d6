#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace blindspot {

/// WorstCase runs several attacks, each as one step. The two after it change the pixels, and search for nothing.
/// Adam trains a patch's texture.
enum class Method : uint8_t { Pgd, Fgsm, Mifgsm, Apgd, WorstCase, Overlay, Corruption, Adam };

/// No preset of WorstCase has more attacks than this.
constexpr int MostStages = 11;

/// What the options, the memory plan and the reports must know of an attack. Its code is in attack/methods.
struct MethodInfo {
    std::string_view word; ///< Typed and stored.
    std::string_view label;
    bool searches = true;
    bool isIterative = true;
    bool startsRandomly = false; ///< Unless the user turns that off.
    /// It chooses its step sizes from the losses so far and the steps that are left, so all must be on one frame.
    bool isAdaptive = false;
    int stateImages = 0;    ///< How many tensors of the parameters' size it remembers between steps.
    bool needsCopy = false; ///< Whether a step makes one more, for a moment.

    bool hasStepSize() const { return searches && !isAdaptive; }
};

constexpr auto Methods = std::to_array<MethodInfo>({
    {.word = "pgd", .label = "PGD", .startsRandomly = true},
    {.word = "fgsm", .label = "FGSM", .isIterative = false},
    {.word = "mifgsm", .label = "MI-FGSM", .stateImages = 1},
    {.word = "apgd", .label = "APGD", .startsRandomly = true, .isAdaptive = true, .stateImages = 3, .needsCopy = true},
    {.word = "worst-case",
     .label = "Worst case",
     .isIterative = false,
     .isAdaptive = true,
     .stateImages = 4,
     .needsCopy = true},
    {.word = "overlay", .label = "Overlay", .searches = false, .isIterative = false},
    {.word = "corruption", .label = "Corruption", .searches = false, .isIterative = false},
    {.word = "adam", .label = "Adam"},
});

constexpr const MethodInfo &infoOf(Method method) { return Methods.at(static_cast<size_t>(method)); }

} // namespace blindspot
