#pragma once

#include <string>

namespace CLI {
class App;
}

// Made from the declared commands when the program is built, so that neither can fall behind them.
namespace blindspot {

std::string manPage(const CLI::App &program);
std::string bashCompletion(const CLI::App &program);

} // namespace blindspot
