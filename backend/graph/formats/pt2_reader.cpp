#include "graph/formats/pt2_reader.h"

#include "core/json.h"
#include "core/text.h"
#include "graph/formats/pt2_blocks.h"
#include "graph/formats/pt2_literals.h"
#include "graph/unsupported.h"

#include <ATen/ops/empty.h>

#include <regex>

namespace blindspot {
namespace {

using nlohmann::json;

constexpr int SchemaMajorVersion = 8;
constexpr int MostJsonDepth = 128;

json parse(const std::string &text) {
    int depth = 0;
    bool isInString = false;
    for (size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '\\')
            ++at;
        else if (letter == '"')
            isInString = !isInString;
        else if (!isInString && (letter == ']' || letter == '}'))
            --depth;
        else if (!isInString && (letter == '[' || letter == '{') && ++depth > MostJsonDepth)
            throw UnsupportedModel("has JSON that is nested more than " + std::to_string(MostJsonDepth) +
                                   " levels deep");
    }
    return json::parse(text);
}

/// An input's size is a number, a symbol or a linear function of one, as SymPy's srepr writes it.
pt2::Size readSize(const json &stored, const json &ranges) {
    if (stored.contains("as_int"))
        return {.offset = stored["as_int"].get<int64_t>()};
    const std::string text = stored.at("as_expr").at("expr_str").get<std::string>().substr(0, 1000);
    const auto found = [&](const char *pattern, const char *otherwise) {
        std::smatch match;
        return std::regex_search(text, match, std::regex(pattern)) ? match.str(1) : otherwise;
    };
    pt2::Size size{found(R"(Symbol\('(\w+)')", "size"), std::stoll(found(R"(Mul\(Integer\(([1-9]\d{0,8})\))", "1")),
                   std::stoll(found(R"(^Add\(.*Integer\((-?\d{1,9})\)\)$)", "0"))};
    const json range = ranges.value(size.symbol, json::object());
    // The exporter takes every size for 2 or more, and PyTorch does not hold inputs to that.
    if (const json least = range.value("min_val", json()); least.is_number() && least > 2)
        size.least = least.get<int32_t>();
    if (const json most = range.value("max_val", json()); most.is_number())
        size.most = most.get<int64_t>();
    return size;
}

/// Of a pytree's leaves, in order.
void appendLeafNames(const json &tree, const std::string &name, const json &tuples, std::vector<std::string> &names) {
    if (tree.at("type").is_null()) {
        names.push_back(name);
        return;
    }
    json keys = tree.at("context");
    if (keys.is_string()) {
        const auto context = keys.get<std::string>();
        keys = tuples.contains(context) ? tuples[context].at("field_names")
                                        : (context.starts_with('[') ? parse(context) : json());
    }
    const json &children = tree.at("children_spec");
    for (size_t index = 0; index < children.size(); ++index) {
        const bool hasKey = keys.is_array() && keys.size() == children.size() && keys[index].is_string();
        const std::string key = hasKey ? keys[index].get<std::string>() : std::to_string(index);
        appendLeafNames(children.at(index), name.empty() ? key : joined({name, key}, "."), tuples, names);
    }
}

class ProgramReader {
public:
    explicit ProgramReader(ModelArchive &archive)
        : archive_(archive), stored_(parse(archive.text("models/" + archive.programName() + ".json"))) {}

    pt2::Program read() {
        if (const json &major = stored_.at("schema_version").at("major"); major != SchemaMajorVersion)
            throw UnsupportedModel("is in export format " + major.dump() + ", and Blindspot reads format " +
                                   std::to_string(SchemaMajorVersion));
        const json &module = stored_.at("graph_module");
        program_.body = pt2::readBlock(module.at("graph"));
        program_.guards = stored_.value("guards_code", std::vector<std::string>());
        nameOutputs(module);
        readInputs(module);
        return std::move(program_);
    }

private:
    void nameOutputs(const json &module) {
        std::vector<std::string> names;
        const json &call = module.at("module_call_graph").at(0).at("signature");
        appendLeafNames(parse(call.at("out_spec").get<std::string>()).at(1), "",
                        module.value("treespec_namedtuple_fields", json::object()), names);
        const json &specs = module.at("signature").at("output_specs");
        for (size_t place = 0, next = 0; place < specs.size(); ++place) {
            if (specs.at(place).contains("user_output") || specs[place].contains("loss_output"))
                program_.outputNames[place] = names.at(next++);
        }
    }

