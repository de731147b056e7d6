#include "core/input_geometry.h"
#include "core/text.h"
#include "graph/card/steps.h"
#include "graph/tensor_array.h"
#include "graph/unsupported.h"

#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/upsample_bilinear2d.h>

namespace blindspot {
namespace {

/// Made without a call, so that a trace takes it for a constant.
template <class T> at::Tensor constantOf(const Shape &shape, const std::vector<double> &numbers) {
    return toTensor(Array<T>(shape, std::vector<T>(numbers.begin(), numbers.end())));
}

/// [views, 4, 4], for the pixels of the model's input.
at::Tensor cameraToImage(const InputCard &card, const Frame &frame) {
    const InputGeometry geometry(card, {frame.height(), frame.width()});
    const at::Tensor change =
        constantOf<double>({3, 3}, {geometry.scaleAcross(), 0, static_cast<double>(-geometry.left), 0,
                                    geometry.scaleDown(), static_cast<double>(-geometry.top), 0, 0, 1});
    at::Tensor padded = at::eye(4, at::kDouble).repeat({std::ssize(frame.cameras), 1, 1});
    padded.narrow(1, 0, 3).narrow(2, 0, 3).copy_(change.matmul(toTensor(frame.calibration.intrinsics)));
    return padded;
}

at::Tensor matrices(const std::string &name, const InputCard &card, const Frame &frame) {
    const at::Tensor lidarToCamera = toTensor(frame.calibration.lidarToCamera);
    const at::Tensor lidarToEgo = toTensor(frame.calibration.lidarToEgo);
    if (name == "lidar2cam" || name == "lidar2ego")
        return name == "lidar2cam" ? lidarToCamera : lidarToEgo;
    if (name == "cam2lidar" || name == "cam2ego")
        return name == "cam2lidar" ? lidarToCamera.inverse() : lidarToEgo.matmul(lidarToCamera.inverse());
    if (name == "intrinsics")
        return cameraToImage(card, frame).narrow(1, 0, 3).narrow(2, 0, 3);
    const at::Tensor lidarToImage = cameraToImage(card, frame).matmul(lidarToCamera);
    return name == "ego2img" ? lidarToImage.matmul(lidarToEgo.inverse()) : lidarToImage;
}

} // namespace

at::Tensor modelImages(const at::Tensor &pixels, const InputCard &card) {
    const InputGeometry geometry(card, {pixels.size(2), pixels.size(3)});
    const auto perChannel = [&](const std::vector<double> &numbers) {
        return pixels.scalar_type() == at::kDouble ? constantOf<double>({3, 1, 1}, numbers)
                                                   : constantOf<float>({3, 1, 1}, numbers);
    };
    at::Tensor images = pixels;
    if (const Shape size{geometry.resized.height, geometry.resized.width}; geometry.resized != geometry.source)
        images = card.antialias ? at::_upsample_bilinear2d_aa(images, size, false)
                                : at::upsample_bilinear2d(images, size, false);
    if (geometry.cropped != geometry.resized)
        images = images.slice(2, geometry.top, geometry.top + geometry.cropped.height)
                     .slice(3, geometry.left, geometry.left + geometry.cropped.width);
    if (card.channels == "bgr")
        images = images.flip(1);
    if (card.scale != 1)
        images = images.mul(card.scale);
    if (!card.mean.empty())
        images = images.sub(perChannel(card.mean));
    if (!card.deviation.empty())
        images = images.div(perChannel(card.deviation));
    if (geometry.padded != geometry.cropped)
        images = at::constant_pad_nd(images, {0, geometry.padded.width - geometry.cropped.width, 0,
                                              geometry.padded.height - geometry.cropped.height});
    return (card.isChannelsLast() ? images.permute({0, 2, 3, 1}) : images).contiguous();
}

at::Tensor furtherInput(const ArgumentCard &argument, const InputCard &card, const Frame &frame) {
    if (argument.from == "constant") {
        const Shape given = argument.values.size() == 1 ? Shape() : argument.shape;
        return constantOf<double>(given, argument.values).expand(argument.shape);
    }
    const bool isPoints = argument.from == "points";
    if (isPoints ? frame.points.empty() : frame.calibration.empty())
        throw UnsupportedModel("takes " + inQuotes(argument.from) + ", but this frame has no " +
                               (isPoints ? "lidar points" : "calibration") +
                               "; give a nuScenes data root, with its tables, as the scene");
    return isPoints ? toTensor(frame.points).narrow(1, 0, argument.columns) : matrices(argument.from, card, frame);
}

} // namespace blindspot
