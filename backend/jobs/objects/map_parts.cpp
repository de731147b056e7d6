#include "jobs/objects/map_parts.h"

#include <QMap>
#include <QRegularExpression>
#include <QStringList>
#include <algorithm>
#include <ranges>

namespace blindspot {
namespace {

/// Grows parts from cell to cell. A volume's column has every class that one of its voxels has.
class PartFinder {
public:
    explicit PartFinder(const Prediction &prediction)
        : classes_(prediction.classes.elements()), sizes_(pictureSizes(prediction)),
          heights_(std::ssize(classes_) / elementCount(sizes_)), isTaken_(classes_.size()),
          lastTried_(static_cast<size_t>(elementCount(sizes_)), -1) {}

    bool isTaken(size_t voxel) const { return isTaken_[voxel] != 0; }

    std::vector<int64_t> partFrom(size_t voxel) {
        const int32_t label = classes_[voxel];
        std::vector<int64_t> cells;
        take(static_cast<int64_t>(voxel) / heights_, label, cells);
        for (size_t next = 0; next < cells.size(); ++next) {
            const int64_t cell = cells[next];
            const int64_t column = cell % sizes_[2];
            const int64_t row = cell / sizes_[2] % sizes_[1];
            for (int64_t down = row > 0 ? -1 : 0; down <= (row + 1 < sizes_[1] ? 1 : 0); ++down) {
                for (int64_t right = column > 0 ? -1 : 0; right <= (column + 1 < sizes_[2] ? 1 : 0); ++right)
                    take(cell + down * sizes_[2] + right, label, cells);
            }
        }
        std::ranges::sort(cells);
        return cells;
    }

private:
    void take(int64_t cell, int32_t label, std::vector<int64_t> &cells) {
        if (std::exchange(lastTried_[static_cast<size_t>(cell)], label) == label)
            return;
        bool isNew = false;
        for (auto voxel = static_cast<size_t>(cell * heights_); std::cmp_less(voxel, (cell + 1) * heights_); ++voxel) {
            if (classes_[voxel] == label && std::exchange(isTaken_[voxel], 1) == 0)
                isNew = true;
        }
        if (isNew)
            cells.push_back(cell);
    }

    std::span<const int32_t> classes_;
    Shape sizes_;
    int64_t heights_;
    std::vector<uint8_t> isTaken_;
    std::vector<int32_t> lastTried_; ///< By cell: a class of which nothing is left to take there.
};

/// In lower case, with one spelling for what data sets and models call differently.
QString usualWord(const std::string &word) {
    static const QRegularExpression notLetters("[^a-z]");
    static const QMap<QString, QString> usual{{"person", "pedestrian"}, {"motorbike", "motorcycle"},
                                              {"bike", "bicycle"},      {"constructionvehicle", "construction"},
                                              {"cone", "trafficcone"},  {"vehicles", "vehicle"}};
    const QString letters = QString::fromStdString(word).toLower().remove(notLetters);
    return usual.value(letters, letters);
}

} // namespace

std::vector<ObjectKey> connectedParts(const Prediction &prediction, int background) {
    constexpr size_t FewestCells = 4;
    constexpr size_t MostParts = 300;
    PartFinder finder(prediction);
    std::vector<std::pair<size_t, ObjectKey>> parts;
    const std::span<const int32_t> classes = prediction.classes.elements();
    for (size_t voxel = 0; voxel < classes.size(); ++voxel) {
        if (classes[voxel] < 0 || classes[voxel] == background || finder.isTaken(voxel))
            continue;
        if (const std::vector<int64_t> cells = finder.partFrom(voxel); cells.size() >= FewestCells)
            parts.emplace_back(cells.size(), ObjectKey{.label = classes[voxel], .maps = pictureSizes(prediction)})
                .second.setCells(cells);
    }
    std::ranges::stable_sort(parts, std::greater(), [](const auto &part) { return part.first; });
    std::vector<ObjectKey> keys;
    for (auto &[count, key] : parts | std::views::take(MostParts))
        keys.push_back(std::move(key));
    return keys;
}

std::optional<int> classOfCategory(const std::string &category, const OutputCard &head) {
    QStringList classes;
    for (const std::string &name : head.classes)
        classes += usualWord(name);
    const QStringList words = QString::fromStdString(category).split('.');
    // The second word is the class in nuScenes' "human.pedestrian.construction_worker", and the first is its family.
    for (const qsizetype place : {1, 0}) {
        const qsizetype found = place < words.size() ? classes.indexOf(usualWord(words[place].toStdString())) : -1;
        if (found >= 0 && !classes[found].isEmpty())
            return static_cast<int>(found);
    }
    return {};
}

} // namespace blindspot
