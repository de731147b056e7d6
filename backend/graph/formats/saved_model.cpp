#include "graph/formats/saved_model.h"

#include "graph/formats/pt2_model.h"
#include "graph/formats/pt2_reader.h"
#include "graph/formats/script_model.h"
#include "graph/torchvision/operators.h"

namespace blindspot {

std::unique_ptr<SavedModel> openModel(const std::filesystem::path &path) {
    registerTorchvisionOperators();
    ModelArchive archive(path);
    return archive.isTorchScript() ? readTorchScript(archive) : runnable(readPt2(archive));
}

} // namespace blindspot
