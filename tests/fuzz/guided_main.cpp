#include "fuzz.h"

#include <algorithm>

// libFuzzer's entry points. tools/fuzz.sh sets the environment.
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage, concurrency-mt-unsafe)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    blindspot::fuzz::feed(std::getenv("FUZZ_PARSER"), {reinterpret_cast<const char *>(data), size},
                          std::getenv("FUZZ_SEEDS"), std::getenv("FUZZ_SCRATCH"));
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    const std::string changed = blindspot::fuzz::mutated({reinterpret_cast<const char *>(data), size}, seed);
    if (seed % 4 == 0 || changed.size() > room)
        return LLVMFuzzerMutate(data, size, room);
    std::ranges::copy(changed, data);
    return changed.size();
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage, concurrency-mt-unsafe)
