#include "cli/program.h"

#include "cli/commands.h"
#include "cli/object_order.h"
#include "cli/outcome.h"
#include "core/errors.h"

#include <QCoreApplication>

#include <csignal>

namespace blindspot {

int runProgram(int count, char **words, const std::function<int(const Arguments &)> &draw) {
    (void)std::signal(SIGXFSZ, SIG_IGN); // A write past `ulimit -f` should fail as one to a full disk does.
    Arguments arguments;
    try {
        if (!parseArguments(count, words, arguments))
            return 0;
        if (arguments.command == nullptr || arguments.draws())
            return draw(arguments);
        const QCoreApplication application(count, words);
        return arguments.command(arguments);
    } catch (const Cancelled &) {
        return reportFailure(arguments, {Outcome::Cancelled});
    } catch (const JobFailed &failure) {
        return reportFailure(arguments, {failure.outcome, failure.what()});
    } catch (const BadInput &error) {
        return reportFailure(arguments, {Outcome::BadInput, error.what()});
    } catch (const std::exception &error) {
        return reportFailure(arguments, {Outcome::Failed, error.what()});
    }
}

} // namespace blindspot
