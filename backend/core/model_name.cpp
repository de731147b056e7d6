#include "core/model_name.h"

#include "core/text.h"

namespace blindspot {

std::string liveFunctionOf(const std::string &model) {
    constexpr std::string_view Joint = ".py:";
    const size_t joint = model.rfind(Joint);
    return joint == std::string::npos || model.find('/', joint) != std::string::npos
               ? ""
               : model.substr(joint + Joint.size());
}

std::filesystem::path modelFileOf(const std::string &model) {
    return isLiveModel(model) ? model.substr(0, model.size() - liveFunctionOf(model).size() - 1) : model;
}

std::string ungivenModelText(const std::string &model) {
    return "The model " + inQuotes(model) + " is Python code, and a project never runs code.";
}

} // namespace blindspot
