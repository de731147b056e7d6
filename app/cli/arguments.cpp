#include "cli/arguments.h"

#include "cli/argument_checks.h"
#include "cli/manual.h"
#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/frame_choice.h"
#include "jobs/options/options.h"
#include "scene/nuscenes_splits.h"

#include <CLI/CLI.hpp>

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

void addSetting(CLI::App &command, const Setting &setting, SettingTexts &texts) {
    if (setting.isFlag()) {
        command.add_flag_callback(setting.option, [&] { texts[setting.option] = "yes"; }, setting.help);
        return;
    }
    std::vector<std::string> words;
    std::ranges::transform(setting.choices, std::back_inserter(words), [](const auto &choice) { return choice.first; });
    const std::string valueName =
        !words.empty() ? joined(words, "|") : (setting.kind == Setting::Kind::Count ? "N" : "VALUE");
    addParsed(command, setting.option, valueName.c_str(), setting.help, [&](const std::string &text) {
        texts[setting.option] = text;
    })->default_str(setting.get({}));
}

/// The seed is among the input's, since it decides what a randomised model draws.
void addSettings(CLI::App &command, Arguments &arguments, Setting::Group group) {
    for (const Setting &setting : settings()) {
        if ((setting.option == "--seed" ? Setting::Group::Loss : setting.group) == group)
            addSetting(command, setting, arguments.settings);
    }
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

CLI::Option *addHost(CLI::App &command, InputPaths &paths, const std::string &help) {
    return addParsed(command, "--host", "NAME", help,
                     [&](const std::string &name) { paths.host = hostNamed(name).name; });
}

void addPython(CLI::App &command, InputPaths &paths) {
    addPath(command, "--python", "PATH", paths.python,
            "The interpreter that runs a live model, with your own rights (default: python3)");
}

void addInputPaths(CLI::App &command, InputPaths &paths) {
    addHost(command, paths, "Compute on this server of 'blindspot hosts'. The model and the scene are paths there");
    addPath(command, "--model", "FILE", paths.model,
            "A torch.export archive, TorchScript, or file.py:function for a live model (default: the synthetic demo)");
    addPython(command, paths);
    addPath(command, "--scene", "PATH", paths.scene,
            "A nuScenes data root, a folder of images, or an image (default: the synthetic demo)");
    addWhole(command, "--frame", paths.frame, 0, "Which of the scene's frames, from 0");
}

void addMachine(CLI::App &command, Arguments &arguments, const std::string &budget, const std::string &device) {
    addParsed(command, "--budget", "SIZE",
              "The most memory that the worker may take, as in 3GiB (default: " + budget + ")",
              [&](const std::string &text) { arguments.spec.budgetBytes = parseBytes("--budget", text); });
    addParsed(command, "--device", "cpu|cuda:N",
              "Where to compute; a sweep takes several, with commas (default: " + device + ")",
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
    addSettings(command, arguments, Setting::Group::Loss);
    addParsed(command, "--aim", "MAP:L,T,R,B", "Take the loss over this part of the output; edges are from 0 to 1",
              [&](const std::string &text) { arguments.spec.aim = parseAim(text); });
    addMachine(command, arguments, "what is free", "the GPU with the most free memory, or else the CPU");
    addParsed(command, "--precision", "float32|tf32|bfloat16",
              "The last two are inexact, and report by how much (default: float32)",
              [&](const std::string &text) { arguments.spec.precision = parsePrecision("--precision", text); });
}

void addLabel(CLI::App &command, RunLabel &label) {
    command.add_option("--name", label.name, "What to call the run");
    command.add_option("--notes", label.notes, "Kept with the run, and shown in its report");
}

std::vector<CLI::Option *> addPatchPlace(CLI::App &command, PatchTexts &patch) {
    return {
        command.add_option("--in-image", patch.inImage, "Put the patch on these pixels")->type_name("CAMERA:X,Y,W,H"),
        command.add_option("--on-boxes", patch.onBoxes, "Put it on each true box of this category, or of all")
            ->type_name("CATEGORY"),
        command
            .add_option("--on-plane", patch.onPlane,
                        "Put it in the world: metres ahead, left and up from --frame's car, and degrees")
            ->type_name("X,Y,Z,YAW,TILT"),
        command.add_option("--size", patch.size, "The patch's, in centimetres (default: 100x100)")->type_name("WxH"),
        command
            .add_option("--variation", patch.variation,
                        "How much random pose, light and noise it gets, from 0 to 1 (default: 1 for one that is "
                        "trained, else 0)")
            ->type_name("SHARE")};
}

void addAttack(CLI::App &command, Arguments &arguments, bool takesOverlay) {
    addInput(command, arguments);
    addSettings(command, arguments, Setting::Group::Attack);
    if (takesOverlay) {
        addPath(command, "--overlay", "delta.npy", arguments.overlay, "Apply this perturbation in place of an attack");
        const auto addModels = [&](const char *option, std::vector<std::string> &paths, const char *help) {
            command.add_option(option, paths, help)->type_name("MODEL")->check([](const std::string &path) {
                return path.empty() ? "a path is empty" : "";
            });
        };
        addModels("--transfer-to", arguments.transferModels, "Also score the result on these models");
        addModels("--together-with", arguments.partnerModels, "Attack these too: raise the mean of all the losses");
        CLI::Option *texture = addPath(command, "--texture", "P.png", arguments.patch.texture,
                                       "Lay this patch, as it is, in place of an attack");
        texture->excludes("--overlay")->excludes("--corruption");
        for (CLI::Option *option : addPatchPlace(command, arguments.patch))
            option->needs(texture);
    }
    addLabel(command, arguments.label);
    addPath(command, "--out", "PROJECT", arguments.out, "The project, which is created if need be")->required();
}

void addObject(CLI::App &command, Arguments &arguments) {
    CLI::Option *object = addParsed(command, "--object", "NAME",
                                    "Take the loss over one of those that 'blindspot objects' lists, as in car:3",
                                    [&](const std::string &name) {
                                        if (name.empty())
                                            throw BadInput("--object was given an empty name.");
                                        arguments.object = name;
                                    });
    for (const char *option : {"--heads", "--loss", "--hardest", "--vanish", "--classes", "--objects", "--box-parts",
                               "--push", "--against", "--aim"})
        object->excludes(option);
    command.add_option("--goal", arguments.goal, "What is to become of it (default: vanish, or with --target, class)")
        ->type_name("vanish|class|move")
        ->needs(object);
    command
        .add_option("--pixels", arguments.pixels,
                    "Select its own pixels, all others, or those with its strongest gradient (default share: 5%)")
        ->type_name("own|others|strongest:SHARE")
        ->needs(object);
}

void addQuestions(CLI::App &command, Arguments &arguments) {
    addObject(command, arguments);
    CLI::Option *eps = command.add_flag("--smallest-eps", arguments.searchesEps,
                                        "Search, up to --eps, for the least that fools. With --object all, try rising "
                                        "values, and say at which each object falls");
    command
        .add_flag("--smallest-share", arguments.searchesShare,
                  "Search for the fewest of the selected pixels that fool, the strongest by gradient first")
        ->excludes(eps);
    command.add_flag("--activations", arguments.tracesActivations,
                     "Afterwards, measure how far the result, and noise, move each module's outputs");
}

void addSplit(CLI::App &command, Arguments &arguments, const std::string &help) {
    addParsed(command, "--split", joined({SplitNames.begin(), SplitNames.end()}, "|").c_str(), help,
              [&](const std::string &text) { arguments.split = parseSplit("--split", text); });
}

void addFrames(CLI::App &command, Arguments &arguments) {
    addSplit(command, arguments, "Which of nuScenes' official splits (default: val of trainval, and otherwise all)");
    command
        .add_option("--frames", arguments.frames, "A slice of the frames, numbered through all splits (default: all)")
        ->type_name("FIRST:END:STRIDE");
    command.get_option("--frame")
        ->description("The frame that is stored and shown (default: the first)")
        ->default_str("");
}

void addMeanGradient(CLI::App &command, Arguments &arguments) {
    addInput(command, arguments);
    addFrames(command, arguments);
    addParsed(command, "--of", "pixels|weights", "What the gradient is with respect to (default: pixels)",
              [&](const std::string &text) {
                  arguments.isOfWeights = lowerCase(text) == "weights";
                  if (!arguments.isOfWeights && lowerCase(text) != "pixels")
                      throw BadInput("--of " + inQuotes(text) + " must be pixels or weights.");
              });
    addPath(command, "--hvp", "V.npz", arguments.vector,
            "Also take the Hessian times this vector, named as the gradient is");
    addPath(command, "--out", "G.npz", arguments.out, "The gradient's arrays")->required();
    addPath(command, "--project", "PROJECT", arguments.project,
            "Store the run there too, so that it can be resumed and shown");
    addLabel(command, arguments.label);
}

void addProject(CLI::App &command, Arguments &arguments, const std::string &defaultRuns) {
    command.add_option("project", arguments.project, "The project")->type_name("FILE")->required();
    addWhole(command, "--run", arguments.run, 1, "Which run (default: " + defaultRuns + ")")->default_str("");
}

void addRerun(CLI::App &command, Arguments &arguments, const std::string &defaultRuns) {
    addProject(command, arguments, defaultRuns);
    addPath(command, "--model", "FILE", arguments.inputs.model,
            "Where the run's model is now, if it has moved. A live one must always be given");
    addPython(command, arguments.inputs);
    command
        .add_option("--transfer-to", arguments.transferModels,
                    "The run's other models that are live, to give them again")
        ->type_name("MODEL");
    addPath(command, "--scene", "PATH", arguments.inputs.scene, "Where the run's data set is now, if it has moved");
    addHost(command, arguments.inputs, "Compute on this server. A run that was made on one needs it, or --model");
    addMachine(command, arguments, "the run's", "the run's");
}

void addPointChoice(CLI::App &command, PointChoice &point, const std::string &purpose, CLI::Option *needed) {
    for (const auto &[option, text] : {std::pair("--eps", &point.eps), std::pair("--corruption", &point.corruption),
                                       std::pair("--severity", &point.severity)})
        command.add_option(option, *text, "Which of a sweep's " + purpose + " (default: the last)")
            ->type_name("VALUE")
            ->needs(needed);
}

void addTables(CLI::App &command, Arguments &arguments) {
    for (const auto &[option, files, help] :
         {std::tuple("--table", &arguments.tables, "The runs as a table for a paper, with intervals"),
          std::tuple("--matrix", &arguments.matrices, "Their transfer, source against target"),
          std::tuple("--corruption-table", &arguments.corruptionTables, "Their figures by corruption, with mRR")})
        command.add_option(option, *files, help + std::string("; may be repeated"))
            ->type_name("F.tex|F.md|F.csv")
            ->allow_extra_args(false);
    addParsed(command, "--runs", "N,", "Which runs go into those (default: all)", [&](const std::string &text) {
        for (const std::string &word : CLI::detail::split(text, ','))
            arguments.tableRuns.push_back(static_cast<RunId>(parseWhole("--runs", word, 1, INT_MAX)));
    })->excludes("--run");
    addWhole(command, "--baseline", arguments.baseline, 1, "The run that corruption errors and mCE are against")
        ->default_str("");
}

void addReplay(CLI::App &command, Arguments &arguments) {
    addRerun(command, arguments, "all with --verify, and otherwise the newest that suits");
    CLI::Option *verify =
        command.add_flag("--verify", arguments.verifies, "Compute the runs again, and compare every step");
    addParsed(command, "--tolerance", "SHARE", "How far losses may differ, as in 0.05, in place of identical bits",
              [&](const std::string &text) { arguments.tolerance = parseShare("--tolerance", text); })
        ->needs(verify);
    CLI::Option *step = addWhole(command, "--step", arguments.step, 1, "Rebuild this step, from 1, at full resolution");
    step->default_str("")->excludes(verify);
    CLI::Option *frame = addWhole(command, "--frame", arguments.inputs.frame, 0,
                                  "Rebuild a data set's attack on this frame, and add it to the project as a run");
    frame->default_str("")->excludes(verify)->excludes(step);
    addPointChoice(command, arguments.point, "to rebuild it at", frame);
    command
        .add_flag("--activations", arguments.tracesActivations,
                  "Measure how far an attack's result, and noise, move each module's outputs, and store that")
        ->excludes(verify)
        ->excludes(step);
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
    addWhole(command, "--with", arguments.otherRun, 1, "Set this run beside the report's own")
        ->default_str("")
        ->needs("--report");
    command
        .add_option("--plot", arguments.plots,
                    "loss, memory, sweep, plan or search, as a PNG or a PDF; may be repeated")
        ->type_name("KIND:FILE")
        ->allow_extra_args(false);
    command.add_option("--texture", arguments.textures, "A trained patch, at its size in centimetres; may be repeated")
        ->type_name("P.png|P.pdf")
        ->allow_extra_args(false);
    addPath(command, "--gradient", "G.npz", arguments.gradient, "The arrays of a stored gradient");
    addPath(command, "--csv", "FILE", arguments.csv, "The figures of every step, for a spreadsheet");
    addPath(command, "--figures", "F.json", arguments.figures, "All figures and settings, as JSON");
    CLI::Option *results = addPath(command, "--results", "R.json", arguments.results,
                                   "The attacked 3D boxes, as a results file of nuScenes' detection benchmark");
    addPointChoice(command, arguments.point, "to take them at", results);
    addTables(command, arguments);
    addPath(command, "--screenshot", "F.png", arguments.screenshot, "A picture of the project's window");
    command.add_flag("--command", arguments.printsCommand, "Print the command that makes the run again");
}

void addListings(CLI::App &objects, CLI::App &runs, CLI::App &compare, Arguments &arguments) {
    addProject(objects, arguments, "the newest with a prediction");
    addInputPaths(objects, arguments.inputs);
    addMachine(objects, arguments, "what is free", "the GPU with the most free memory, or else the CPU");
    CLI::Option *project = objects.get_option("project")->required(false)->description("Without one, the model is run");
    objects.get_option("--run")->needs(project);
    for (const char *option : {"--model", "--python", "--scene", "--frame", "--host"})
        project->excludes(option);
    runs.add_option("project", arguments.project, "The project")->type_name("FILE")->required();
    addProject(compare, arguments, "the newest");
    addWhole(compare, "--with", arguments.otherRun, 1, "The other run (default: the one before)")->default_str("");
}

void addScore(CLI::App &command, Arguments &arguments) {
    addPath(command, "--scene", "ROOT", arguments.inputs.scene,
            "A nuScenes data root, of which only the tables are read (default: the synthetic demo)");
    addPath(command, "--results", "R.json", arguments.results, "The boxes, in the benchmark's format")->required();
    addSplit(command, arguments, "Which of nuScenes' official splits (default: the smallest with the file's samples)");
    command
        .add_option("--frames", arguments.frames, "Score only this slice of the frames, numbered through all splits")
        ->type_name("FIRST:END:STRIDE");
}

/// As they were given, apart from those that say where and in how many parts.
std::vector<std::string> repeatedWords(const CLI::App &sweep) {
    constexpr auto Own =
        std::to_array<std::string_view>({"--slurm", "--shards", "--out", "--device", "--json", "--cost"});
    std::vector<std::string> words;
    for (const CLI::Option *option : sweep.get_options()) {
        const std::string name = option->get_name();
        for (const std::string &value : std::ranges::count(Own, name) == 0 ? option->results() : CLI::results_t()) {
            const bool isFlag = option->get_expected_min() == 0;
            if (isFlag || !value.empty())
                words.push_back(isFlag ? name : std::string(name).append("=").append(value));
        }
    }
    return words;
}

void addSweep(CLI::App &command, Arguments &arguments) {
    addAttack(command, arguments, /*takesOverlay=*/true);
    addFrames(command, arguments);
    command.get_option("--eps")->description("The largest change. Several, with commas, make a curve");
    addParsed(command, "--history", "clean|attacked",
              "What a model with history remembers: clean frames, by default, or the attacked ones",
              [&](const std::string &text) { arguments.history = parseHistory(text); });
    addWhole(command, "--stop-after", arguments.attackedFrames, 1,
             "Attack only this many frames of each scene, on an attacked history, and see how long the damage lasts")
        ->default_str("");
    CLI::Option *shard =
        addParsed(command, "--shard", "I/N",
                  "Take every N-th frame, or with history scene, from the I-th, for 'merge'; I counts from 0",
                  [&](const std::string &text) { arguments.shard = text; });
    CLI::Option *script = addPath(command, "--slurm", "SCRIPT", arguments.slurmScript,
                                  "Write a Slurm job array that runs this sweep, and do not run it");
    CLI::Option *count = addWhole(command, "--shards", arguments.shardCount, 1, "How many tasks that array has");
    script->excludes(shard)->excludes("--host")->needs(count->default_str("")->needs(script));
}

void addEvaluate(CLI::App &command, Arguments &arguments) {
    addSweep(command, arguments);
    for (const char *option : {"--attack",   "--step-size",  "--steps",   "--restarts",      "--no-random-start",
                               "--momentum", "--early-stop", "--overlay", "--corruption",    "--severity",
                               "--loss",     "--hardest",    "--bpda",    "--together-with", "--in-image",
                               "--on-boxes", "--on-plane",   "--size",    "--variation",     "--texture"})
        command.remove_option(command.get_option(option));
    command.add_flag("--cost", arguments.onlyCosts, "Only say which attacks would run, and what they would cost")
        ->excludes("--slurm");
}

void addTraining(CLI::App &command, Arguments &arguments) {
    addFrames(command, arguments);
    command.add_option("--held-out", arguments.heldOut, "How many frames to score it on, and not train it on")
        ->type_name("N|N%")
        ->capture_default_str();
    addWhole(command, "--batch", arguments.batch, 1, "How many frames each step's gradient is the mean of");
}

void addPatchTraining(CLI::App &command, Arguments &arguments) {
    addInput(command, arguments);
    addTraining(command, arguments);
    PatchTexts &patch = arguments.patch;
    addPatchPlace(command, patch);
    addWhole(command, "--steps", arguments.patchSteps, 1, "How many steps of Adam to take");
    command
        .add_option("--texels", patch.texels,
                    "How many the texture has across, unless it is in the image (default: 64)")
        ->type_name("N");
    command.add_option("--smoothness", patch.smoothness, "The weight of its total variation (default: 0.25)")
        ->type_name("VALUE");
    command
        .add_option("--printability", patch.printability,
                    "The weight of its distance from printable colours (default: 0.1)")
        ->type_name("VALUE");
    addLabel(command, arguments.label);
    addPath(command, "--out", "PROJECT", arguments.out, "The project, which is created if need be")->required();
}

void addHosts(CLI::App &command, Arguments &arguments) {
    const auto addField = [&](const char *option, const char *valueName, std::string Host::*member, const char *help) {
        return addParsed(command, option, valueName, help, [&arguments, member](const std::string &text) {
            Host host = arguments.addedHost.value_or(Host());
            host.*member = text;
            arguments.addedHost = host;
        });
    };
    CLI::Option *add = addField("--add", "NAME", &Host::name, "Add a server, or replace the one of that name");
    addField("--ssh", "DESTINATION", &Host::destination, "What to give ssh, such as user@host (default: the name)")
        ->needs(add);
    addField("--program", "PATH", &Host::program, "Blindspot on the server (default: blindspot, on its PATH)")
        ->needs(add);
    addField("--ssh-config", "FILE", &Host::sshConfig, "In place of ~/.ssh/config")->needs(add);
    addParsed(command, "--remove", "NAME", "Remove a server", [&](const std::string &name) {
        arguments.removedHost = name;
    })->excludes(add);
}

void declare(CLI::App &program, Arguments &arguments) {
    program.set_version_flag("--version", "blindspot " BLINDSPOT_VERSION);
    program.require_subcommand(0, 1);
    program.add_option("project", arguments.project, "A project to open in the window")->type_name("FILE");
    addInputPaths(program, arguments.inputs);
    const auto addCommand = [&](const char *name, Command *command, const char *help) -> CLI::App & {
        CLI::App &added = *program.add_subcommand(name, help);
        added.callback([&arguments, &added, command] {
            const CLI::Option *frame = added.get_option_no_throw("--frame");
            arguments.command = command;
            arguments.hasFrame = frame != nullptr && frame->count() > 0;
            if (command == sweepCommand || command == evaluateCommand)
                arguments.sweepWords = repeatedWords(added);
        });
        added.add_flag("--json")->description("Print the result as one JSON object");
        return added;
    };

    CLI::App &attack = addCommand("attack", attackCommand, "Attack a frame, and add the run to a project");
    addAttack(attack, arguments, /*takesOverlay=*/true);
    addQuestions(attack, arguments);

    addSweep(addCommand("sweep", sweepCommand, "Attack every frame, and report the figures over all of them"),
             arguments);

    addEvaluate(addCommand("evaluate", evaluateCommand, "Take the worst case over several attacks, on every frame"),
                arguments);
    CLI::App &merge = addCommand("merge", mergeCommand, "Join the shards of a sweep into one run");
    merge.add_option("projects", arguments.mergedProjects, "The projects that hold the shards")
        ->type_name("FILE")
        ->required();
    addPath(merge, "--out", "PROJECT", arguments.out, "The project, which is created if need be")->required();

    CLI::App &universal =
        addCommand("universal", universalCommand, "Train one perturbation for all frames, and score it on others");
    addAttack(universal, arguments, /*takesOverlay=*/false);
    addTraining(universal, arguments);
    addPatchTraining(
        addCommand("patch", patchCommand, "Train a printable patch, and score it on other frames and draws"),
        arguments);

    CLI::App &gradient = addCommand("gradient", gradientCommand, "Write the loss's gradient at the clean frame");
    addInput(gradient, arguments);
    addObject(gradient, arguments);
    addPath(gradient, "--out", "G.npy", arguments.out, "float32 [views, 3, height, width]")->required();
    addWhole(gradient, "--repeat", arguments.repeat, 1, "How many times to take it, for timing");

    addMeanGradient(
        addCommand("mean-gradient", meanGradientCommand, "Write the gradient of the mean loss over all frames"),
        arguments);

    CLI::App &plan = addCommand("plan", planCommand, "Predict memory and time, by module, without running");
    addInput(plan, arguments);
    addSettings(plan, arguments, Setting::Group::Attack);
    addInput(addCommand("check", checkCommand, "Say whether the model is sound to attack"), arguments);

    CLI::App &scene = addCommand("scene", sceneCommand, "List a scene's frames, and say what one has and lacks");
    addInputPaths(scene, arguments.inputs);
    addSplit(scene, arguments, "List only this split of nuScenes, and without --frame describe its first frame");
    scene.get_option("--model")->description("The model whose card names the cameras and classes (default: none)");

    addListings(addCommand("objects", objectsCommand, "List what the model sees in a frame, or what a run did to that"),
                addCommand("runs", runsCommand, "List a project's runs, with their settings and figures"),
                addCommand("compare", compareCommand, "Set two runs' settings, figures and objects side by side"),
                arguments);
    addScore(addCommand("score", scoreCommand, "Give nuScenes' mAP and NDS for a results file; needs no model"),
             arguments);

    addRerun(addCommand("resume", resumeCommand, "Finish a project's interrupted runs"), arguments,
             "all that are unfinished");
    addReplay(addCommand("replay", replayCommand, "Compute stored runs again, to verify them or rebuild a step"),
              arguments);
    addExport(
        addCommand("export", exportCommand, "Write out a report, images, plots or figures; needs no model or display"),
        arguments);

    addHost(addCommand("devices", devicesCommand, "List the CPU and the GPUs, with the memory that each has free"),
            arguments.inputs, "Those of this server");
    addHosts(addCommand("hosts", hostsCommand, "List, add or remove the servers that --host can name"), arguments);
    addCommand("libtorch", libTorchCommand, "Say which PyTorch runs the models, or how to provide one");
    addCommand("doctor", doctorCommand, "Check this machine, and say how to mend what is wrong");
    addCommand("serve", serveCommand, "What --host runs on the server")
        .group("")
        ->add_option("service", arguments.service)
        ->check(CLI::IsMember({"jobs", "answers"}))
        ->required();
}

/// Those of the window, which the program itself takes.
void requireInputsInPlace(const CLI::App &program, const Arguments &arguments) {
    for (const std::string option : {"--model", "--python", "--scene", "--frame", "--host"}) {
        if (program.count(option) > 0 && arguments.command != nullptr)
            throw BadInput(option + " goes after the command.");
        if (program.count(option) > 0 && !arguments.project.empty())
            throw BadInput("The window opens a project, or " + option + ", not both.");
    }
}

} // namespace

bool parseArguments(int count, const char *const *words, Arguments &arguments) {
    arguments.json = std::find(words, words + count, std::string_view("--json")) != words + count;
    CLI::App program("Finds out how robust a multi-camera perception model is. With no command, opens the window.",
                     "blindspot");
    declare(program, arguments);
    for (const auto &[option, describe] :
         {std::pair("--print-man-page", &manPage), std::pair("--print-bash-completion", &bashCompletion)}) {
        if (count == 2 && std::string_view(words[1]) == option) {
            std::cout << describe(program);
            return false;
        }
    }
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
    requireInputsInPlace(program, arguments);
    requireNothingPassedOver(arguments);
    arguments.inputs = asGiven(arguments.inputs);
    return true;
}

} // namespace blindspot
