#include "scene/card_file.h"

#include "core/card_text.h"
#include "core/errors.h"
#include "core/model_name.h"
#include "core/text.h"
#include "scene/limits.h"
#include "scene/zip_file.h"

namespace blindspot {
namespace {

namespace fs = std::filesystem;

constexpr size_t MostCardBytes = 16 * MiB;

bool hasCardBeside(const fs::path &model) {
    std::error_code error;
    return cardPathOf(model) != model && fs::exists(cardPathOf(model), error);
}

std::optional<std::string> embeddedText(const fs::path &model) {
    std::optional<ZipFile> archive;
    try {
        archive.emplace(model, "model file");
    } catch (const BadInput &) {
        return {}; // The worker says what the file is instead.
    }
    for (const std::string &name : archive->names()) {
        if (name.substr(name.find('/') + 1) == "extra/blindspot.json")
            return archive->read(name, MostCardBytes);
    }
    return {};
}

} // namespace

fs::path cardPathOf(const fs::path &model) {
    const fs::path own = modelFileOf(model).replace_extension('.' + liveFunctionOf(model) + ".json");
    std::error_code error;
    return isLiveModel(model) && fs::exists(own, error) ? own : modelFileOf(model).replace_extension(".json");
}

std::optional<std::string> readCardText(const fs::path &model) {
    if (!hasCardBeside(model))
        return embeddedText(model);
    return readWithin(cardPathOf(model), "model card", MostCardBytes);
}

Card loadCard(const fs::path &model) {
    const std::optional<std::string> text = readCardText(model);
    try {
        return text ? parseCard(*text) : Card();
    } catch (const BadInput &problem) {
        const std::string place =
            hasCardBeside(model) ? inQuotes(cardPathOf(model).string()) : "inside " + inQuotes(model.string());
        throw BadInput("The model card " + place + " " + problem.what() + ".");
    }
}

} // namespace blindspot
