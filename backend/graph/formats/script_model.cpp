#include "graph/formats/script_model.h"

#include "core/text.h"
#include "graph/formats/forbidden_operators.h"
#include "graph/formats/script_arguments.h"
#include "graph/operators.h"
#include "graph/unsupported.h"

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/passes/inline_fork_wait.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/runtime/interpreter.h>
#include <torch/csrc/jit/serialization/import.h>

#include <regex>
#include <sstream>

namespace blindspot {
namespace {

namespace jit = torch::jit;

/// Only for a clear refusal, since the loader says little of an operator that it lacks.
void checkSource(const std::string &source) {
    static const std::regex foreign(R"((?:^|[^.\w])ops\.(?!aten\.|prim\.|profiler\.|)"
                                    R"(torchvision\.(?:nms|roi_align|deform_conv2d)\b)(\w{1,99})\.(\w{1,99})|)"
                                    R"(\btorch\.(classes)\.([\w.]{1,99})|\b(torch|aten)\.(save|from_file)\b)");
    std::istringstream lines(source);
    std::string owner;
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("class ") || line.starts_with("def "))
            owner = line.substr(0, line.find_first_of("(:"));
        if (std::smatch match; std::regex_search(line, match, foreign))
            throw unknownOperator(match.format("$1$3$5::$2$4$6"), "in " + inQuotes(owner));
    }
}

jit::Module load(ModelArchive &archive) {
    for (const std::string &record : archive.records()) {
        if (record.starts_with("code/") && record.ends_with(".py"))
            checkSource(archive.text(record));
        else if (!record.starts_with("traced_inputs") && !record.ends_with(".debug_pkl"))
            archive.storage(record); // For its checksum.
    }
    removeForbiddenOperators(); // Loading runs the archive's __setstate__ methods.
    try {
        return jit::load(archive.path().string(), at::kCPU, /*load_debug_files=*/false);
    } catch (const c10::OutOfMemoryError &) {
        throw;
    } catch (const std::exception &error) {
        throw UnsupportedModel("is TorchScript that this LibTorch cannot load (" + causeOf(error) + ")");
    }
}

/// TorchScript looks at a device, or at a tensor's memory, without the dispatcher.
void keepToTheDispatcher(jit::Block &block) {
    for (jit::Node *node : block.nodes()) {
        for (jit::Block *inner : node->blocks())
            keepToTheDispatcher(*inner);
        jit::Graph &graph = *block.owningGraph();
        const jit::WithInsertPoint before(node);
        if (node->kind() == c10::Symbol::aten("cuda"))
            node->output()->replaceAllUsesWith(node->input(0));
        if (node->kind() == c10::prim::requires_grad) // Or attention takes a fast path that has no derivative.
            node->output()->replaceAllUsesWith(graph.insertConstant(true));
        if (node->kind() == c10::prim::tolist)
            node->replaceInput(0, graph.insert(c10::Symbol::fromQualString("blindspot::known"), {node->input(0)}));
        for (jit::Value *output : node->outputs()) {
            if (output->type()->kind() == c10::TypeKind::DeviceObjType)
                output->replaceAllUsesWith(graph.insertConstant(at::Device(at::kCPU)));
        }
    }
}

void removeMovesToCuda(jit::Block &block) {
    for (auto node = block.nodes().begin(); node != block.nodes().end(); ++node) {
        for (jit::Block *inner : node->blocks())
            removeMovesToCuda(*inner);
        if (node->kind() == c10::Symbol::aten("cuda"))
            node.destroyCurrent();
    }
}

std::shared_ptr<jit::Graph> forwardOf(const jit::Module &module) {
    if (!module.find_method("forward"))
        throw UnsupportedModel("is TorchScript with no forward method; save the module that takes the images");
    registerOperators();
    std::shared_ptr<jit::Graph> graph = module.get_method("forward").graph()->copy();
    jit::Inline(*graph);
    jit::InlineForkWait(graph);
    jit::Inline(*graph);
    keepToTheDispatcher(*graph->block());
    removeMovesToCuda(*graph->block());
    return graph;
}

/// Shares the parameters, and nothing that a run can change.
c10::IValue freshCopy(const c10::IValue &value) {
    if (!value.isObject())
        return value.deepcopy();
    const auto copy = value.toObject()->copy();
    for (size_t slot = 0; slot < copy->slots().size(); ++slot) {
        if (!copy->type()->is_module() || !copy->type()->is_parameter(slot))
            copy->setSlot(slot, freshCopy(copy->getSlot(slot)));
    }
    return copy;
}

