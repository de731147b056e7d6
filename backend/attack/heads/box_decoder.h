#pragma once

#include "attack/heads/head.h"
#include "core/box2d.h"
#include "core/input_geometry.h"

namespace blindspot {

/// From a 2D detector's outputs to boxes in the source images, as the code that its card names does it.
///
///     BoxDecoder decoder(setup);
///     decoder.learnFrom(cleanOutputs);
///     const BoxDecoder::View view = decoder.view(outputs, 0);
///     const std::vector<Box2d> candidates = decoder.candidates(view);
///     decoder.scored(candidates, 0);    // for AP
///     decoder.shown(view, candidates);  // to draw
class BoxDecoder {
public:
    /// One image's numbers at every anchor.
    struct View {
        size_t index = 0;
        at::Tensor logOdds;  ///< [classes, anchors], on the model's device.
        Array<double> areas; ///< [anchors, 4], as BoxArea.
        Array<int32_t> best; ///< [anchors]: the likeliest class, or classCount() if it is not confident.

        BoxArea areaAt(int64_t anchor) const {
            const double *area = areas.data() + 4 * anchor;
            return {area[0], area[1], area[2], area[3]};
        }
    };

    /// What a code's own post-processing does.
    struct Rules {
        double leastScore = 0; ///< Of those that AP takes.
        double nms = 1;
        size_t mostBoxes = 0;
        double shownScore = 0;
        double shownNms = 1;
    };

    /// Throws BadInput if the card's keys do not fit its code.
    explicit BoxDecoder(const Head::Setup &setup);

    bool isDense() const { return code_ != Code::Detr; }
    int classCount() const { return classCount_; }        ///< Without "no object".
    size_t viewCount() const { return geometry_.size(); } ///< Without the fillers.
    size_t mostBoxes() const { return rules_.mostBoxes; }
    std::vector<int> classes() const;
    /// For one view at a time.
    int64_t workingBytes() const { return workingBytes_; }

    /// Finds out what the card leaves open. Throws BadInput if the scores are not what they should be.
    void learnFrom(const Outputs &clean);
    bool readsProbabilities() const { return areProbabilities_; }

    /// These two take some anchors of one view, as [numbers, anchors], and autograd can follow them.
    /// A box's score is the sigmoid of its log-odds, whatever the model's own activation.
    at::Tensor logOddsOf(const at::Tensor &scores) const;
    at::Tensor areasOf(const at::Tensor &boxes, size_t view) const; ///< [4, anchors]

    View view(const Outputs &outputs, size_t index) const;
    /// The likeliest pairs of an anchor and one of `classes`, clipped, by falling score.
    std::vector<Box2d> likeliest(const View &view, const std::vector<int> &classes, int64_t most) const;
    /// What goes into the suppression.
    std::vector<Box2d> candidates(const View &view) const;
    std::vector<Box2d> scored(std::vector<Box2d> candidates, size_t view) const;
    std::vector<Box2d> shown(const View &view, std::vector<Box2d> candidates) const;

    /// The part of the source image that the model sees.
    BoxArea imageArea(size_t view) const;
    /// To that part, except for DETR.
    BoxArea clipped(const BoxArea &area, size_t view) const;
    /// As Prediction::boxes has them.
    std::array<float, 4> sharesOf(const BoxArea &area, size_t view) const;

private:
    enum class Code : uint8_t { Detr, YoloV5, YoloV8, RetinaNet, Corners };

    bool isYolo() const { return code_ == Code::YoloV5 || code_ == Code::YoloV8; }
    bool isSoftmax() const { return code_ == Code::Detr && !hasThreshold_; }
    std::vector<Box2d> suppressed(std::vector<Box2d> boxes, double iou, size_t view) const;

    Code code_ = Code::Detr;
    Rules rules_;
    bool hasThreshold_;
    std::string scores_; ///< As the card has it.
    int classCount_;
    int64_t workingBytes_ = 0;
    bool areProbabilities_ = false;
    std::vector<InputGeometry> geometry_;
    Shape levelEnds_; ///< The anchor after the last of each level of RetinaNet's pyramid.
};

} // namespace blindspot
