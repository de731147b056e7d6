#include "cli/arguments.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/options.h"

#include <CLI/CLI.hpp>

namespace blindspot {
namespace {

CLI::Option *addParsed(CLI::App &command, const std::string &option, const char *valueName, const std::string &help,
                       const std::function<void(const std::string &)> &parse) {
    return command.add_option_function<std::string>(option, parse, help)->type_name(valueName);
}

/// CLI11's own conversion reads 010 as octal, and its messages do not say what is wanted.
template <class Integer>
void addWhole(CLI::App &command, const std::string &option, Integer &value, Integer least, const std::string &help) {
    addParsed(command, option, "N", help, [option, &value, least](const std::string &text) {
        value = static_cast<Integer>(parseWhole(option, text, least, std::numeric_limits<Integer>::max()));
    })->default_str(std::to_string(value));
}

void addPixelAmount(CLI::App &command, const std::string &option, double &value, const std::string &help) {
    addParsed(command, option, "AMOUNT", help, [option, &value](const std::string &text) {
        value = parsePixelAmount(option, text);
    })->default_str(formatPixelAmount(value));
}

void addSoleChoice(CLI::App &command, const std::string &option, const std::string &choice, const std::string &help) {
    addParsed(command, option, choice.c_str(), help, [option, choice](const std::string &text) {
        if (lowerCase(text) != choice)
            throw BadInput(option + " " + inQuotes(text) + " is not available; this version has only " + choice + ".");
    });
}

/// An unset shell variable must not quietly turn into the demo.
CLI::Option *addPath(CLI::App &command, const std::string &option, const char *valueName, std::string &path,
                     const std::string &help) {
    return addParsed(command, option, valueName, help, [option, &path](const std::string &text) {
        if (text.empty())
            throw BadInput(option + " was given an empty path.");
        path = text;
    });
}

void addInputPaths(CLI::App &command, InputPaths &paths) {
    addPath(command, "--model", "FILE", paths.model, "A torch.export archive (default: the synthetic demo)");
    addPath(command, "--scene", "FOLDER", paths.scene, "Images named by camera (default: the synthetic demo)");
    addWhole(command, "--frame", paths.frame, 0, "Which of the scene's frames, from 0");
}

void addInput(CLI::App &command, Arguments &arguments) {
    addInputPaths(command, arguments.inputs);
    command.add_option("--views", arguments.views, "Whole views to select (default, without --region: all)")
        ->delimiter(',')
        ->type_name("CAMERA,");
    command.add_option("--region", arguments.regions, "A rectangle to select, in image pixels; may be repeated")
        ->type_name("CAMERA:X,Y,W,H");
    addSoleChoice(command, "--loss", "ce", "Mean cross-entropy against the clean prediction");
    addParsed(command, "--budget", "SIZE",
              "The most memory that the worker may take, as in 3GiB (default: what is free)",
              [&](const std::string &text) { arguments.spec.budgetBytes = parseBytes("--budget", text); });
    addParsed(command, "--device", "cpu|cuda:N", "Where to compute (default: cpu)",
              [&](const std::string &text) { arguments.spec.device = parseDevice("--device", text); });
    addParsed(command, "--precision", "float32|bfloat16",
              "bfloat16 is inexact, and reports by how much (default: float32)",
              [&](const std::string &text) { arguments.spec.precision = parsePrecision("--precision", text); });
}

void addAttack(CLI::App &command, AttackSettings &attack) {
    addSoleChoice(command, "--attack", "pgd", "Projected gradient descent");
    addSoleChoice(command, "--norm", "linf", "Each pixel changes by at most eps");
    addPixelAmount(command, "--eps", attack.eps, "The largest change of a pixel, whose range is 0 to 1");
    addPixelAmount(command, "--step-size", attack.stepSize, "The change of a pixel in one step");
    addWhole(command, "--steps", attack.steps, 1, "How many steps to take");
    addWhole(command, "--restarts", attack.restarts, 1, "How many times to start; the highest final loss is kept");
    addWhole(command, "--seed", attack.seed, int64_t{0}, "Decides the random start");
    command.add_flag_callback("--no-random-start", [&] { attack.randomStart = false; }, "Start from the clean frame");
}

void declare(CLI::App &program, Arguments &arguments) {
    program.set_version_flag("--version", "blindspot " BLINDSPOT_VERSION);
    program.require_subcommand(0, 1);
    program.add_option("project", arguments.project, "A project to open in the window")->type_name("FILE");
    addInputPaths(program, arguments.inputs);
    const auto addCommand = [&](const char *name, Command command, const char *help) -> CLI::App & {
        CLI::App &added = *program.add_subcommand(name, help);
        added.callback([&arguments, command] { arguments.command = command; });
        added.add_flag("--json")->description("Print the result as one JSON object");
        return added;
    };

    CLI::App &attack = addCommand("attack", Command::Attack, "Attack a frame, and add the run to a project");
    addInput(attack, arguments);
    addAttack(attack, arguments.spec.attack);
    addPath(attack, "--out", "PROJECT", arguments.out, "The project, which is created if need be")->required();

    CLI::App &gradient = addCommand("gradient", Command::Gradient, "Write the loss's gradient at the clean frame");
    addInput(gradient, arguments);
    addPath(gradient, "--out", "G.npy", arguments.out, "float32 [views, 3, height, width]")->required();
    addWhole(gradient, "--repeat", arguments.spec.repeat, 1, "How many times to take it, for timing");

    addInput(addCommand("plan", Command::Plan, "Predict memory and time, by module, without running"), arguments);

    CLI::App &exporting = addCommand("export", Command::Export, "Write out a project's newest run");
    exporting.add_option("project", arguments.project, "The project")->type_name("FILE")->required();
    addPath(exporting, "--images", "FOLDER", arguments.images, "Where to put the attacked PNGs and delta.npy");
    addPath(exporting, "--screenshot", "F.png", arguments.screenshot,
            "A picture of the project's window; needs no display");
}

} // namespace

bool parseArguments(int count, const char *const *words, Arguments &arguments) {
    arguments.json = std::find(words, words + count, std::string_view("--json")) != words + count;
    CLI::App program("Finds out how robust a multi-camera perception model is. With no command, opens the window.",
                     "blindspot");
    declare(program, arguments);
    try {
        program.parse(count, words);
    } catch (const CLI::Success &request) {
        program.exit(request);
        return false;
    } catch (const CLI::ParseError &error) {
        const auto commands = program.get_subcommands();
        if (commands.empty() && count > 2 && arguments.project == words[1])
            throw BadInput(inQuotes(words[1]) + " is not a command; see 'blindspot --help'.");
        const std::string command = commands.empty() ? "" : commands.front()->get_name() + " ";
        throw BadInput(firstLine(error.what()) + "; see 'blindspot " + command + "--help'.");
    }
    if (arguments.command == Command::Export && arguments.images.empty() && arguments.screenshot.empty())
        throw BadInput("export needs --images, --screenshot or both; see 'blindspot export --help'.");
    return true;
}

Job makeJob(const Arguments &arguments, Task task) {
    const AttackSettings &attack = arguments.spec.attack;
    if (attack.restarts > 1 && !attack.randomStart)
        throw BadInput("--restarts with --no-random-start would repeat the same attack; leave out one of them.");
    if (attack.steps > INT_MAX / attack.restarts)
        throw BadInput("--steps times --restarts is more steps than can be counted.");
    Job job = loadInputs(arguments.inputs).job;
    job.spec.task = task;
    job.spec.selection = parseSelection(arguments.views, arguments.regions, job.frame);
    job.spec.attack = arguments.spec.attack;
    job.spec.repeat = arguments.spec.repeat;
    job.spec.device = arguments.spec.device;
    job.spec.precision = arguments.spec.precision;
    job.spec.budgetBytes = arguments.spec.budgetBytes;
    return job;
}

} // namespace blindspot