void appendOutputs(const c10::IValue &value, const std::string &name, std::vector<NamedOutput> &outputs) {
    const auto append = [&](const c10::IValue &item, const std::string &key) {
        appendOutputs(item, name.empty() ? key : name + '.' + key, outputs);
    };
    if (value.isTensor()) {
        outputs.push_back({name, value.toTensor()});
    } else if (value.isGenericDict()) {
        for (const auto &entry : value.toGenericDict())
            append(entry.value(), entry.key().isString() ? entry.key().toStringRef() : c10::str(entry.key()));
    } else if (value.isTuple() || value.isList()) {
        const auto fields = value.isTuple() ? value.toTupleRef().type()->names() : std::nullopt;
        const Stack items = value.isTuple() ? value.toTupleRef().elements().vec() : value.toListRef().vec();
        for (size_t index = 0; index < items.size(); ++index)
            append(items[index], fields ? std::string(fields->at(index)) : std::to_string(index));
    }
}

class ScriptModel : public SavedModel {
public:
    explicit ScriptModel(const jit::Module &module) : module_(module), code_(forwardOf(module), "forward") {
        for (const at::Tensor &weight : module_.parameters()) {
            weight.set_requires_grad(false);
            weightType_ = weightType_.value_or(weight.scalar_type());
        }
        for (const c10::Argument &declared : c10::ArrayRef(schema().arguments()).slice(1))
            addParameter(declared.name(), {std::to_string(paths_.size())}, declared.default_value().has_value());
    }

    void nestArguments(const std::vector<ArgumentPath> &paths) override {
        parameters_.clear();
        paths_.clear();
        for (const ArgumentPath &path : paths)
            addParameter(joined(path, "."), path, /*hasDefault=*/false);
    }

    const std::vector<Parameter> &parameters() const override { return parameters_; }

    std::vector<Weight> weights() const override {
        std::vector<Weight> all;
        for (const auto &[name, tensor] : module_.named_parameters())
            all.push_back({name, tensor});
        return all;
    }

    std::vector<NamedOutput> run(const Stack &arguments) override {
        Stack stack{freshCopy(module_._ivalue())};
        std::ranges::copy(nestedArguments(schema(), std::span(paths_).first(arguments.size()), arguments),
                          std::back_inserter(stack));
        schema().checkAndNormalizeInputs(stack);
        jit::InterpreterState(code_).run(stack);
        std::vector<NamedOutput> outputs;
        appendOutputs(stack.at(0), "", outputs);
        return outputs;
    }

    /// Its levels are written as "layer1(Sequential)::forward".
    CallSite callSite() const override {
        std::vector<std::string> path;
        for (const std::string &level : jit::currentModuleHierarchy()) {
            const std::string name = level.substr(0, level.find('('));
            if (name != level && name != "TOP" && name != "SELF" && !name.starts_with("INSTANCE_NAME_UNKNOWN"))
                path.push_back(name);
        }
        return {joined(path, ".")};
    }

private:
    const c10::FunctionSchema &schema() const { return module_.get_method("forward").function().getSchema(); }

    void addParameter(const std::string &name, const ArgumentPath &path, bool hasDefault) {
        const c10::TypePtr type = typeAt(schema(), path);
        const bool isNumber = type->isSubtypeOf(*c10::NumberType::get()) || type->kind() == c10::TypeKind::BoolType;
        const bool isOther =
            !isNumber && !c10::TensorType::get()->isSubtypeOf(*type) && type->kind() != c10::TypeKind::TensorType;
        parameters_.push_back({name, std::nullopt, weightType_ == at::kDouble && !isNumber ? weightType_ : std::nullopt,
                               isNumber, hasDefault, isOther ? type->annotation_str() : ""});
        paths_.push_back(path);
    }

    jit::Module module_;
    jit::Code code_;
    std::optional<at::ScalarType> weightType_;
    std::vector<ArgumentPath> paths_; ///< Of the parameters.
    std::vector<Parameter> parameters_;
};

} // namespace

std::unique_ptr<SavedModel> readTorchScript(ModelArchive &archive) {
    return std::make_unique<ScriptModel>(load(archive));
}

} // namespace blindspot
