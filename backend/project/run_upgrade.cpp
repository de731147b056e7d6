#include "project/run_upgrade.h"

#include <algorithm>

// Names are spelt out here, and not taken from the protocol, so that this goes on writing format 4 whatever comes
// later.
namespace blindspot {
namespace {

using nlohmann::json;

bool holds(const json &object, const char *key) { return object.contains(key) && !object[key].is_null(); }

/// Takes the member out. Null if there is none.
json take(json &object, const char *key) {
    json value = object.value(key, json());
    object.erase(key);
    return value;
}

double real(const json &number) { return number.is_null() ? NAN : number.get<double>(); }

uint64_t countOf(const json &array) {
    uint64_t count = 1;
    for (const json &size : array.at("shape"))
        count *= size.get<uint64_t>();
    return count;
}

void setType(json &object, const char *key, const char *type) {
    if (holds(object, key))
        object[key]["type"] = type;
}

void splitByCamera(json &object, const char *key, const char *type, const std::vector<std::string> &cameras) {
    if (!holds(object, key))
        return;
    json view = take(object, key);
    view["type"] = type;
    view.at("shape").erase(0);
    const uint64_t bytes = countOf(view) * (view["type"] == "uint8" ? 1 : 4);
    for (const std::string &camera : cameras) {
        object[key][camera] = view;
        view["offset"] = view["offset"].get<uint64_t>() + bytes;
    }
}

void upgradePrediction(json &owner, const char *key) {
    if (!holds(owner, key))
        return;
    json &prediction = owner[key];
    json figures = json::object();
    for (const char *name : {"changed_share", "miou", "accuracy", "miou_classes"}) {
        if (const json value = take(prediction, name); !value.is_null())
            figures[name] = value;
    }
    if (figures.value("miou_classes", 0) == 0)
        figures.erase("miou_classes");
    if (const json boxes = take(prediction, "detections"); !boxes.is_null())
        figures.update({{"detections", boxes.at("found")},
                        {"detections_lost", boxes.at("lost")},
                        {"detections_gained", boxes.at("gained")}});
    if (const json size = take(prediction, "size"); !size.is_null())
        figures.update({{"linf", size.at("linf")},
                        {"l2", size.at("l2")},
                        {"psnr", 10 * std::log10(real(size.at("values")) / (real(size["l2"]) * real(size["l2"])))}});
    prediction["figures"] = figures;
    for (const char *name : {"classes", "top_classes", "class_cells", "class_kept"})
        setType(prediction, name, "int32");
    for (const char *name : {"confidence", "top_confidence", "boxes", "class_iou"})
        setType(prediction, name, "float32");
}

json upgradedTally(const json &old) {
    json totals = json::object();
    json byClass = json::object();
    for (const char *name : {"frames", "fooled_frames", "loss_sum", "loss_cells", "cells", "changed_cells",
                             "labelled_frames", "frames_against_labels"}) {
        if (old.contains(name))
            totals[name] = old[name];
    }
    if (holds(old, "detections"))
        totals.update({{"boxes", old["detections"].at("found")},
                       {"boxes_lost", old["detections"].at("lost")},
                       {"boxes_gained", old["detections"].at("gained")}});
    if (holds(old, "size"))
        totals.update({{"max.linf", old["size"].at("linf")},
                       {"norm.l2", old["size"].at("l2")},
                       {"colour_values", old["size"].at("values")}});
    if (const json &labelled = old.at("class_true"); !labelled.empty()) {
        byClass = {{"true", labelled}, {"predicted", old.at("class_said")}, {"right", old.at("class_right")}};
        // Format 2 did not keep which classes count towards mIoU, and took those of each prediction.
        for (size_t index = 0; index < labelled.size(); ++index)
            byClass["scored"].push_back(real(labelled.at(index)) + real(byClass["predicted"].at(index)) > 0 ? 1 : 0);
        byClass["scored"] = old.value("class_counted", byClass["scored"]);
    }
    return {{"totals", totals}, {"by_class", byClass}};
}

void upgradeCurve(json &owner) {
    for (json &point : owner.emplace("curve", json::array()).first.value()) {
        for (const char *stage : {"clean", "attacked", "noise"})
            point[stage] = upgradedTally(point.at(stage));
    }
}

void upgradeNamedArrays(json &owner) {
    for (json &array : owner.emplace("arrays", json::array()).first.value())
        setType(array, "values", "float32");
}

/// A checkpoint had a part for each of these, and within each for every selected view or weight.
std::vector<std::string> namesOfParts(json &checkpoint, const json &spec) {
    const bool isMean = spec.at("task") == "gradient";
    const bool isDifference = take(checkpoint, "is_perturbation") == true;
    const std::string method = isDifference ? "" : spec.at("attack").value("method", "pgd");
    std::vector<std::string> names{isDifference ? "difference" : (isMean ? "sum" : "parameters")};
    if (holds(checkpoint, "best") || !checkpoint.value("worst", json::array()).empty())
        names.emplace_back("worst");
    if (isMean && !spec.at("data_set").at("vector").get<std::string>().empty())
        names.emplace_back("product_sum");
    if (method == "mifgsm")
        names.emplace_back("attack.momentum");
    if (method == "apgd")
        names.insert(names.end(), {"attack.previous", "attack.peak", "attack.peak_gradient"});
    return names;
}

void upgradeSamples(json &checkpoint, bool hasNumbers) {
    for (int place = 0; json &sample : take(checkpoint, "samples")) {
        if (take(sample, "resting") == true)
            checkpoint["finished_samples"].push_back(place);
        ++place;
        for (const auto &[name, value] : hasNumbers ? sample.get<json::object_t>() : json::object_t())
            checkpoint["numbers"][name].push_back(value.is_boolean() ? json(value.get<bool>() ? 1 : 0) : value);
    }
}

/// Of a frame's totals, the two that depend on the order of a sum can be had from its figures.
json totalsOf(const json &prediction, double lossCells) {
    json totals{{"loss_sum", real(prediction.at("loss")) * lossCells}};
    if (prediction.at("figures").contains("l2"))
        totals["norm.l2"] = prediction["figures"]["l2"];
    return {{"totals", totals}};
}

} // namespace

RunUpgrade::RunUpgrade(json spec, json frame)
    : spec_(std::move(spec)), frame_(std::move(frame)), cameras_(frame_.at("cameras")) {
    spec_.emplace("loss", json{{"against", "clean"}}); // Format 1 had only this one.
    if (spec_.contains("attack"))
        upgradeContinuations(spec_);

    viewValues_ = countOf(frame_.at("pixels")) / std::max<size_t>(cameras_.size(), 1);
    splitByCamera(frame_, "pixels", "uint8", cameras_);
    for (const char *name : {"labels", "point_labels", "voxel_labels"})
        setType(frame_, name, "uint8");
    setType(frame_, "points", "float32");
    setType(frame_, "view_classes", "int32");
    for (const char *name : {"intrinsics", "lidar_to_camera", "lidar_to_ego"})
        setType(frame_.emplace("calibration", json::object()).first.value(), name, "float64");
}

/// Format 1 did not say which start a result is from. At the end of a start, it was the best of all.
int RunUpgrade::startOf(const json &stored, int steps) const {
    constexpr int BestOfAll = -2;
    if (const int start = stored.value("start", -1); start != -1)
        return start;
    return steps > 0 && steps % std::max(spec_.at("attack").at("steps").get<int>(), 1) == 0 ? BestOfAll : 0;
}

void RunUpgrade::upgradeContinuations(json &owner) const {
    for (bool isFirst = true; json &more : owner.emplace("continuations", json::array()).first.value())
        more["start"] = startOf(more, std::exchange(isFirst, false) ? more.at("first_step").get<int>() : 0);
}

void RunUpgrade::upgradeStep(json &step) {
    ++steps_;
    seconds_ += real(step.at("seconds"));
    if (step.value("ended_at", 0.0) == 0) // Format 1 has durations only.
        step["ended_at"] = seconds_;
    step["finished_views"] = step.value("resting_views", 0);
    step.erase("resting_views");
    step["cameras"] = cameras_;
    splitByCamera(step.at("gradient"), "levels", "uint8", cameras_);
    splitByCamera(step.at("perturbation"), "levels", "uint8", cameras_);
    if (!holds(step, "scored"))
        return;
    json &scored = step["scored"];
    upgradePrediction(scored, "clean");
    upgradePrediction(scored, "noise");
    const double cells = real(take(scored, "loss_cells"));
    scored.erase("tallies");
    if (holds(scored, "clean") && holds(scored, "noise"))
        scored["tallies"] = {{"eps", scored.at("eps")},
                             {"clean", totalsOf(scored["clean"], cells)},
                             {"attacked", totalsOf(step.at("prediction"), cells)},
                             {"noise", totalsOf(scored["noise"], cells)}};
}

std::vector<std::string> RunUpgrade::selectedCameras() const {
    const json &selection = spec_.at("selection");
    json named = selection.at("views");
    for (const char *kind : {"regions", "masks"}) {
        for (const json &part : selection.at(kind))
            named.push_back(part.at("camera"));
    }
    std::vector<std::string> selected = cameras_;
    std::erase_if(selected,
                  [&](const std::string &camera) { return std::count(named.begin(), named.end(), camera) == 0; });
    return selected;
}

/// Its parts were bytes, known by their place alone.
void RunUpgrade::upgradeCheckpoint(json &checkpoint) const {
    const std::vector<std::string> names = namesOfParts(checkpoint, spec_);
    const json parts = take(checkpoint, "parts");
    const bool isMean = names.front() == "sum";
    const bool isOfWeights = isMean && spec_.at("data_set").at("of_weights") == true;
    const std::vector<std::string> cameras = selectedCameras();
    const size_t each = std::max<size_t>(isOfWeights ? parts.size() / names.size() : cameras.size(), 1);
    checkpoint["tensors"] = json::array();
    for (size_t place = 0; place < parts.size(); ++place) {
        const uint64_t bytes = countOf(parts.at(place));
        const bool isDouble = isMean || bytes == 8 * viewValues_;
        const std::string &name = names.at(place / each);
        checkpoint["tensors"].push_back({{"name", isOfWeights ? name + '.' + std::to_string(place % each) : name},
                                         {"camera", isOfWeights ? "" : cameras.at(place % each)},
                                         {"values",
                                          {{"type", isDouble ? "float64" : "float32"},
                                           {"shape", {bytes / (isDouble ? 8 : 4)}},
                                           {"offset", parts[place].at("offset")}}}});
    }

    upgradeSamples(checkpoint, spec_.at("attack").value("method", "pgd") == "apgd");
    checkpoint.erase("has_pixels");
    checkpoint.erase("best_start");
}

json RunUpgrade::event(json stored) {
    const std::string kind = stored.at("event");
    if (kind == "checkpoint")
        upgradeCheckpoint(stored);
    for (const char *key : {"prediction", "best", "first_figures"})
        upgradePrediction(stored, key);
    if (kind == "step")
        upgradeStep(stored);
    if (kind == "result" || kind == "checkpoint")
        upgradeCurve(stored);
    if (kind == "result" || kind == "given")
        upgradeNamedArrays(stored);
    if (kind == "result") {
        stored["cameras"] = cameras_;
        stored["start"] = startOf(stored, steps_);
        splitByCamera(stored, "values", "float32", cameras_);
    } else if (kind == "reopened") {
        upgradeContinuations(stored);
    }
    stored.erase("mishap");
    return stored;
}

} // namespace blindspot
