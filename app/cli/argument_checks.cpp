#include "cli/argument_checks.h"

#include "core/errors.h"
#include "core/text.h"
#include "protocol/devices.h"

#include <algorithm>
#include <array>

namespace blindspot {

void requireNothingPassedOver(const Arguments &arguments) {
    if (arguments.command == exportCommand && !arguments.gradient.empty() && arguments.run == 0 &&
        (!arguments.images.empty() || !arguments.results.empty() || arguments.draws()))
        throw BadInput("--gradient is of another run than images, results, reports and plots; export it by itself, or "
                       "give --run.");
    constexpr std::array MaySpread{sweepCommand, evaluateCommand, resumeCommand, replayCommand};
    if (devicesIn(arguments.spec.device).size() > 1 && std::ranges::count(MaySpread, arguments.command) == 0)
        throw BadInput("Only a sweep is spread over several devices; give --device one.");
    if (arguments.command == exportCommand && arguments.images.empty() && arguments.csv.empty() &&
        arguments.gradient.empty() && arguments.figures.empty() && arguments.results.empty() && !arguments.draws() &&
        !arguments.printsCommand && !arguments.writesTables() && arguments.baseline == 0)
        throw BadInput("export needs --images, --report or another thing to write; see 'blindspot export --help'.");
    if (arguments.isOfAllObjects() && (!arguments.searchesEps || !arguments.goal.empty() || !arguments.pixels.empty() ||
                                       arguments.settings.contains("--target")))
        throw BadInput("--object all goes with --smallest-eps, and takes no goal, target or pixels.");
    if (!arguments.pixels.empty() && !lowerCase(arguments.pixels).starts_with("strongest") &&
        !(arguments.views.empty() && arguments.regions.empty() && arguments.masks.empty() &&
          arguments.masksFrom.empty()))
        throw BadInput("--pixels " + arguments.pixels + " selects the pixels itself; leave out the other selection.");
    if (arguments.command == replayCommand && !arguments.verifies && !arguments.hasFrame &&
        !arguments.tracesActivations && arguments.images.empty() && arguments.gradient.empty())
        throw BadInput("replay needs --verify, --frame, --activations, or --step with --images or --gradient; see "
                       "'blindspot replay --help'.");
}

} // namespace blindspot
