#include "stand_in/machine.h"

#include "core/text.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

namespace blindspot::stand_in {
namespace {

constexpr int64_t PageBytes = 2 * MiB;

struct State {
    std::recursive_mutex mutex;
    std::map<const char *, int64_t> blocks;
    AllocatorUse use;
    int64_t limitBytes = INT64_MAX;
    int64_t squeezeBytes = INT64_MAX;
    int index = -1;
    int card = -1;
    int screenings = 0;
    double seconds = 0;
    std::string fault;
};

State &state() {
    static auto *const neverDestroyed = new State;
    return *neverDestroyed;
}

int64_t inPages(int64_t bytes) { return (bytes + PageBytes - 1) / PageBytes * PageBytes; }

int64_t roomOnCard() { return cards().at(static_cast<size_t>(openCard())).totalBytes - othersBytes() - ContextBytes; }

void release(void *block) {
    const std::scoped_lock lock(state().mutex);
    if (const auto freed = state().blocks.extract(static_cast<char *>(block)))
        state().use.allocatedBytes -= freed.mapped();
    ::operator delete(block, std::align_val_t{512});
}

/// As PyTorch's, it keeps what it has reserved until the cache is emptied.
class CachingAllocator final : public c10::Allocator {
public:
    c10::DataPtr allocate(size_t size) override {
        State &now = state();
        const std::scoped_lock lock(now.mutex);
        const c10::Device device(c10::kCUDA, static_cast<c10::DeviceIndex>(now.index));
        const auto bytes = static_cast<int64_t>(size);
        if (bytes == 0)
            return {nullptr, nullptr, &release, device};
        const int64_t needed = inPages(now.use.allocatedBytes + bytes);
        if (needed > std::min({now.limitBytes, now.squeezeBytes, roomOnCard()})) {
            TORCH_CHECK(setting("STAND_IN_OOM_WORDS").empty(), setting("STAND_IN_OOM_WORDS"));
            TORCH_CHECK_WITH(OutOfMemoryError, false, "CUDA out of memory. Tried to allocate ", bytes, " bytes.");
        }
        auto *block = static_cast<char *>(::operator new(size, std::align_val_t{512}));
        std::fill_n(block, size, -1); // Not-a-number, so that reading what nothing wrote shows.
        now.blocks[block] = bytes;
        now.use.allocatedBytes += bytes;
        now.use.reservedBytes = std::max(now.use.reservedBytes, needed);
        now.use.peakReservedBytes = std::max(now.use.peakReservedBytes, now.use.reservedBytes);
        return {block, block, &release, device};
    }

    void copy_data(void *target, const void *source, size_t bytes) const override {
        default_copy_data(target, source, bytes);
    }
};

void requireOnDevice(std::initializer_list<const void *> pointers) {
    const std::scoped_lock lock(state().mutex);
    for (const void *pointer : pointers) {
        const auto *place = static_cast<const char *>(pointer);
        const auto after = state().blocks.upper_bound(place);
        TORCH_CHECK(place == nullptr ||
                        (after != state().blocks.begin() && place < std::prev(after)->first + std::prev(after)->second),
                    "A kernel was given host memory.");
    }
}

template <class Kernel> const char *checkedName(const Kernel &kernel) {
    if constexpr (requires { kernel.words; }) {
        requireOnDevice({kernel.input, kernel.output, kernel.words});
        return requires { kernel.addend; } ? "relu" : "mask";
    } else if constexpr (requires { kernel.points; }) {
        requireOnDevice({kernel.points.image.data, kernel.points.grid.data, kernel.points.weights.data});
        return "sample";
    } else if constexpr (requires { kernel.mask; }) {
        requireOnDevice({kernel.cells.levels, kernel.gradient, kernel.mask, kernel.totals});
        return "screen";
    } else {
        requireOnDevice({kernel.cells.levels, kernel.gradient, kernel.pixels, kernel.bytes});
        return "step";
    }
}

void injectWhatIsDue() {
    const int screening = ++state().screenings;
    int due = 0;
    int64_t mebibytes = 0;
    if (std::istringstream(setting("STAND_IN_SQUEEZE")) >> due >> mebibytes && due == screening)
        state().squeezeBytes = mebibytes * MiB;
    std::string folder;
    if (std::getline(std::istringstream(setting("STAND_IN_FAULTS")) >> due >> std::ws, folder) && due == screening) {
        if (const std::filesystem::directory_iterator token(folder); token != end(token) && remove(token->path()))
            state().fault = "an illegal memory access was encountered";
    }
}

std::vector<int> visibleCards() {
    const auto count = static_cast<int>(cards().size());
    const char *list = std::getenv("CUDA_VISIBLE_DEVICES"); // NOLINT(concurrency-mt-unsafe)
    std::istringstream numbers(list != nullptr ? list : "0,1,2");
    std::vector<int> visible;
    for (int number = 0; numbers >> number && number >= 0 && number < count; numbers.ignore())
        visible.push_back(count - 1 - number);
    return visible;
}

class Module final : public CudaModule {
public:
    std::vector<Gpu> gpus() override {
        std::vector<Gpu> found;
        for (const int card : visibleCards())
            found.push_back(cards()[static_cast<size_t>(card)]);
        if (found.empty())
            throw NoCuda("the stand-in has no GPU");
        return found;
    }

