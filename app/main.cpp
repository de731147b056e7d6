#include "cli/program.h"
#include "cli/window_program.h"
#include "core/errors.h"

#include <unistd.h>

#include <system_error>

// NOLINTNEXTLINE(bugprone-exception-escape): if reporting a failure fails too, nothing is left to do.
int main(int count, char **words) {
    using namespace blindspot;
    return runProgram(count, words, [&](const Arguments &) -> int {
        if (const std::string problem = whyWindowCannotStart(); !problem.empty())
            throw BadInput(problem);
        execv(windowProgram().toLocal8Bit(), words);
        throw std::system_error(errno, std::generic_category(), "The window's program cannot be run");
    });
}
