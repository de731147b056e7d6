#include "core/input_geometry.h"
#include "core/text.h"
#include "graph/card/motion.h"
#include "graph/card/steps.h"
#include "graph/tensor_array.h"
#include "graph/unsupported.h"

#include <ATen/ops/_upsample_bicubic2d_aa.h>
#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/upsample_bicubic2d.h>
#include <ATen/ops/upsample_bilinear2d.h>

namespace blindspot {
namespace {

/// Made without a call, so that a trace takes it for a constant.
template <class T> at::Tensor constantOf(const Shape &shape, const std::vector<double> &numbers) {
    return toTensor(Array<T>(shape, std::vector<T>(numbers.begin(), numbers.end())));
}

/// [views, 4, 4]: from the source images' pixels to those of the model's input.
at::Tensor resizeAndCrop(const InputCard &card, const Frame &frame) {
    Tensors views;
    for (size_t view = 0; view < frame.cameras.size(); ++view) {
        const InputGeometry geometry(card, frame.sizeOf(view));
        views.push_back(
            constantOf<double>({4, 4}, {geometry.scaleAcross(), 0, 0, static_cast<double>(-geometry.left), //
                                        0, geometry.scaleDown(), 0, static_cast<double>(-geometry.top),    //
                                        0, 0, 1, 0, 0, 0, 0, 1}));
    }
    return at::stack(views);
}

/// [views, 4, 4], for the pixels of the model's input.
at::Tensor cameraToImage(const InputCard &card, const Frame &frame) {
    const at::Tensor steps = resizeAndCrop(card, frame).narrow(1, 0, 3);
    const at::Tensor change = steps.narrow(2, 0, 3).clone();
    change.select(2, 2).add_(steps.select(2, 3)); // A pixel comes multiplied by its depth.
    at::Tensor padded = at::eye(4, at::kDouble).repeat({std::ssize(frame.cameras), 1, 1});
    padded.narrow(1, 0, 3).narrow(2, 0, 3).copy_(change.matmul(toTensor(frame.calibration.intrinsics)));
    return padded;
}

/// Those that leave out the car's movement between the sensors' moments.
at::Tensor staticMatrices(const std::string &name, const Calibration &calibration) {
    at::Tensor egoToCamera = toTensor(calibration.egoToCamera);
    if (name == "ego2cam_static")
        return egoToCamera;
    return name == "cam2first" ? egoToCamera[0].matmul(egoToCamera.inverse()) : egoToCamera.inverse();
}

at::Tensor matrices(const std::string &name, const InputCard &card, const Frame &frame) {
    const Calibration &calibration = frame.calibration;
    if (name == "source2img")
        return resizeAndCrop(card, frame);
    const bool isStatic = name.ends_with("_static") || name == "cam2first";
    if (calibration.empty() || ((isStatic || name == "level2cam") && calibration.egoToCamera.empty()))
        throw UnsupportedModel(
            "takes " + inQuotes(name) +
            ", but this frame has no calibration; give a nuScenes data root, with its tables, as the scene");
    if (isStatic)
        return staticMatrices(name, calibration);
    if (name == "source_intrinsics")
        return toTensor(calibration.intrinsics);
    const at::Tensor lidarToCamera = toTensor(calibration.lidarToCamera);
    const at::Tensor lidarToEgo = toTensor(calibration.lidarToEgo);
    if (name == "lidar2cam" || name == "lidar2ego")
        return name == "lidar2cam" ? lidarToCamera : lidarToEgo;
    if (name == "cam2lidar" || name == "cam2ego")
        return name == "cam2lidar" ? lidarToCamera.inverse() : lidarToEgo.matmul(lidarToCamera.inverse());
    if (name == "level2cam")
        return lidarToCamera.matmul(toTensor(calibration.egoToLevel).matmul(lidarToEgo).inverse());
    const at::Tensor lenses = cameraToImage(card, frame);
    if (name == "intrinsics" || name == "cam2img")
        return name == "cam2img" ? lenses : lenses.narrow(1, 0, 3).narrow(2, 0, 3);
    const at::Tensor lidarToImage = lenses.matmul(lidarToCamera);
    return name == "ego2img" ? lidarToImage.matmul(lidarToEgo.inverse()) : lidarToImage;
}

/// Those by view go on through the earlier frames that the model takes at once.
at::Tensor matricesOfFrames(const std::string &name, const InputCard &card, const Frame &frame, const Past &past) {
    Tensors frames{matrices(name, card, frame)};
    for (size_t back = 1; std::cmp_less(back, card.frames) && frames.front().dim() == 3; ++back) {
        Frame earlier = frame;
        if (!past.frames.empty() && !frame.calibration.empty())
            earlier.calibration = seenFrom(frame, past.frameBack(back).frame);
        frames.push_back(matrices(name, card, earlier));
    }
    return frames.size() == 1 ? frames.front() : at::cat(frames);
}

at::Tensor resized(const at::Tensor &images, const Shape &size, const InputCard &card) {
    if (card.interpolation == "bilinear")
        return card.antialias ? at::_upsample_bilinear2d_aa(images, size, false)
                              : at::upsample_bilinear2d(images, size, false);
    // It overshoots at edges, where an 8-bit image is clipped.
    return (card.antialias ? at::_upsample_bicubic2d_aa(images, size, false)
                           : at::upsample_bicubic2d(images, size, false))
        .clamp(0, 1);
}

/// For views of one size.
at::Tensor afterSteps(const at::Tensor &pixels, const InputCard &card) {
    const InputGeometry geometry(card, {pixels.size(2), pixels.size(3)});
    const auto perChannel = [&](const std::vector<double> &numbers) {
        const Shape shape{std::ssize(numbers), 1, 1};
        return pixels.scalar_type() == at::kDouble ? constantOf<double>(shape, numbers)
                                                   : constantOf<float>(shape, numbers);
    };
    at::Tensor images = pixels;
    if (geometry.resized != geometry.source)
        images = resized(images, {geometry.resized.height, geometry.resized.width}, card);
    if (geometry.cropped != geometry.resized)
        images = images.slice(2, geometry.top, geometry.top + geometry.cropped.height)
                     .slice(3, geometry.left, geometry.left + geometry.cropped.width);
    if (card.channels == "bgr")
        images = images.flip(1);
    if (card.channels == "grey") // ITU-R BT.601, as in PIL and OpenCV.
        images = images.mul(perChannel({0.299, 0.587, 0.114})).sum(1, /*keepdim=*/true);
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

} // namespace

at::Tensor modelImages(const at::Tensor &pixels, const InputCard &card, const std::vector<Extent> &viewSizes) {
    if (viewSizes.empty())
        return afterSteps(pixels, card);
    Tensors views;
    for (int64_t view = 0; view < pixels.size(0); ++view) {
        const auto [height, width] = viewSizes[views.size() % viewSizes.size()];
        views.push_back(afterSteps(pixels.slice(0, view, view + 1).slice(2, 0, height).slice(3, 0, width), card));
    }
    return at::cat(views);
}

Extent modelImageSize(const InputCard &card, const Frame &frame) {
    const Extent first = InputGeometry(card, frame.sizeOf(0)).padded;
    for (size_t view = 0; view < frame.cameras.size(); ++view) {
        const InputGeometry geometry(card, frame.sizeOf(view));
        if (const std::string problem = geometry.problem(); !problem.empty())
            throw UnsupportedModel("has a card " + problem);
        if (geometry.padded != first)
            throw UnsupportedModel("takes all views at one size, but " + frame.cameras.front() + " comes to " +
                                   first.text() + " and " + frame.cameras[view] + " to " + geometry.padded.text() +
                                   R"(; give it a card such as {"input": {"resize": )" +
                                   formatShape(Shape{geometry.padded.height, geometry.padded.width}) + "}}");
    }
    return first;
}

at::Tensor furtherInput(const ArgumentCard &argument, const InputCard &card, const Frame &frame, const Past &past) {
    if (argument.from == "constant") {
        const Shape given = argument.values.size() == 1 ? Shape() : argument.shape;
        return constantOf<double>(given, argument.values).expand(argument.shape);
    }
    if (argument.from == "points" && frame.points.empty())
        throw UnsupportedModel("takes 'points', but this frame has no lidar points; give a nuScenes data root, with "
                               "its tables, as the scene");
    if (argument.from == "points")
        return toTensor(frame.points).narrow(1, 0, argument.columns);
    const std::string name = argument.source();
    at::Tensor whole = motionInput(name, frame, past);
    if (!whole.defined())
        whole = matricesOfFrames(name, card, frame, past);
    if (name == argument.from)
        return whole;
    const at::Tensor rows = whole.narrow(-2, 0, 3);
    return argument.from.ends_with(".rotation") ? rows.narrow(-1, 0, 3) : rows.select(-1, 3);
}

} // namespace blindspot
