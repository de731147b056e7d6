#include "scene/box_masks.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/name_words.h"

#include <opencv2/imgproc.hpp>

namespace blindspot {
namespace {

constexpr auto VehicleKinds =
    std::to_array<std::string_view>({"car", "truck", "bus", "trailer", "construction", "motorcycle", "bicycle"});
constexpr auto OtherKinds = std::to_array<std::string_view>({"vehicle", "pedestrian", "barrier", "trafficcone"});

/// The word that nuScenes' categories have for a card's class. Empty if they have none.
std::string categoryWord(const std::string &className) {
    const Words words = splitWords(className);
    const std::string name = words == Words{"construction", "vehicle"} ? words.front() : joined(words, "");
    for (const std::string &word : {name, name.substr(0, name.size() - (name.ends_with('s') ? 1 : 0))}) {
        if (isAmong(word, VehicleKinds) || isAmong(word, OtherKinds))
            return word;
    }
    return {};
}

bool hasWord(const SceneObject &object, std::string_view word) {
    return ('.' + object.category + '.').find('.' + std::string(word) + '.') != std::string::npos;
}

bool isUsualVehicle(const SceneObject &object) {
    return std::ranges::any_of(VehicleKinds, [&](std::string_view kind) { return hasWord(object, kind); });
}

/// Lyft's categories are single words.
bool isOfKind(const SceneObject &object, const std::string &word) {
    return hasWord(object, word) ||
           (word == "vehicle" && (isUsualVehicle(object) || object.category.ends_with("_vehicle")));
}

class MaskPainter {
public:
    MaskPainter(const Frame &frame, const OutputCard &head)
        : frame_(frame), truth_(head.truth), grid_(head.grid.value_or(GridCard())),
          minVisibility_(head.minVisibility.value_or(truth_ == "cvt" || truth_ == "simple-bev" ? 2 : 1)) {
        constexpr double MostCells = 4096;
        for (size_t place = 0; place < 2; ++place) {
            const char letter = grid_.axes.at(place);
            axes_.at(place) = {static_cast<size_t>(letter - 'x'), grid_.reversed.find(letter) != std::string::npos};
            const double cells =
                std::round(grid_.span(axes_.at(place).index) / (head.metresPerCell > 0 ? head.metresPerCell : 0.5));
            if (cells < 1 || cells > MostCells)
                throw BadInput(
                    R"(The card's grid must have 1 to 4096 cells a side to draw the true masks on; mend its "metres_per_cell".)");
            cells_.at(place) = static_cast<int>(cells);
        }
        for (const Array<double> &matrix : frame.calibration.stepsTo(grid_.frame))
            toGrid_ = cv::Matx44d(matrix.data()) * toGrid_;
    }

    cv::Mat paint(const std::string &word) {
        cv::Mat mask(cells_[0], cells_[1], CV_8UC1, cv::Scalar(word.empty() ? IgnoredLabel : 0));
        cv::Mat isHidden = cv::Mat::zeros(mask.size(), CV_8UC1);
        for (const SceneObject &object : frame_.objects) {
            if (word.empty() || !isOfKind(object, word))
                continue;
            const std::vector<std::vector<cv::Point>> outline{outlineOf(object)};
            if (truth_ != "cvt" || word != "vehicle" || isUsualVehicle(object))
                cv::fillPoly(mask, outline, 1);
            const bool hides = object.visibility > 0 && object.visibility < minVisibility_;
            if (hides || truth_ != "simple-bev")
                cv::fillPoly(isHidden, outline, hides ? 1 : 0);
            lacksVisibility = lacksVisibility || (minVisibility_ > 1 && object.visibility == 0);
        }
        return mask.setTo(IgnoredLabel, isHidden);
    }

    bool lacksVisibility = false;

private:
    std::vector<cv::Point> outlineOf(const SceneObject &object) const {
        const bool isSimpleBev = truth_ == "simple-bev";
        std::vector<cv::Point> points;
        for (const size_t corner : {0U, 1U, 3U, 2U}) {
            const double *own = &object.corners.at(3 * (corner + (isSimpleBev ? 4 : 0)));
            const cv::Vec4d place = toGrid_ * cv::Vec4d(own[0], own[1], own[2], 1);
            const auto cellAlong = [&](size_t axis) {
                const double at =
                    grid_.shareAlong(axes_.at(axis), place[static_cast<int>(axes_.at(axis).index)]) * cells_.at(axis);
                return static_cast<int>(
                    std::fmin(std::fmax(isSimpleBev ? at - 0.5 : std::nearbyint(at), -30000), 30000));
            };
            points.emplace_back(cellAlong(1), cellAlong(0));
        }
        return points;
    }

    const Frame &frame_;
    std::string truth_;
    GridCard grid_;
    int minVisibility_;
    std::array<GridAxis, 2> axes_;
    std::array<int, 2> cells_{};
    cv::Matx44d toGrid_ = cv::Matx44d::eye();
};

} // namespace

std::vector<BoxMasks> drawBoxMasks(const Frame &frame, const Card &card) {
    std::vector<BoxMasks> all;
    for (const OutputCard &head : card.heads()) {
        Words words;
        std::ranges::transform(head.classes, std::back_inserter(words), categoryWord);
        const bool hasBoxes = !std::ranges::all_of(words, &std::string::empty);
        if (!head.truth.empty() && !hasBoxes)
            throw BadInput(R"(The card's "truth" is drawn from boxes, but none of its classes is one of )" +
                           joined({OtherKinds.begin(), OtherKinds.end()}) + ", " +
                           joined({VehicleKinds.begin(), VehicleKinds.end()}) + ".");
        if (!hasBoxes || !head.isReadByShape() || !head.grid || head.grid->axes.size() != 2 ||
            (!head.isMasks() && words.size() > 1))
            continue;
        MaskPainter painter(frame, head);
        std::vector<uint8_t> cells;
        cv::Mat mask;
        for (const std::string &word : words) {
            mask = painter.paint(word);
            cells.insert(cells.end(), mask.datastart, mask.dataend);
        }
        all.push_back(
            {head.name, {{std::ssize(words), mask.rows, mask.cols}, std::move(cells)}, painter.lacksVisibility});
    }
    return all;
}

} // namespace blindspot
