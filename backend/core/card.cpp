#include "core/card.h"

#include <algorithm>
#include <set>

namespace blindspot {

bool areCameraNames(const std::vector<std::string> &names) {
    const auto isPlain = [](const std::string &name) {
        return !name.empty() && name[0] != '.' && name.find_first_of(std::string("/\\,:\0", 5)) == std::string::npos;
    };
    return !names.empty() && std::ranges::all_of(names, isPlain) &&
           std::set(names.begin(), names.end()).size() == names.size();
}

} // namespace blindspot
