#include "graph/pt2_reader.h"

#include "core/text.h"
#include "graph/pt2_archive.h"
#include "graph/unsupported.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scalar_tensor.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace blindspot {
namespace {

using nlohmann::json;

constexpr int SchemaMajorVersion = 8;

[[noreturn]] void rejectDynamicSizes() {
    throw UnsupportedModel("has sizes or numbers that are known only when it runs; export it with fixed shapes");
}

/// The export format numbers these enumerations in its own way.
at::ScalarType scalarType(const json &code) {
    static const std::map<int, at::ScalarType> types{
        {1, at::kByte},          {2, at::kChar},           {3, at::kShort}, {4, at::kInt},
        {5, at::kLong},          {6, at::kHalf},           {7, at::kFloat}, {8, at::kDouble},
        {10, at::kComplexFloat}, {11, at::kComplexDouble}, {12, at::kBool}, {13, at::kBFloat16}};
    const auto found = types.find(code.get<int>());
    if (found == types.end())
        throw UnsupportedModel("uses an element type that has no gradients here (number " + code.dump() + ")");
    return found->second;
}

at::MemoryFormat memoryFormat(const json &code) {
    constexpr std::array Formats{at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast,
                                 at::MemoryFormat::ChannelsLast3d, at::MemoryFormat::Preserve};
    return Formats.at(code.get<size_t>() - 1);
}

at::Layout layout(const json &code) {
    if (code != 7)
        throw UnsupportedModel("uses sparse tensors, which Blindspot does not run");
    return at::kStrided;
}

int64_t integer(const json &symbolic) {
    if (!symbolic.contains("as_int"))
        rejectDynamicSizes();
    return symbolic["as_int"].get<int64_t>();
}

Shape integers(const json &symbolics) {
    Shape numbers;
    for (const json &symbolic : symbolics)
        numbers.push_back(integer(symbolic));
    return numbers;
}

/// Infinities and NaN are written as text.
double real(const json &number) {
    return number.is_string() ? std::stod(number.get<std::string>()) : number.get<double>();
}

c10::IValue literal(const std::string &kind, const json &stored) {
    if (kind == "as_none")
        return {};
    if (kind == "as_int")
        return stored.get<int64_t>();
    if (kind == "as_ints")
        return stored.get<Shape>();
    if (kind == "as_sym_int")
        return integer(stored);
    if (kind == "as_sym_ints")
        return integers(stored);
    if (kind == "as_float")
        return real(stored);
    if (kind == "as_floats") {
        std::vector<double> numbers;
        std::ranges::transform(stored, std::back_inserter(numbers), real);
        return numbers;
    }
    if (kind == "as_bool")
        return stored.get<bool>();
    if (kind == "as_bools")
        return stored.get<std::vector<bool>>();
    if (kind == "as_string")
        return stored.get<std::string>();
    if (kind == "as_complex")
        return c10::complex<double>(real(stored.at("real")), real(stored.at("imag")));
    if (kind == "as_scalar_type")
        return scalarType(stored);
    if (kind == "as_memory_format")
        return memoryFormat(stored);
    if (kind == "as_layout")
        return layout(stored);
    if (kind == "as_device")
        return at::Device(at::kCPU); // callNode puts the job's device in its place.
    if (kind.starts_with("as_sym_"))
        rejectDynamicSizes();
    throw UnsupportedModel("passes an operator an argument of the kind " + inQuotes(kind) + ", which cannot be run");
}

/// Python converts a literal to the type that the operator declares; a boxed call does not.
c10::IValue converted(c10::IValue value, const c10::Argument &declared) {
    c10::TypePtr type = declared.type();
    if (const auto optional = type->cast<c10::OptionalType>())
        type = optional->getElementType();
    if (type->kind() == c10::TypeKind::TensorType && value.isScalar()) {
        const at::Scalar number = value.toScalar();
        at::Tensor wrapped = at::scalar_tensor(number, number.type());
        wrapped.unsafeGetTensorImpl()->set_wrapped_number(true);
        return wrapped;
    }
    if (type->kind() == c10::TypeKind::FloatType && value.isInt())
        return static_cast<double>(value.toInt());
    if (type->kind() == c10::TypeKind::BoolType && value.isInt())
        return value.toInt() != 0;
    if (const auto list = type->cast<c10::ListType>()) {
        if (value.isInt())
            return Shape(static_cast<size_t>(declared.N().value_or(1)), value.toInt());
        if (value.isIntList() && list->getElementType()->kind() == c10::TypeKind::FloatType) {
            const Shape whole = value.toIntVector();
            return std::vector<double>(whole.begin(), whole.end());
        }
    }
    return value;
}

/// The stack is "key,path,class;key,path,class", outermost first.
std::string innermostModule(const json &node) {
    const std::string stack = node.value("metadata", json::object()).value("nn_module_stack", "");
    const size_t end = stack.rfind(',');
    if (end == std::string::npos || end == 0)
        return {};
    const size_t start = stack.rfind(',', end - 1) + 1;
    const std::string path = stack.substr(start, end - start);
    return path == "_empty_nn_module_stack_from_metadata_hook" ? "" : path;
}

const c10::OperatorHandle &operatorOf(const std::string &target, const std::string &module) {
    constexpr std::string_view Prefix = "torch.ops.";
    if (!target.starts_with(Prefix))
        rejectDynamicSizes(); // Python's own operators appear only in arithmetic on symbolic numbers.
    if (target.starts_with("torch.ops.higher_order.wrap_with_"))
        throw UnsupportedModel("has a no_grad or autocast region " + placeOf(module) + "; export it without one");
    std::string name = target.substr(Prefix.size());
    name.replace(name.find('.'), 1, "::");
    // Other namespaces, and from_file, reach outside the model.
    const bool isArithmetic = name.starts_with("aten::") && !name.starts_with("aten::from_file");
    const c10::OperatorHandle *op = isArithmetic ? findOperator(name) : nullptr;
    if (op == nullptr)
        throw UnsupportedModel("calls " + name + " " + placeOf(module) + ", an operator that Blindspot cannot run");
    return *op;
}

class ProgramReader {
public:
    explicit ProgramReader(Pt2Archive &archive) : archive_(archive) {}