    void open(int index) override {
        state().index = index;
        state().card = visibleCards().at(static_cast<size_t>(index));
        registerOperators(static_cast<c10::DeviceIndex>(index));
    }

    std::string kernelProblem() override {
        return setting("STAND_IN_NO_KERNELS").empty() ? "" : "no kernel image is available";
    }

    void launch(const ThreadKernel &kernel) override {
        requireHealth();
        TORCH_CHECK(kernelProblem().empty(), "CUDA error: ", kernelProblem());
        const auto run = [](const auto &chosen) {
            log(std::string("launch ") + checkedName(chosen));
            // Backwards, since no thread may count on coming after another.
            for (int64_t thread = chosen.threadCount(); thread-- > 0;)
                chosen(thread);
        };
        std::visit(run, kernel);
        if (std::holds_alternative<threads::ScreenGradient>(kernel))
            injectWhatIsDue();
    }

    double secondsOf(const std::function<void()> &work) override {
        const double start = state().seconds;
        work();
        return state().seconds - start;
    }

    std::string stickyError() override { return state().fault; }

    int64_t freeBytes() override {
        requireHealth();
        return roomOnCard() - allocatorUse().reservedBytes;
    }

    AllocatorUse allocatorUse() override {
        const std::scoped_lock lock(state().mutex);
        return state().use;
    }

    void restartPeak() override {
        const std::scoped_lock lock(state().mutex);
        state().use.peakReservedBytes = state().use.reservedBytes;
    }

    void emptyCache() override {
        requireHealth();
        const std::scoped_lock lock(state().mutex);
        state().use.reservedBytes = inPages(state().use.allocatedBytes);
    }

    void limitAllocator(int64_t bytes) override { state().limitBytes = bytes; }
};

} // namespace

const std::vector<Gpu> &cards() {
    static const std::vector<Gpu> all{{"Stand-in A", "aaaaaaaa-0000-0000-0000-000000000000", 8 * GiB},
                                      {"Stand-in B", "bbbbbbbb-0000-0000-0000-000000000000", 16 * GiB},
                                      {"Stand-in C", "cccccccc-0000-0000-0000-000000000000", 24 * GiB}};
    return all;
}

int openCard() { return state().card; }

int64_t othersBytes() { return std::stoll('0' + setting("STAND_IN_OTHERS_MIB")) * MiB; }

int64_t ownBytes() { return ContextBytes + blindspotCudaModule()->allocatorUse().reservedBytes; }

std::string setting(const char *name) {
    const char *value = std::getenv(name); // NOLINT(concurrency-mt-unsafe)
    return value != nullptr ? value : "";
}

void log(const std::string &line) {
    if (const std::string path = setting("STAND_IN_LOG"); !path.empty())
        std::ofstream(path, std::ios::app) << line + '\n';
}

void spend(double seconds) { state().seconds += seconds; }

void requireHealth() { TORCH_CHECK(state().fault.empty(), "CUDA error: ", state().fault); }

c10::Allocator &allocator() {
    static auto *const neverDestroyed = new CachingAllocator;
    return *neverDestroyed;
}

} // namespace blindspot::stand_in

blindspot::CudaModule *blindspotCudaModule() {
    static blindspot::stand_in::Module module;
    return &module;
}
