#pragma once

#include "graph/trace/call_site.h"

#include <map>

// What a torch.export archive holds, without its JSON.
namespace blindspot::pt2 {

/// A literal, the name of an earlier result, or a list of those.
struct Operand {
    c10::IValue literal;
    std::string name;
    std::optional<std::vector<Operand>> items;
};

struct Block;

struct Instruction {
    enum class Kind : uint8_t { Operator, Arithmetic, GradientRegion, AutocastRegion, Condition, Assertion };

    Kind kind = Kind::Operator;
    std::string target;
    const c10::OperatorHandle *op = nullptr;
    std::vector<Operand> operands; ///< For an operator, all of its schema's.
    std::vector<Block> blocks;
    std::vector<std::string> results;  ///< With lists flattened.
    std::vector<std::string> lastUses; ///< Names that nothing later reads.
    CallSite site;
};

struct Block {
    std::vector<std::string> inputs;
    std::vector<Instruction> instructions;
    std::vector<Operand> outputs;
};

/// factor * symbol + offset. A fixed size has no symbol.
struct Size {
    std::string symbol;
    int64_t factor = 1;
    int64_t offset = 0;
    int64_t least = 0; ///< These two bound the symbol.
    int64_t most = INT64_MAX;
};

struct Input {
    std::string name;
    at::ScalarType dtype = at::kFloat;
    std::vector<Size> sizes;
    bool isNumber = false;
    std::string path; ///< Its place in the call, and its keys and places within that argument, as in "0.image".
};

struct Program {
    Block body;
    std::vector<Input> inputs;
    std::map<std::string, at::Tensor> weights;
    std::vector<std::pair<std::string, std::string>> weightNames; ///< In the state dict, and in `weights`.
    std::map<std::string, at::Tensor> buffers;                    ///< These may be written to.
    std::vector<std::string> guards;           ///< Python expressions about the inputs' sizes, which must hold.
    std::map<size_t, std::string> outputNames; ///< By place among the body's outputs, for those that users get.
};

} // namespace blindspot::pt2
