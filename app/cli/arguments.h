#pragma once

#include "cli/commands.h"
#include "jobs/options/data_set_jobs.h"
#include "jobs/options/evaluations.h"
#include "jobs/options/inputs.h"
#include "jobs/options/patch_jobs.h"
#include "jobs/options/settings.h"
#include "jobs/remote/hosts.h"
#include "jobs/run/run.h"

namespace blindspot {

class Drawer;

/// The command line as typed. Texts that need the frame to be understood are parsed by makeOrder().
struct Arguments {
    Command *command = nullptr;     ///< Null for the window.
    const Drawer *drawer = nullptr; ///< Null in the program that cannot draw.
    InputPaths inputs;
    std::vector<std::string> views;
    std::vector<std::string> regions;
    std::vector<std::string> masks;
    std::string masksFrom;
    JobSpec spec; ///< Its aim, device, precision and budget.
    SettingTexts settings;
    std::string overlay;
    std::vector<std::string> transferModels;
    std::vector<std::string> partnerModels;
    PatchTexts patch;
    int patchSteps = DefaultPatchSteps;
    bool onlyCosts = false;
    std::string object; ///< A name, or "all".
    std::string goal;
    std::string pixels;
    bool searchesEps = false;
    bool searchesShare = false;
    bool tracesActivations = false;
    bool hasDevice = false;
    bool hasFrame = false;
    RunLabel label;
    std::string out;

    std::string frames;
    std::string split; ///< Empty for the scene's default.
    std::string heldOut = DefaultHeldOut;
    int batch = DefaultBatch;
    bool isOfWeights = false;
    std::string vector;

    std::optional<std::string> shard;
    std::string slurmScript;
    int shardCount = 0;
    std::optional<History> history;
    int attackedFrames = 0;
    int repeat = 1;
    std::vector<std::string> sweepWords; ///< The options that every shard's command repeats.
    std::vector<std::string> mergedProjects;

    std::optional<Host> addedHost;
    std::optional<std::string> removedHost;
    std::string service;

    std::string project;
    RunId run = 0; ///< 0 if none was named.
    RunId otherRun = 0;
    bool verifies = false;
    std::optional<double> tolerance;
    int step = 0;

    std::string images;
    std::string gradient;
    std::string screenshot;
    std::string csv;
    std::string figures;
    std::string results; ///< nuScenes' results file, to write or to score.
    PointChoice point;
    std::vector<std::string> tables; ///< These three are of `tableRuns`, or if that is empty, of all.
    std::vector<std::string> matrices;
    std::vector<std::string> corruptionTables;
    std::vector<RunId> tableRuns;
    RunId baseline = 0;
    std::vector<std::string> reports;
    std::vector<std::string> plots;
    std::vector<std::string> textures;
    bool printsCommand = false;
    bool json = false;

    bool isOnDataSet() const {
        return command == sweepCommand || command == evaluateCommand || command == universalCommand ||
               command == patchCommand || command == meanGradientCommand;
    }
    bool writesTables() const { return !tables.empty() || !matrices.empty() || !corruptionTables.empty(); }

    bool isOfAllObjects() const { return object == "all"; }
    bool draws() const { return !screenshot.empty() || !reports.empty() || !plots.empty() || !textures.empty(); }
};

/// Returns false if it has printed the help or the version, and nothing is left to do.
/// Throws BadInput, with `arguments.json` set, for a command line that makes no sense.
bool parseArguments(int count, const char *const *words, Arguments &arguments);

} // namespace blindspot
