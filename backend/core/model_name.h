#pragma once

// A job's model is a file's path, or for a live model, `file.py:function`.

#include <filesystem>
#include <string>
#include <vector>

namespace blindspot {

/// What runs a live model unless the user names another interpreter.
constexpr const char *DefaultPython = "python3";

/// Empty for a model file.
std::string liveFunctionOf(const std::string &model);
inline bool isLiveModel(const std::string &model) { return !liveFunctionOf(model).empty(); }

/// The model's file, or the one that defines its function.
std::filesystem::path modelFileOf(const std::string &model);

/// The interpreter's arguments that call `entry` of blindspot.live.launch for a live model. The package is the one that
/// came with the program, so the user's environment need not have it.
std::vector<std::string> pythonArguments(const std::string &entry, const std::string &model);

/// Why a live model that only a project has named is not run.
std::string ungivenModelText(const std::string &model);

} // namespace blindspot
