#include "fuzz.h"

#include "core/text.h"
#include "engine/cpu_allocator.h"
#include "engine/engine.h"
#include "engine/host_memory.h"
#include "graph/formats/archive.h"
#include "graph/model.h"

#include <caffe2/serialize/inline_container.h>

#include <regex>

namespace blindspot::fuzz {

/// The label names one of the test models, and the rest takes the place of its graph. It is loaded and planned.
bool feed(const std::string & /*parser*/, std::string_view input, const std::filesystem::path &folder,
          const std::filesystem::path &scratch) {
    const auto [name, graph] = splitLabel(input);
    if (!std::regex_match(name, std::regex("[a-z0-9-]{1,40}")) || !exists(folder / (name + ".pt2")))
        return false;
    cpu_allocator::install();
    cpu_allocator::trim();
    cpu_allocator::setResidentLimit(residentBytes() + 256 * MiB);
    {
        ModelArchive original(folder / (name + ".pt2"));
        caffe2::serialize::PyTorchStreamWriter copy(scratch / "m.pt2");
        for (const std::string &record : original.records()) {
            const std::string bytes = record == "models/model.json" ? graph : original.text(record);
            if (record.starts_with("models/") || record.starts_with("data/"))
                copy.writeRecord(record, bytes.data(), bytes.size());
        }
    }
    const Frame frame{Card().cameras, {{6, 27, 38, 3}, std::vector<uint8_t>(size_t{6} * 27 * 38 * 3)}};
    try {
        Engine(loadModel(scratch / "m.pt2", {}, frame), {std::vector(6, true)}, {}, [](Phase) {}).makePlan({});
        return true;
    } catch (const std::exception &) { // The worker reports whatever is thrown.
        return false;
    }
}

} // namespace blindspot::fuzz
