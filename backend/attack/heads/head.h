#pragma once

#include "attack/outputs.h"
#include "attack/score.h"
#include "graph/graph.h"
#include "protocol/job.h"

namespace blindspot {

/// Reads one kind of output: its losses, what "fooled" means, its truth, its figures, and the arrays to draw.
///
///     const auto head = makeHead({spec, frame, model.info().outputs, report});
///     head->evaluate(cleanOutputs, nullptr, 0);                   // the first outputs are the clean ones
///     Score score = head->evaluate(outputs, &gradients, 0);
class Head {
public:
    struct Setup {
        const JobSpec &spec;
        const Frame &frame;
        OutputShapes shapes;
        EventSink report;
        int64_t valueBytes = 4; ///< Of one of the outputs' numbers.
        Shape taskClasses;      ///< As HeadOutput has them.

        int64_t outputBytes() const;
    };

    struct Memory {
        int64_t heldBytes = 0;    ///< From the first evaluate() on.
        int64_t workingBytes = 0; ///< During one, besides the outputs and their gradients.
    };

    Head() = default;
    explicit Head(const Setup &setup);
    virtual ~Head() = default;

    /// Gives the rows' losses, which rows are fooled, the tally and the arrays; the figures follow from the tally.
    /// Adds the loss's gradients to `*gradients`, unless that is null. `progress` is the share of its start's steps
    /// that an attack has taken. Throws BadInput if the loss has nothing to be taken over.
    virtual Score evaluate(const Outputs &outputs, Outputs *gradients, double progress) = 0;
    /// The loss through calls that autograd can follow. Only after evaluate().
    virtual at::Tensor recordedLoss(const Outputs &outputs) const = 0;
    virtual Memory memory() const = 0;
    /// Whether each row of the output adds its own part of the loss.
    virtual bool isSumOverRows() const { return true; }

protected:
    int64_t outputBytes_ = 0;
    int64_t cellBytes_ = 0; ///< Of an int64 for each cell of the output.
};

/// The one for the card's kind of output. Each throws BadInput if the job's loss cannot be taken of it.
std::unique_ptr<Head> makeHead(const Head::Setup &setup);

/// One head that stands for all of the model's. `heads` are as Model::Info has them.
std::unique_ptr<Head> makeHeads(const Head::Setup &setup, const std::vector<HeadOutput> &heads);
std::unique_ptr<Head> makeBox3dHead(const Head::Setup &setup);
std::unique_ptr<Head> makeBoxHead(const Head::Setup &setup);
std::unique_ptr<Head> makeFeatureHead(const Head::Setup &setup);
std::unique_ptr<Head> makeLossHead(const Head::Setup &setup);
std::unique_ptr<Head> makeMaskHead(const Head::Setup &setup);
std::unique_ptr<Head> makeDepthHead(const Head::Setup &setup);
std::unique_ptr<Head> makeTrajectoryHead(const Head::Setup &setup);

/// For a head of values, called `noun`. Throws BadInput if the loss is one of those for classes.
void requireLossOfValues(const LossSettings &loss, const std::string &noun);

} // namespace blindspot
