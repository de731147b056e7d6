#pragma once

#include "protocol/devices.h"
#include "protocol/job.h"
#include "scene/scene.h"

// What is asked of a server about its files and devices. Each question has a link of its own, so any thread may ask,
// and nothing is left to break in between. They wait for the answer, and throw BadInput.
namespace blindspot {

/// With the paths as the server has them, and the model's card. Only if `needsModel` does no model mean the demo's.
JobSpec askForFiles(const JobSpec &typed, bool needsModel);
/// Its frames are read on the server as they are wanted.
std::shared_ptr<const Scene> askForScene(const JobSpec &spec, const IndexProgress &progress);
/// For DataSet::contentSha256.
std::string askForContentSha256(const JobSpec &spec);
DeviceList askForDevices(const std::string &host);

} // namespace blindspot
