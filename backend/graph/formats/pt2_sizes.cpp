#include "graph/formats/pt2_sizes.h"

#include "core/text.h"
#include "graph/unsupported.h"

#include <torch/csrc/api/include/torch/jit.h>
#include <torch/csrc/jit/api/compilation_unit.h>

#include <regex>

namespace blindspot::pt2 {
namespace {

constexpr const char *Mend = "; have its card resize, crop or pad the images, or export it again";

/// What the size must be instead, or nothing if it will do.
std::string breachOf(const Size &rule, int64_t size, std::map<std::string, int64_t> &symbols) {
    if (rule.symbol.empty())
        return size == rule.offset ? "" : std::to_string(rule.offset);
    const auto sizeAt = [&](int64_t symbol) { return std::to_string(rule.factor * symbol + rule.offset); };
    if ((size - rule.offset) % rule.factor != 0)
        return "a multiple of " + std::to_string(rule.factor) + (rule.offset != 0 ? " plus " + sizeAt(0) : "");
    const int64_t symbol = (size - rule.offset) / rule.factor;
    if (symbol < rule.least || symbol > rule.most)
        return symbol < rule.least ? "at least " + sizeAt(rule.least) : "at most " + sizeAt(rule.most);
    const int64_t earlier = symbols.emplace(rule.symbol, symbol).first->second;
    return earlier == symbol ? "" : sizeAt(earlier) + ", to match another axis";
}

/// The guard with a number for each L['images'].size()[2]. Nothing if it speaks of anything else.
std::optional<std::string> withNumbers(std::string guard, const std::map<std::string, Shape> &sizes) {
    static const std::regex mention(R"(L((?:\[[^\]]+\])+)\.size\(\)\[(\d{1,2})\])");
    static const std::regex word(R"(\w+)");
    for (std::smatch match; std::regex_search(guard, match, mention);) {
        // An input is named after its path, as "metas_0" for L['metas'][0].
        std::vector<std::string> path;
        for (std::sregex_iterator key(match[1].first, match[1].second, word); key != std::sregex_iterator(); ++key)
            path.push_back(lowerCase(key->str()));
        const auto input = sizes.find(joined(path, "_"));
        const size_t axis = std::stoul(match.str(2));
        if (input == sizes.end() || axis >= input->second.size())
            return {};
        guard = match.prefix().str() + std::to_string(input->second[axis]) + match.suffix().str();
    }
    static const std::regex known(R"(\b(and|or|not|min|max|abs|math\.floor|math\.ceil)\b|[-+*/%<>=!(),.\d ])");
    if (!std::regex_replace(guard, known, "").empty())
        return {};
    return std::regex_replace(guard, std::regex("math"), "torch");
}

/// On whole numbers, TorchScript is Python.
bool holds(const std::string &expression) {
    try {
        return torch::jit::compile("def guard():\n    return " + expression + "\n")->run_method("guard").toBool();
    } catch (const std::exception &) {
        return true; // The calls themselves will fail if the sizes are wrong.
    }
}

} // namespace

void checkSizes(const Program &program, const Stack &arguments) {
    constexpr size_t LongestGuard = 4000;
    std::map<std::string, int64_t> symbols;
    std::map<std::string, Shape> sizesByName;
    for (size_t index = 0; index < program.inputs.size(); ++index) {
        const Input &input = program.inputs[index];
        if (input.isNumber)
            continue;
        const Shape sizes = sizesByName[input.name] = arguments.at(index).toTensor().sizes().vec();
        for (size_t axis = 0; axis < input.sizes.size(); ++axis) {
            if (const std::string breach = breachOf(input.sizes[axis], sizes.at(axis), symbols); !breach.empty())
                throw UnsupportedModel("is given " + formatShape(sizes) + " for " + inQuotes(input.name) +
                                       ", whose axis " + std::to_string(axis) + " must be " + breach + Mend);
        }
    }
    for (const std::string &guard : program.guards) {
        const auto expression = guard.size() <= LongestGuard ? withNumbers(guard, sizesByName) : std::nullopt;
        if (expression && !holds(*expression))
            throw UnsupportedModel("was exported for sizes where " + guard + ", and " + *expression + " is false" +
                                   Mend);
    }
}

} // namespace blindspot::pt2
