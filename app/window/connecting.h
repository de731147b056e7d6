#pragma once

#include "jobs/remote/hosts.h"
#include "widgets/common/banner.h"
#include "widgets/common/labels.h"
#include "window/open_inputs.h"

namespace blindspot {

/// The button with which the user lets a project's runs reach their server. None if it is not among the user's own.
inline Banner::Remedy connectingRemedy(OpenInputs &open, const std::string &host, const std::function<void()> &then) {
    if (!isKnownHost(host))
        return {};
    return {OpenInputs::tr("Connect to %1").arg(toQt(host)), [&open, host, then] {
                open.chooseHost(host);
                then();
            }};
}

} // namespace blindspot
