#pragma once

#include "graph/trace/call_site.h"

#include <filesystem>
#include <memory>

namespace blindspot {

/// What a model file says of one of its arguments.
struct Parameter {
    std::string name;
    std::optional<Shape> sizes; ///< -1 for a size that may vary. TorchScript gives none.
    std::optional<at::ScalarType> dtype;
    bool isNumber = false;
    bool hasDefault = false;
    std::string otherType; ///< As in "Dict[str, Tensor]", if it is neither a tensor nor a number.
};

struct NamedOutput {
    std::string name; ///< Keys and places from the outside in, as in "aux.0".
    at::Tensor tensor;
};

/// A model as its file has it. It runs through LibTorch's dispatcher, on real tensors or on those of a trace.
class SavedModel {
public:
    virtual ~SavedModel() = default;

    virtual const std::vector<Parameter> &parameters() const = 0;
    /// From now on its parameters are the tensors and numbers at these places within its dicts and lists, each as
    /// ArgumentCard::path has it. Throws UnsupportedModel if it takes others.
    virtual void nestArguments(const std::vector<std::vector<std::string>> &paths) = 0;
    /// Under the names of its state dict, as the very tensors that run() passes to operators.
    virtual std::vector<Weight> weights() const = 0;
    /// Every run begins with the state that was saved. Throws UnsupportedModel if the file rules out these sizes.
    virtual std::vector<NamedOutput> run(const std::vector<c10::IValue> &arguments) = 0;
    /// Of the operator that run() is calling.
    virtual CallSite callSite() const = 0;
};

/// Reads a torch.export archive or TorchScript, with the weights on the CPU. Throws UnsupportedModel.
std::unique_ptr<SavedModel> openModel(const std::filesystem::path &path);

} // namespace blindspot
