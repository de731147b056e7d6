#include "core/text.h"
#include "engine/arena.h"
#include "engine/host_memory.h"
#include "support.h"

#include <QRandomGenerator>
#include <QTemporaryDir>

#include <algorithm>
#include <cstring>

namespace blindspot {
namespace {

bool always(size_t /*growth*/) { return true; }

} // namespace

class MemoryTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void blocksKeepTheirContentsWhilePagesMove() {
        Arena arena(GiB);
        QRandomGenerator random(1);
        std::vector<std::span<uint8_t>> blocks;
        for (int round = 0; round < 600; ++round) {
            const size_t bytes = random.bounded(1, round % 3 == 0 ? 9000000 : 200000);
            blocks.emplace_back(static_cast<uint8_t *>(arena.allocate(bytes, always)), bytes);
            std::ranges::fill(blocks.back(), static_cast<uint8_t>(bytes | 1U));
            while (std::ssize(blocks) > (round == 599 ? 0 : 20)) {
                const auto freed = blocks.begin() + random.bounded(static_cast<int>(blocks.size()));
                QCOMPARE(std::ranges::count(*freed, static_cast<uint8_t>(freed->size() | 1U)), std::ssize(*freed));
                arena.free(freed->data());
                blocks.erase(freed);
            }
        }
        QCOMPARE(arena.usedBytes(), 0U);
        QVERIFY2(arena.allocate(arena.capacity(), always) != nullptr, "the gaps were not joined again");
    }

    static void freedPagesServeABlockThatFitsNoGap() {
        Arena arena(GiB);
        const auto take = [&](size_t bytes) { return std::memset(arena.allocate(bytes, always), 1, bytes); };
        void *first = take(64 * MiB);
        take(2 * MiB);
        void *second = take(64 * MiB);
        take(2 * MiB);
        arena.free(first);
        arena.free(second);
        const int64_t before = residentBytes();
        void *large = take(128 * MiB);
        QVERIFY(residentBytes() < before + 8 * MiB);
        arena.free(large);
        arena.trim();
        QCOMPARE(arena.residentBytes(), size_t{4 * MiB});
        QVERIFY(residentBytes() < before - 120 * MiB);
    }

    static void growthCanBeRefused() {
        Arena arena(64 * MiB);
        const auto never = [](size_t) { return false; };
        QVERIFY(arena.allocate(8 * MiB, never) == nullptr);
        arena.free(arena.allocate(8 * MiB, always));
        QVERIFY(arena.allocate(8 * MiB, never) != nullptr);
        QVERIFY(arena.allocate(60 * MiB, always) == nullptr);
    }

    static void availableMemoryRespectsControlGroups() {
        const QTemporaryDir folder;
        const std::filesystem::path root = folder.path().toStdString();
        writeFile(root / "proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
        QCOMPARE(availableHostBytes(root), 8000 * KiB);

        writeFile(root / "proc/self/cgroup", "0::/job/step\n");
        writeFile(root / "sys/fs/cgroup/job/step/memory.max", "max\n");
        writeFile(root / "sys/fs/cgroup/job/memory.max", "5000\n");
        writeFile(root / "sys/fs/cgroup/job/memory.current", "3000\n");
        writeFile(root / "sys/fs/cgroup/job/memory.stat", "anon 2000\ninactive_file 1000\n");
        QCOMPARE(availableHostBytes(root), 3000);

        writeFile(root / "proc/self/cgroup", "3:cpu:/other\n4:memory:/not/mounted/here\n");
        writeFile(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n");
        writeFile(root / "sys/fs/cgroup/memory/memory.usage_in_bytes", "200\n");
        QCOMPARE(availableHostBytes(root), 500);
    }
};

const bool HasMemoryTest = addSuite<MemoryTest>("engine/memory");

} // namespace blindspot

#include "test_memory.moc"
