#pragma once

#include "attack/live/live_module.h"
#include "graph/card/binding.h"
#include "protocol/job.h"

namespace blindspot {

class RemoteCall;

/// A live module with its card's steps and one frame's further inputs, from the pixels to the packed heads that
/// loadModel() describes. The card's steps run here, under autograd, and only the module runs in Python.
class LiveCall {
public:
    /// Finds out how the module takes its images and what it returns. Throws BadInput.
    LiveCall(LiveModule &module, const Job &job, const Past &past, at::Device device, Precision precision);

    /// Has the heads, the states, the output's sizes and the sentences on how it is read, and no calls.
    const Graph &outline() const { return outline_; }
    const Binding &binding() const { return binding_; }
    /// As the module described itself.
    const nlohmann::json &description() const;
    LiveModule::Findings &findings() const { return *findings_; }

    /// `pixels` are all views, as Binding::pixelSizes.
    at::Tensor forward(const at::Tensor &pixels, uint64_t seed,
                       const std::function<void(const LiveModule::Message &)> &onModule = {});
    /// The gradient of the pixels, which become a leaf. `lossGradient` gets the packed output.
    at::Tensor pullBack(const at::Tensor &pixels, uint64_t seed,
                        const std::function<at::Tensor(const at::Tensor &)> &lossGradient);
    /// `terms` are the request's own fields.
    nlohmann::json plan(const at::Tensor &pixels, const nlohmann::json &terms);

    /// All that the module returns, whatever the card says of it.
    static std::vector<OutputInfo> listOutputs(LiveModule &module, Job job, at::Device device);

private:
    at::Tensor run(const char *what, const at::Tensor &pixels, const nlohmann::json &terms);
    void describe(const Card &card, bool hasBatchAxis);
    void guessImages(Card &card);
    std::string endingOf(const OutputCard &head) const;

    LiveModule &module_;
    const Job &job_;
    const Past &past_;
    at::Device device_;
    std::shared_ptr<RemoteCall> remote_;
    Binding binding_;
    Shape packedSizes_;
    Graph outline_;
    LiveModule::Findings *findings_ = nullptr;
};

} // namespace blindspot
