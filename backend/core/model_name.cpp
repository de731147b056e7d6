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

std::vector<std::string> pythonArguments(const std::string &entry, const std::string &model) {
    const std::string launch = "import sys; sys.path[:] = [sys.argv.pop(1)] + [p for p in sys.path if p]; "
                               "from blindspot.live import launch; launch." +
                               entry + "()";
    const auto package = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../share/blindspot/python";
    return {"-u", "-c", launch, package, modelFileOf(model), liveFunctionOf(model)};
}

std::string ungivenModelText(const std::string &model) {
    return "The model " + inQuotes(model) + " is Python code, and a project never runs code.";
}

} // namespace blindspot
