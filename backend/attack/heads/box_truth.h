#pragma once

#include "attack/heads/box_decoder.h"

namespace blindspot {

/// The true boxes of a frame's images, among a 2D detector's classes.
class BoxTruth {
public:
    /// Throws BadDataSet if their classes do not fit the model's.
    BoxTruth(const Head::Setup &setup, const BoxDecoder &decoder);

    bool isKnown() const { return isKnown_; }
    const std::vector<ImageBox> &boxes() const { return boxes_; }
    /// As Prediction::trueBoxes, without the crowds.
    const Array<float> &rows() const { return rows_; }

    /// Adds what AP is computed from, if the truth is known.
    void addMatches(Tally &tally, std::span<const std::vector<Box2d>> boxesByView) const;
    /// Of one view by itself, or 0 if it has no true box.
    double apOf(const std::vector<Box2d> &boxes, size_t view) const;

private:
    bool isKnown_;
    int frame_;
    int classCount_;
    std::vector<ImageBox> boxes_;
    Array<float> rows_;
};

} // namespace blindspot
