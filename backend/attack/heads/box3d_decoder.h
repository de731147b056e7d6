#pragma once

#include "attack/heads/head.h"
#include "core/box3d.h"

namespace blindspot {

/// One class at one query, or at one cell of CenterPoint's maps.
struct Candidate {
    int label = 0;
    int64_t place = 0;
};

struct DecodedBox {
    Box3d box;
    Candidate from;
};

/// Turns a 3D detector's outputs into boxes, as the code that they come from does.
class Box3dDecoder {
public:
    /// A head's outputs as doubles on the host.
    struct Values {
        at::Tensor logits; ///< [classes, places]
        at::Tensor codes;  ///< [tasks, 10, places]
    };

    explicit Box3dDecoder(const Head::Setup &setup);

    int64_t classCount() const { return std::ssize(taskOf_); }
    int64_t taskOf(int label) const { return taskOf_.at(static_cast<size_t>(label)); }

    /// This and the next two keep their autograd history.
    Values valuesOf(const at::Tensor &logits, const at::Tensor &codes) const;
    static at::Tensor logitsOf(const Values &values, const std::vector<Candidate> &candidates);
    /// [candidates, 9]: centre, size, yaw and velocity, as Box3d has them.
    at::Tensor geometryOf(const Values &values, const std::vector<Candidate> &candidates) const;
    /// [tasks, places, 2]: x and y.
    at::Tensor centresOf(const Values &values) const;

    /// By falling score, and rounded to float32 as they are stored.
    std::vector<DecodedBox> decode(const Values &values) const;

private:
    /// The best of these classes' candidates that are finite and within range.
    std::vector<DecodedBox> best(const Values &values, int firstLabel, int64_t labels, int64_t most) const;
    /// From [..., 2] codes at those places.
    at::Tensor placed(const at::Tensor &codes, const at::Tensor &places) const;
    bool overlaps(const Box3d &stronger, const Box3d &weaker) const;
    std::vector<DecodedBox> suppressed(const std::vector<DecodedBox> &boxes) const;

    OutputCard card_;
    GridCard grid_;
    Shape sizes_; ///< Of the logits.
    Shape taskClasses_;
    Shape taskOf_;
    bool hasBevDetTasks_;
};

at::Tensor indexTensor(const Shape &indices);

} // namespace blindspot
