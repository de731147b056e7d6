#pragma once

#include "jobs/inputs.h"

namespace blindspot {

enum class Command : uint8_t { Window, Attack, Gradient, Plan, Export };

/// The command line as typed. Texts that need the frame to be understood are parsed by makeJob().
struct Arguments {
    Command command = Command::Window;
    InputPaths inputs;
    std::vector<std::string> views;
    std::vector<std::string> regions;
    JobSpec spec; ///< Its attack, repeat, device, precision and budget.
    std::string project;
    std::string out;
    std::string images;
    std::string screenshot;
    bool json = false;
};

/// Returns false if it has printed the help or the version, and nothing is left to do.
/// Throws BadInput, with `arguments.json` set, for a command line that makes no sense.
bool parseArguments(int count, const char *const *words, Arguments &arguments);

/// Loads the inputs, and applies the selection and the settings. Throws BadInput.
Job makeJob(const Arguments &arguments, Task task);

} // namespace blindspot
