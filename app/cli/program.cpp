#include "cli/program.h"

#include "cli/commands.h"
#include "cli/outcome.h"
#include "core/errors.h"

#include <QCoreApplication>

#include <csignal>

namespace blindspot {
namespace {

int runCommand(const Arguments &arguments) {
    switch (arguments.command) {
    case Command::Attack:
        return attackCommand(arguments);
    case Command::Gradient:
        return gradientCommand(arguments);
    case Command::Plan:
        return planCommand(arguments);
    case Command::Check:
        return checkCommand(arguments);
    case Command::Sweep:
        return sweepCommand(arguments);
    case Command::Universal:
        return universalCommand(arguments);
    case Command::MeanGradient:
        return meanGradientCommand(arguments);
    case Command::Resume:
        return resumeCommand(arguments);
    case Command::Replay:
        return replayCommand(arguments);
    case Command::Scene:
        return sceneCommand(arguments);
    case Command::Merge:
        return mergeCommand(arguments);
    case Command::Devices:
        return devicesCommand(arguments);
    case Command::Hosts:
        return hostsCommand(arguments);
    case Command::LibTorch:
        return libTorchCommand(arguments);
    case Command::Doctor:
        return doctorCommand(arguments);
    case Command::Serve:
        return serveCommand(arguments);
    default:
        return exportCommand(arguments, /*drawer=*/nullptr);
    }
}

} // namespace

int runProgram(int count, char **words, const std::function<int(const Arguments &)> &draw) {
    (void)std::signal(SIGXFSZ, SIG_IGN); // A write past `ulimit -f` should fail as one to a full disk does.
    Arguments arguments;
    try {
        if (!parseArguments(count, words, arguments))
            return 0;
        if (arguments.command == Command::Window || arguments.draws())
            return draw(arguments);
        const QCoreApplication application(count, words);
        return runCommand(arguments);
    } catch (const Cancelled &) {
        return reportFailure(arguments, {Outcome::Cancelled});
    } catch (const BadInput &error) {
        return reportFailure(arguments, {Outcome::BadInput, error.what()});
    } catch (const std::exception &error) {
        return reportFailure(arguments, {Outcome::Failed, error.what()});
    }
}

} // namespace blindspot
