#include "jobs/options/options.h"

#include "core/errors.h"
#include "core/text.h"
#include "protocol/devices.h"
#include "scene/camera_names.h"
#include "scene/image_file.h"

#include <QRegularExpression>
#include <QStringList>

#include <cmath>

namespace blindspot {
namespace {

QRegularExpressionMatch matchWhole(const char *pattern, const std::string &text) {
    const QRegularExpression expression(QRegularExpression::anchoredPattern(pattern),
                                        QRegularExpression::CaseInsensitiveOption);
    return expression.match(QString::fromStdString(text).trimmed());
}

std::string findCamera(const std::string &option, const std::string &name, const Frame &frame) {
    for (const std::string &camera : frame.cameras) {
        if (camera == name)
            return camera;
    }
    for (const std::string &camera : frame.cameras) {
        if (matchCamera(name, camera) == NameMatch::Exact)
            return camera;
    }
    throw BadInput(option + " names " + inQuotes(name) + ", but the cameras are " + joined(frame.cameras) + ".");
}

Region parseRegion(const std::string &text, const Frame &frame) {
    const auto match = matchWhole(R"((.+):\s*(-?\d{1,9})\s*,\s*(-?\d{1,9})\s*,\s*(-?\d{1,9})\s*,\s*(-?\d{1,9}))", text);
    if (!match.hasMatch())
        throw BadInput("--region " + inQuotes(text) + " must be a camera and whole pixels X,Y,W,H, as in " +
                       frame.cameras.front() + ":100,50,200,120.");
    const auto number = [&](int group) { return match.captured(group).toInt(); };
    Region region{findCamera("--region", match.captured(1).toStdString(), frame), number(2), number(3), number(4),
                  number(5)};
    if (region.width <= 0 || region.height <= 0)
        throw BadInput("--region " + text + " is empty; its width and height must be at least 1.");
    if (!region.liesInside(frame))
        throw BadInput("--region " + text + " reaches outside its " + frame.sizeOf(region.camera).text() + " image.");
    return region;
}

} // namespace

double parsePixelAmount(const std::string &option, const std::string &text) {
    const QStringList parts = QString::fromStdString(text).split('/');
    bool isNumerator = false;
    bool isDenominator = parts.size() == 1;
    const double numerator = parts[0].toDouble(&isNumerator);
    const double amount = parts.size() == 2 ? numerator / parts[1].toDouble(&isDenominator) : numerator;
    if (!isNumerator || !isDenominator || !std::isfinite(amount) || amount < 0)
        throw BadInput(option + " " + inQuotes(text) + " must be a number from 0 to 1, or a fraction such as 8/255.");
    if (amount > 1 && parts.size() == 1 && amount <= 255)
        throw BadInput(option + " " + text + " is more than the whole pixel range of 0 to 1; did you mean " + text +
                       "/255?");
    if (amount > 1)
        throw BadInput(option + " " + text + " is more than the whole pixel range of 0 to 1.");
    return amount;
}

double parseShare(const std::string &option, const std::string &text) {
    const auto match = matchWhole(R"(([^%]+?)\s*(%?))", text);
    bool isNumber = false;
    const double share = match.captured(1).toDouble(&isNumber) / (match.captured(2).isEmpty() ? 1 : 100);
    if (!isNumber || std::isnan(share) || share < 0 || share > 1)
        throw BadInput(option + " " + inQuotes(text) + " must be a share from 0 to 1, such as 0.05 or 5%.");
    return share;
}

int64_t parseWhole(const std::string &option, const std::string &text, int64_t least, int64_t most) {
    bool isNumber = false;
    const int64_t value = QString::fromStdString(text).toLongLong(&isNumber);
    if (!isNumber || value < least || value > most)
        throw BadInput(option + " " + inQuotes(text) + " must be a whole number from " + std::to_string(least) +
                       " to " + std::to_string(most) + ".");
    return value;
}

int64_t parseBytes(const std::string &option, const std::string &text) {
    const auto match = matchWhole(R"((\d+\.?\d*|\.\d+)\s*([KMGT]?)(i?)(B?))", text);
    const qsizetype power = match.captured(2).isEmpty() ? 0 : QString("KMGT").indexOf(match.captured(2).toUpper()) + 1;
    const bool isDecimal = match.captured(3).isEmpty() && !match.captured(4).isEmpty();
    const double bytes = match.captured(1).toDouble() * std::pow(isDecimal ? 1000 : 1024, power);
    const bool lacksUnit = match.captured(2).isEmpty() && match.captured(4).isEmpty() && bytes < MiB;
    if (!match.hasMatch() || lacksUnit || bytes < 1 || bytes > 1e18)
        throw BadInput(option + " " + inQuotes(text) + " must be an amount of memory, such as 3GiB or 800MiB.");
    return static_cast<int64_t>(bytes);
}

std::string parseDevice(const std::string &option, const std::string &text) {
    std::vector<std::string> devices;
    for (const std::string &one : devicesIn(text)) {
        const auto match = matchWhole(R"((cpu)|cuda(?::(\d{1,2}))?)", one);
        if (!match.hasMatch() || devices.size() == MostDevices)
            throw BadInput(option + " " + inQuotes(text) + " must be cpu or cuda:N, or up to " +
                           std::to_string(MostDevices) + " of them with commas.");
        devices.push_back(match.captured(1).isEmpty() ? "cuda:" + std::to_string(match.captured(2).toInt()) : "cpu");
    }
    return joined(devices, ",");
}

Precision parsePrecision(const std::string &option, const std::string &text) {
    const auto match = matchWhole("(float32|fp32)|(tf32)|bfloat16|bf16", text);
    if (!match.hasMatch())
        throw BadInput(option + " " + inQuotes(text) + " must be float32, tf32 or bfloat16.");
    return match.capturedLength(1) > 0 ? Precision::Float32
                                       : (match.capturedLength(2) > 0 ? Precision::Tf32 : Precision::Bfloat16);
}

Selection parseSelection(const std::vector<std::string> &views, const std::vector<std::string> &regions,
                         const Frame &frame, std::vector<Mask> masks) {
    Selection selection{.masks = std::move(masks)};
    for (const std::string &view : views)
        selection.views.push_back(findCamera("--views", view, frame));
    for (const std::string &region : regions)
        selection.regions.push_back(parseRegion(region, frame));
    return selection.empty() ? Selection{frame.cameras, {}} : selection;
}

Mask parseMask(const std::string &text, const Frame &frame) {
    const size_t colon = text.find(':');
    if (colon == std::string::npos)
        throw BadInput("--mask " + inQuotes(text) + " must be a camera and an image, as in " + frame.cameras.front() +
                       ":mask.png.");
    const std::string camera = findCamera("--mask", text.substr(0, colon), frame);
    const Array<uint8_t> pixels = readMaskImage(text.substr(colon + 1), frame, camera);
    if (std::ranges::none_of(pixels.elements(), std::identity()))
        throw BadInput("The mask " + inQuotes(text.substr(colon + 1)) + " is black or transparent all over.");
    return Mask::of(camera, pixels.elements());
}

Aim parseAim(const std::string &text) {
    const auto match = matchWhole(R"((\d{1,9}):([^,]+),([^,]+),([^,]+),([^,]+))", text);
    const auto edge = [&](int group) {
        bool isNumber = false;
        const double share = match.captured(group).toDouble(&isNumber);
        return isNumber && share >= 0 && share <= 1 ? share : NAN;
    };
    const Aim aim{match.captured(1).toInt(), edge(2), edge(3), edge(4), edge(5)};
    if (!(aim.left < aim.right) || !(aim.top < aim.bottom))
        throw BadInput("--aim " + inQuotes(text) +
                       " must be a map and its edges LEFT,TOP,RIGHT,BOTTOM from 0 to 1, as in 0:0.25,0,0.75,0.5.");
    return aim;
}

} // namespace blindspot
