#include "graph/formats/saved_model.h"
#include "graph/formats/script_model.h"

namespace blindspot {

/// Takes the place of saved_model.cpp, whose other format needs a JSON library.
std::unique_ptr<SavedModel> openModel(const std::filesystem::path &path) {
    ModelArchive archive(path);
    return readTorchScript(archive);
}

} // namespace blindspot
