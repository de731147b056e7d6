#include "suite.h"

#include <iostream>
#include <map>

namespace blindspot {
namespace {

std::map<std::string, SuiteMain> &suites() {
    static std::map<std::string, SuiteMain> all;
    return all;
}

} // namespace

bool addSuite(const char *name, SuiteMain run) noexcept { return suites().emplace(name, run).second; }

} // namespace blindspot

int main(int count, char **words) {
    const auto &suites = blindspot::suites();
    const auto chosen = suites.find(count > 1 ? words[1] : "");
    if (chosen == suites.end()) {
        std::cerr << "Name one of these suites:\n";
        for (const auto &[name, run] : suites)
            std::cerr << name << '\n';
        return 2;
    }
    words[1] = words[0];
    return chosen->second(count - 1, words + 1);
}
