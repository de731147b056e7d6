#include "cli/commands.h"
#include "cli/outcome.h"
#include "core/text.h"
#include "jobs/remote/link.h"
#include "jobs/server/answers.h"
#include "jobs/server/relay.h"
#include "jobs/workers/devices.h"
#include "jobs/workers/libtorch.h"

#include <iomanip>
#include <iostream>
#include <sstream>

// The commands about what there is to compute on.
namespace blindspot {

int devicesCommand(const Arguments &arguments) {
    const DeviceList list = listDevices(arguments.inputs.host);
    std::ostringstream text;
    Json devices = Json::array();
    for (const DeviceInfo &info : list.devices) {
        text << std::left << std::setw(9) << info.device << std::setw(30) << memoryText(info) << info.name
             << (info.nvmlIndex ? " (GPU " + std::to_string(*info.nvmlIndex) + " in nvidia-smi)" : "") << '\n';
        Json device{{"device", info.device}, {"name", info.name}, {"total_bytes", info.totalBytes}};
        if (info.freeBytes)
            device["free_bytes"] = *info.freeBytes;
        if (!info.uuid.empty())
            device["uuid"] = info.uuid;
        if (info.nvmlIndex)
            device["nvml_index"] = *info.nvmlIndex;
        devices.push_back(device);
    }
    for (const std::string &note : list.notes)
        text << note << '\n';
    return reportSuccess(arguments, text.str(), {{"devices", devices}, {"notes", list.notes}});
}

int hostsCommand(const Arguments &arguments) {
    if (arguments.addedHost)
        saveHost(*arguments.addedHost);
    if (arguments.removedHost)
        removeHost(*arguments.removedHost);
    std::string text;
    Json hosts = Json::array();
    for (const Host &host : knownHosts()) {
        if (!host.problem.empty()) {
            text += host.name + " cannot be used. " + host.problem + '\n';
            hosts.push_back({{"name", host.name}, {"problem", host.problem}});
            continue;
        }
        text += host.name + ": ssh " + (host.sshConfig.empty() ? "" : "-F " + host.sshConfig + " ") +
                host.sshDestination() + ", which runs " + host.programThere() + '\n';
        hosts.push_back({{"name", host.name},
                         {"destination", host.sshDestination()},
                         {"program", host.programThere()},
                         {"ssh_config", host.sshConfig}});
    }
    return reportSuccess(arguments,
                         text.empty() ? "There are no servers; 'blindspot hosts --add NAME' adds one.\n" : text,
                         {{"hosts", hosts}});
}

int libTorchCommand(const Arguments &arguments) {
    const LibTorch &found = findLibTorch();
    const std::string folder = found.folder.toStdString();
    return reportSuccess(arguments,
                         "PyTorch " + found.version + " in " + inQuotes(folder) + ": " + found.origin + ".\n",
                         {{"torch", found.version}, {"folder", folder}});
}

int serveCommand(const Arguments &arguments) {
    std::cout << '\n' << greeting() << '\n' << std::flush; // The login may have left a line unfinished.
    Channel channel;
    if (arguments.service == "jobs")
        relayJobs(channel);
    answerQuestion(channel);
    return 0;
}

} // namespace blindspot