    Graph read() {
        const json program = json::parse(archive_.text("models/" + archive_.programName() + ".json"));
        if (const json &major = program.at("schema_version").at("major"); major != SchemaMajorVersion)
            throw UnsupportedModel("is in export format " + major.dump() + ", and Blindspot reads format " +
                                   std::to_string(SchemaMajorVersion));
        const json &stored = program.at("graph_module").at("graph");
        const json &signature = program.at("graph_module").at("signature");
        types_ = &stored.at("tensor_values");
        readInputs(signature.at("input_specs"));
        for (const json &node : stored.at("nodes"))
            readNode(node);
        readOutput(signature.at("output_specs"));
        return std::move(graph_);
    }

private:
    ValueId define(const json &tensor) {
        const auto name = tensor.at("name").get<std::string>();
        const json &type = types_->at(name);
        layout(type.at("layout"));
        graph_.values.push_back(
            {scalarType(type.at("dtype")), integers(type.at("sizes")), integers(type.at("strides")), {}});
        return ids_[name] = graph_.values.size() - 1;
    }

    ValueId lookUp(const json &tensor) const { return ids_.at(tensor.at("name").get<std::string>()); }

    void readInputs(const json &specs) {
        json saved = json::object();
        for (const std::string folder : {"weights", "constants"}) {
            const std::string prefix = "data/" + folder + "/";
            const std::string file = archive_.programName() + "_" + folder + "_config.json";
            json config = json::parse(archive_.text(prefix + file));
            for (const auto &entry : config.at("config").items()) {
                saved[entry.key()] = entry.value();
                saved[entry.key()]["record"] = prefix + entry.value().at("path_name").get<std::string>();
            }
        }
        for (const json &spec : specs) {
            const std::string &kind = spec.begin().key();
            const json &input = spec.front();
            if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
                const ValueId id = define(input.at("arg"));
                graph_.values[id].constant = readTensor(saved.at(input.at(kind + "_name").get<std::string>()));
            } else if (kind == "user_input" && input.at("arg").contains("as_tensor")) {
                graph_.inputs.push_back(define(input["arg"]["as_tensor"]));
            }
        }
        if (graph_.inputs.size() != 1)
            throw UnsupportedModel("takes " + std::to_string(graph_.inputs.size()) +
                                   " tensors; export it with the images as its only input");
    }