    json savedTensors() {
        json saved = json::object();
        for (const std::string folder : {"weights", "constants"}) {
            const std::string prefix = "data/" + folder + "/";
            const std::string file = archive_.programName() + "_" + folder + "_config.json";
            const json config = parse(archive_.text(prefix + file));
            for (const auto &entry : config.at("config").items()) {
                saved[entry.key()] = entry.value();
                saved[entry.key()]["record"] = prefix + entry.value().at("path_name").get<std::string>();
            }
        }
        return saved;
    }

    void readInputs(const json &module) {
        const json saved = savedTensors();
        std::vector<std::string> leaves;
        const json &call = module.at("module_call_graph").at(0).at("signature");
        appendLeafNames(parse(call.at("in_spec").get<std::string>()).at(1), "",
                        module.value("treespec_namedtuple_fields", json::object()), leaves);
        size_t leaf = 0;
        for (const json &spec : module.at("signature").at("input_specs")) {
            const auto [kind, input] = pt2::alternativeOf(spec);
            if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
                auto &tensors = kind == "parameter" ? program_.weights : program_.buffers;
                tensors[input.at("arg").at("name").get<std::string>()] =
                    readTensor(saved.at(input.at(kind + "_name").get<std::string>()));
                if (kind == "parameter")
                    program_.weightNames.emplace_back(input["parameter_name"], input["arg"]["name"]);
            } else if (kind == "user_input") {
                readUserInput(input.at("arg"), module.at("graph").at("tensor_values"), leaves.at(leaf++));
            } else if (kind == "constant_input") {
                ++leaf;
            } else {
                throw UnsupportedModel("takes an input of the kind " + inQuotes(kind) + ", which cannot be given");
            }
        }
    }

    /// From "0.2.image" or "1.metas.image", of the positional and the keyword arguments, to "1.image". Only the
    /// arguments that Blindspot passes are counted.
    std::string pathOf(const std::string &leaf) {
        const std::string argument = leaf.substr(0, leaf.find('.', 2));
        if (arguments_.empty() || arguments_.back() != argument)
            arguments_.push_back(argument);
        return std::to_string(arguments_.size() - 1) + leaf.substr(argument.size());
    }

    /// Other kinds of argument were fixed at export.
    void readUserInput(const json &argument, const json &types, const std::string &leaf) {
        if (argument.contains("as_sym_int"))
            program_.inputs.push_back(
                {argument["as_sym_int"].at("as_name").get<std::string>(), at::kLong, {}, true, pathOf(leaf)});
        if (!argument.contains("as_tensor"))
            return;
        pt2::Input input{.name = argument["as_tensor"].at("name").get<std::string>(), .path = pathOf(leaf)};
        const json &type = types.at(input.name);
        input.dtype = pt2::scalarType(type.at("dtype"));
        for (const json &size : type.at("sizes"))
            input.sizes.push_back(readSize(size, stored_.at("range_constraints")));
        program_.inputs.push_back(input);
    }

    at::Tensor readTensor(const json &saved) {
        if (saved.at("use_pickle").get<bool>())
            throw UnsupportedModel("holds a pickled tensor, which Blindspot never opens; export it with plain tensors");
        const json &stored = saved.at("tensor_meta");
        const std::optional<Value> type = pt2::fixedType(stored);
        if (!type)
            throw std::out_of_range("a weight has no size");
        if (type->elements() == 0)
            return at::empty(type->sizes, type->dtype);
        const auto record = saved.at("record").get<std::string>();
        if (!storages_.contains(record))
            storages_[record] = archive_.storage(record); // Tied weights share one record.
        // as_strided checks that the tensor lies inside its record.
        return at::empty({0}, type->dtype)
            .set_(storages_[record])
            .as_strided(type->sizes, type->strides, stored.at("storage_offset").at("as_int").get<int64_t>());
    }

    ModelArchive &archive_;
    json stored_;
    pt2::Program program_;
    std::vector<std::string> arguments_;
    std::map<std::string, at::Storage> storages_;
};

} // namespace

pt2::Program readPt2(ModelArchive &archive) {
    try {
        return ProgramReader(archive).read();
    } catch (const json::exception &error) {
        throw damagedModel(firstLine(error.what()));
    } catch (const std::logic_error &) {
        throw damagedModel("its graph refers to something that is not there");
    } catch (const c10::OutOfMemoryError &) {
        throw;
    } catch (const c10::Error &error) {
        throw damagedModel(firstLine(error.msg()));
    }
}

} // namespace blindspot
