#include "graph/unsupported.h"

#include "core/text.h"

#include <c10/util/Exception.h>

namespace blindspot {

std::string causeOf(const std::exception &error) {
    if (const auto *fromTorch = dynamic_cast<const c10::Error *>(&error))
        return firstLine(fromTorch->msg());
    std::string text = error.what();
    text.erase(text.find_last_not_of(" \n") + 1);
    text.erase(0, text.find_first_not_of(" \n"));
    // TorchScript's interpreter puts the cause after its tracebacks.
    const bool isTraceback = text.starts_with("The following operation failed in the TorchScript interpreter");
    return isTraceback ? text.substr(text.rfind('\n') + 1) : firstLine(text);
}

} // namespace blindspot