    at::Tensor readTensor(const json &saved) {
        if (saved.at("use_pickle").get<bool>())
            throw UnsupportedModel("holds a pickled tensor, which Blindspot never opens; export it with plain tensors");
        const json &type = saved.at("tensor_meta");
        const Shape sizes = integers(type.at("sizes"));
        const at::ScalarType dtype = scalarType(type.at("dtype"));
        if (elementCount(sizes) == 0)
            return at::empty(sizes, dtype);
        const auto record = saved.at("record").get<std::string>();
        if (!storages_.contains(record))
            storages_[record] = archive_.storage(record); // Tied weights share one record.
        // as_strided checks that the tensor lies inside its record.
        return at::empty({0}, dtype)
            .set_(storages_[record])
            .as_strided(sizes, integers(type.at("strides")), integer(type.at("storage_offset")));
    }

    Argument readArgument(const json &stored, const c10::Argument &declared) const {
        const std::string &kind = stored.begin().key();
        const json &content = stored.front();
        if (kind == "as_tensor")
            return Argument::tensor(lookUp(content));
        if (kind == "as_optional_tensor")
            return readArgument(content, declared);
        if (kind != "as_tensors" && kind != "as_optional_tensors")
            return Argument::of(converted(literal(kind, content), declared));
        Argument list = Argument::list({});
        if (declared.type()->isSubtypeOf(*c10::ListType::ofOptionalTensors()))
            list.kind = Argument::Kind::OptionalTensorList;
        for (const json &element : content) {
            const bool isNone = element.contains("as_none") && list.kind == Argument::Kind::OptionalTensorList;
            list.values.push_back(isNone ? NoValue : lookUp(element.value("as_tensor", element)));
        }
        return list;
    }

    void readNode(const json &stored) {
        const auto target = stored.at("target").get<std::string>();
        if (target.starts_with("torch.ops.aten._assert") || target.starts_with("torch.ops.profiler."))
            return;
        Node node;
        node.module = innermostModule(stored);
        node.op = &operatorOf(target, node.module);
        const json &given = stored.at("inputs");
        for (const c10::Argument &declared : node.schema().arguments()) {
            const auto found =
                std::ranges::find_if(given, [&](const json &input) { return input.at("name") == declared.name(); });
            node.arguments.push_back(found != given.end() ? readArgument(found->at("arg"), declared)
                                                          : defaultArgument(*node.op, node.arguments.size()));
        }
        // The input's sizes are fixed, so a size that is not comes from the data.
        const auto rejectAsDataDependent = [&] {
            throw UnsupportedModel(
                "calls " + node.schema().name() + " " + placeOf(node.module) +
                ", which takes a size or a number from the data; mask with torch.where instead and export it again");
        };
        const auto addOutput = [&](const json &tensor) {
            const json &sizes = types_->at(tensor.at("name").get<std::string>()).at("sizes");
            if (!std::ranges::all_of(sizes, [](const json &size) { return size.contains("as_int"); }))
                rejectAsDataDependent();
            node.outputs.push_back(define(tensor));
        };
        for (const json &output : stored.at("outputs")) {
            if (output.contains("as_tensor")) {
                addOutput(output["as_tensor"]);
            } else if (output.contains("as_tensors")) {
                for (const json &tensor : output["as_tensors"])
                    addOutput(tensor);
            } else if (output.contains("as_none")) {
                node.outputs.push_back(graph_.addValue(at::kFloat, {0}));
            } else {
                rejectAsDataDependent();
            }
        }
        graph_.nodes.push_back(std::move(node));
    }

    void readOutput(const json &specs) {
        for (const json &spec : specs) {
            ValueId &output = graph_.output == NoValue ? graph_.output : graph_.secondOutput;
            if (output == NoValue && spec.contains("user_output") &&
                spec["user_output"].at("arg").contains("as_tensor"))
                output = lookUp(spec["user_output"]["arg"]["as_tensor"]);
        }
        if (graph_.output == NoValue)
            throw UnsupportedModel("returns no tensor");
    }

    Pt2Archive &archive_;
    Graph graph_;
    const json *types_ = nullptr;
    std::map<std::string, ValueId> ids_;
    std::map<std::string, at::Storage> storages_;
};

} // namespace

Graph readPt2(const std::filesystem::path &path) {
    Pt2Archive archive(path);
    const auto rejectAsDamaged = [&](const std::string &detail) {
        archive.reject("is damaged (" + firstLine(detail) + "); export it again");
    };
    try {
        return ProgramReader(archive).read();
    } catch (const json::exception &error) {
        rejectAsDamaged(error.what());
    } catch (const std::logic_error &) {
        rejectAsDamaged("its graph refers to something that is not there");
    } catch (const c10::OutOfMemoryError &) {
        throw;
    } catch (const c10::Error &error) {
        rejectAsDamaged(error.msg());
    }
    return {};
}

} // namespace blindspot
