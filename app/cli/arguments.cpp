#include "cli/arguments.h"

#include "cli/terminal_indexing.h"
#include "core/errors.h"
#include "core/text.h"
#include "jobs/options.h"
#include "project/project.h"

#include <CLI/CLI.hpp>

#include <iostream>

namespace blindspot {
namespace {

CLI::Option *addParsed(CLI::App &command, const std::string &option, const char *valueName, const std::string &help,
                       const std::function<void(const std::string &)> &parse) {
    return command.add_option_function<std::string>(option, parse, help)->type_name(valueName);
}

/// CLI11's own conversion reads 010 as octal, and its messages do not say what is wanted.
template <class Integer>
CLI::Option *addWhole(CLI::App &command, const std::string &option, Integer &value, Integer least,
                      const std::string &help) {
    return addParsed(command, option, "N", help,
                     [option, &value, least](const std::string &text) {
                         value =
                             static_cast<Integer>(parseWhole(option, text, least, std::numeric_limits<Integer>::max()));
                     })
        ->default_str(std::to_string(value));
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
    addPath(command, "--model", "FILE", paths.model,
            "A torch.export archive or TorchScript (default: the synthetic demo)");
    addPath(command, "--scene", "PATH", paths.scene,
            "A nuScenes data root, a folder of images, or an image (default: the synthetic demo)");
    addWhole(command, "--frame", paths.frame, 0, "Which of the scene's frames, from 0");
}

void addMachine(CLI::App &command, Arguments &arguments, const std::string &budget, const std::string &device) {
    addParsed(command, "--budget", "SIZE",
              "The most memory that the worker may take, as in 3GiB (default: " + budget + ")",
              [&](const std::string &text) { arguments.spec.budgetBytes = parseBytes("--budget", text); });
    addParsed(command, "--device", "cpu|cuda:N", "Where to compute (default: " + device + ")",
              [&](const std::string &text) {
                  arguments.spec.device = parseDevice("--device", text);
                  arguments.hasDevice = true;
              });
}

void addInput(CLI::App &command, Arguments &arguments) {
    addInputPaths(command, arguments.inputs);
    command.add_option("--views", arguments.views, "Whole views to select (default, if nothing else is: all)")
        ->delimiter(',')
        ->type_name("CAMERA,");
    command.add_option("--region", arguments.regions, "A rectangle to select, in image pixels; may be repeated")
        ->type_name("CAMERA:X,Y,W,H");
    command.add_option("--mask", arguments.masks, "An image whose bright pixels to select; may be repeated")
        ->type_name("CAMERA:FILE");
    addPath(command, "--masks-from", "PROJECT:RUN", arguments.masksFrom, "Select what was painted for a stored run");
    addSoleChoice(command, "--loss", "ce", "Mean cross-entropy against the clean prediction");
    addParsed(command, "--aim", "MAP:L,T,R,B", "Take the loss over this part of the output; edges are from 0 to 1",
              [&](const std::string &text) { arguments.spec.aim = parseAim(text); });
    addMachine(command, arguments, "what is free", "cpu");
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

void addProject(CLI::App &command, Arguments &arguments, const std::string &defaultRuns) {
    command.add_option("project", arguments.project, "The project")->type_name("FILE")->required();
    addWhole(command, "--run", arguments.run, 1, "Which run (default: " + defaultRuns + ")")->default_str("");
}

void addRerun(CLI::App &command, Arguments &arguments, const std::string &defaultRuns) {
    addProject(command, arguments, defaultRuns);
    addPath(command, "--model", "FILE", arguments.inputs.model, "Where the run's model is now, if it has moved");
    addMachine(command, arguments, "the run's", "the run's");
}

void addReplay(CLI::App &command, Arguments &arguments) {
    addRerun(command, arguments, "all with --verify, the newest with --step");
    CLI::Option *verify =
        command.add_flag("--verify", arguments.verifies, "Compute the runs again, and compare every step");
    addParsed(command, "--tolerance", "SHARE", "How far losses may differ, as in 0.05, in place of identical bits",
              [&](const std::string &text) { arguments.tolerance = parseShare("--tolerance", text); })
        ->needs(verify);
    CLI::Option *step = addWhole(command, "--step", arguments.step, 1, "Rebuild this step, from 1, at full resolution");
    step->default_str("")->excludes(verify);
    addPath(command, "--images", "FOLDER", arguments.images, "Where to put the PNGs and delta.npy after that step")
        ->needs(step);
    addPath(command, "--gradient", "G.npy", arguments.gradient, "Where to put the gradient that it followed")
        ->needs(step);
}

void addExport(CLI::App &command, Arguments &arguments) {
    addProject(command, arguments, "the newest attack; all for --csv and --figures");
    addPath(command, "--images", "FOLDER", arguments.images, "Where to put the attacked PNGs and delta.npy");
    command.add_option("--report", arguments.reports, "A report; may be repeated")
        ->type_name("F.pdf|F.html")
        ->allow_extra_args(false);
    command.add_option("--plot", arguments.plots, "loss, memory, sweep or plan, as a PNG or a PDF; may be repeated")
        ->type_name("KIND:FILE")
        ->allow_extra_args(false);
    addPath(command, "--csv", "FILE", arguments.csv, "The figures of every step, for a spreadsheet");
    addPath(command, "--figures", "F.json", arguments.figures, "All figures and settings, as JSON");
    addPath(command, "--screenshot", "F.png", arguments.screenshot, "A picture of the project's window");
    command.add_flag("--command", arguments.printsCommand, "Print the command that makes the run again");
}

/// "PROJECT:RUN".
std::vector<Mask> storedMasks(const std::string &text, const Frame &frame) {
    const size_t colon = text.rfind(':');
    if (colon == std::string::npos)
        throw BadInput("--masks-from " + inQuotes(text) + " must be a project and a run, as in study.blindspot:2.");
    const auto id = static_cast<RunId>(parseWhole("The run of --masks-from", text.substr(colon + 1), 1, INT_MAX));
    const Job stored = Project(text.substr(0, colon), Project::Mode::Read).loadRun(id).job;
    if (stored.spec.selection.masks.empty())
        throw BadInput("--masks-from " + inQuotes(text) + " names a run that has no masks.");
    if (stored.frame.cameras != frame.cameras || stored.frame.pixels.shape() != frame.pixels.shape())
        throw BadInput("--masks-from " + inQuotes(text) +
                       " names a run with other cameras, or images of another size.");
    return stored.spec.selection.masks;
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
    attack.add_option("--name", arguments.label.name, "What to call the run");
    attack.add_option("--notes", arguments.label.notes, "Kept with the run, and shown in its report");
    addPath(attack, "--out", "PROJECT", arguments.out, "The project, which is created if need be")->required();

    CLI::App &gradient = addCommand("gradient", Command::Gradient, "Write the loss's gradient at the clean frame");
    addInput(gradient, arguments);
    addPath(gradient, "--out", "G.npy", arguments.out, "float32 [views, 3, height, width]")->required();
    addWhole(gradient, "--repeat", arguments.spec.repeat, 1, "How many times to take it, for timing");

    addInput(addCommand("plan", Command::Plan, "Predict memory and time, by module, without running"), arguments);

    CLI::App &scene = addCommand("scene", Command::Scene, "List a scene's frames, and say what one has and lacks");
    addInputPaths(scene, arguments.inputs);
    scene.get_option("--model")->description("The model whose card names the cameras and classes (default: none)");

    addRerun(addCommand("resume", Command::Resume, "Finish a project's interrupted runs"), arguments,
             "all that are unfinished");
    addReplay(addCommand("replay", Command::Replay, "Compute stored runs again, to verify them or rebuild a step"),
              arguments);
    addExport(addCommand("export", Command::Export,
                         "Write out a report, images, plots or figures; needs no model or display"),
              arguments);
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
    if (arguments.command == Command::Export && arguments.images.empty() && arguments.csv.empty() &&
        arguments.figures.empty() && !arguments.draws() && !arguments.printsCommand)
        throw BadInput("export needs --images, --report or another thing to write; see 'blindspot export --help'.");
    if (arguments.command == Command::Replay && !arguments.verifies && arguments.images.empty() &&
        arguments.gradient.empty())
        throw BadInput("replay needs --verify, or --step with --images or --gradient; see 'blindspot replay --help'.");
    return true;
}

Job makeJob(const Arguments &arguments, Task task) {
    const AttackSettings &attack = arguments.spec.attack;
    if (attack.restarts > 1 && !attack.randomStart)
        throw BadInput("--restarts with --no-random-start would repeat the same attack; leave out one of them.");
    if (attack.steps > INT_MAX / attack.restarts)
        throw BadInput("--steps times --restarts is more steps than can be counted.");
    Inputs inputs;
    indexInTerminal([&](const IndexProgress &progress) { inputs = loadInputs(arguments.inputs, {progress}); });
    for (const std::string &note : inputs.scene->catalogue().notes)
        std::cerr << "Note: " << note << '\n';
    for (const std::string &fault : inputs.faults())
        std::cerr << "Warning: " << fault << '\n';
    Job job = inputs.job;
    job.spec.task = task;
    std::vector<Mask> masks =
        arguments.masksFrom.empty() ? std::vector<Mask>() : storedMasks(arguments.masksFrom, job.frame);
    for (const std::string &mask : arguments.masks)
        masks.push_back(parseMask(mask, job.frame));
    job.spec.selection = parseSelection(arguments.views, arguments.regions, job.frame, std::move(masks));
    job.spec.aim = arguments.spec.aim;
    job.spec.attack = arguments.spec.attack;
    job.spec.repeat = arguments.spec.repeat;
    job.spec.device = arguments.spec.device;
    job.spec.precision = arguments.spec.precision;
    job.spec.budgetBytes = arguments.spec.budgetBytes;
    return job;
}

} // namespace blindspot
