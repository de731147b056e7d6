#include "jobs/workers/devices.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/options.h"
#include "jobs/remote/link.h"
#include "jobs/remote/questions.h"
#include "jobs/workers/libtorch.h"
#include "protocol/codec.h"

namespace blindspot {

DeviceList listDevices(const std::string &host) {
    constexpr int PatienceMilliseconds = 60000; // A driver that has lost a GPU may never answer.
    if (!host.empty())
        return askForDevices(host);
    QProcess worker;
    worker.setProcessEnvironment(workerEnvironment());
    worker.start(workerProgram(), {"--devices"});
    worker.waitForFinished(PatienceMilliseconds);
    for (MessageReader reader; worker.bytesAvailable() > 0;) {
        const std::span<std::byte> space = reader.space();
        if (reader.advance(static_cast<size_t>(worker.read(reinterpret_cast<char *>(space.data()), std::ssize(space)))))
            return decode<DeviceList>(reader.take());
    }
    const std::string words = lastWordsIn(worker.readAllStandardError());
    throw std::runtime_error(
        "The worker did not list the devices: " + (words.empty() ? worker.errorString().toStdString() : words) + ".");
}

DefaultDevice defaultDevice(const std::string &host) {
    if (!qEnvironmentVariableIsEmpty(DeviceVariable)) {
        const std::string device = parseDevice(DeviceVariable, qEnvironmentVariable(DeviceVariable).toStdString());
        if (devicesIn(device).size() > 1)
            throw BadInput(std::string(DeviceVariable) + " must name one device; a sweep takes several by --device.");
        return {device};
    }
    DeviceList list = listDevices(host);
    std::erase_if(list.devices, [](const DeviceInfo &info) { return !namesGpu(info.device); });
    if (list.devices.empty())
        return {"cpu", "Computing on the CPU. " + joined(list.notes, " ")};
    const DeviceInfo &roomiest = *std::ranges::max_element(
        list.devices, {}, [](const DeviceInfo &info) { return info.freeBytes.value_or(info.totalBytes); });
    return {roomiest.device, "Computing on " + roomiest.device + " (" + roomiest.name + ", " + memoryText(roomiest) +
                                 "); --device chooses another."};
}

std::string memoryText(const DeviceInfo &device) {
    return (device.freeBytes ? formatBytes(*device.freeBytes) + " free of " : "") + formatBytes(device.totalBytes);
}

} // namespace blindspot
