#pragma once

#include "protocol/devices.h"
#include "protocol/setting_table.h"
#include "protocol/transport.h"

#include <array>
#include <string_view>

// The stored name of each member, given once for both writing and reading.
namespace blindspot::protocol {

constexpr auto namesOf(Precision /*unused*/) {
    return std::to_array<std::string_view>({"float32", "bfloat16", "tf32"});
}

constexpr auto namesOf(Outcome /*unused*/) {
    return std::to_array<std::string_view>(
        {"finished", "cancelled", "failed", "bad-input", "over-budget", "interrupted"});
}

constexpr auto namesOf(Purpose /*unused*/) {
    return std::to_array<std::string_view>({"keep", "verify", "rebuild", "score", "trace"});
}
constexpr auto namesOf(Search::Axis /*unused*/) { return std::to_array<std::string_view>({"eps", "pixels", "ladder"}); }

template <class Enum>
    requires requires { choicesOf(Enum{}); }
constexpr auto namesOf(Enum value) {
    std::array<std::string_view, choicesOf(Enum{}).size()> names;
    std::ranges::transform(choicesOf(value), names.begin(), &Choice::word);
    return names;
}

constexpr auto namesOf(PatchSpec::Place /*unused*/) {
    return std::to_array<std::string_view>({"image", "boxes", "plane"});
}

constexpr auto namesOf(Phase /*unused*/) {
    return std::to_array<std::string_view>({"other", "forward", "recompute", "backward"});
}

constexpr auto namesOf(LabelCode /*unused*/) {
    return std::to_array<std::string_view>({"classes", "cityscapes-ids", "cityscapes-classes", "black-and-white"});
}

constexpr auto namesOf(Matches::Rules /*unused*/) { return std::to_array<std::string_view>({"nuscenes", "coco"}); }

constexpr auto namesOf(TransientFault /*unused*/) {
    return std::to_array<std::string_view>({"none", "device-fault", "link-lost"});
}

/// The key that says which alternative of a variant an object is, and each alternative's name.
template <class Variant> struct Tags {
    const char *key;
    std::array<std::string_view, std::variant_size_v<Variant>> names;
};

constexpr Tags<Event> tagsOf(const Event & /*unused*/) {
    return {"event", {"planned",    "breakdown",     "precision",   "clean",      "step",    "memory",  "warning",
                      "note",       "result",        "ended",       "provenance", "rounded", "noise",   "audit",
                      "checkpoint", "view-gradient", "reopened",    "given",      "checked", "outputs", "trial",
                      "found",      "preview",       "activations", "transferred"}};
}

constexpr Tags<Request> tagsOf(const Request & /*unused*/) {
    return {"request", {"job", "cancel", "pause", "heartbeat", "tensor", "frame", "claimed"}};
}

constexpr Tags<Query> tagsOf(const Query & /*unused*/) { return {"query", {"tensor", "frame", "claim", "heartbeat"}}; }

/// Two kinds may share a name, if only one has a "data_set".
constexpr Tags<Task> tagsOf(const Task & /*unused*/) {
    return {"task", {"predict", "plan", "check", "gradient", "attack", "sweep", "attack", "gradient", "outputs"}};
}

/// Names the views of the ByCamera arrays that follow it.
struct Cameras {
    std::vector<std::string> &names;
};

/// An array whose first axis is the views. Each view is stored by itself, under its camera's name.
template <class T> struct ByCamera {
    Array<T> &views;
};

template <class T> ByCamera(Array<T> &) -> ByCamera<T>;

void fields(InputCard &input, auto &&field) {
    field("resize", input.resize);
    field("interpolation", input.interpolation);
    field("antialias", input.antialias);
    field("crop", input.crop);
    field("channels", input.channels);
    field("scale", input.scale);
    field("mean", input.mean);
    field("std", input.deviation);
    field("pad_to", input.padTo);
    field("layout", input.layout);
    field("batch_axis", input.hasBatchAxis);
    field("frames", input.frames);
}

void fields(ArgumentCard &argument, auto &&field) {
    field("from", argument.from);
    field("columns", argument.columns);
    field("values", argument.values);
    field("shape", argument.shape);
    field("dtype", argument.type);
    field("path", argument.path);
    field("output", argument.output);
}

void fields(GridCard &grid, auto &&field) {
    field("frame", grid.frame);
    field("axes", grid.axes);
    field("range", grid.range);
    field("reversed", grid.reversed);
}

void fields(OutputCard &output, auto &&field) {
    field("kind", output.kind);
    field("logits", output.logits);
    field("boxes", output.boxes);
    field("class_axis", output.classAxis);
    field("threshold", output.threshold);
    field("grid", output.grid);
    field("metres_per_cell", output.metresPerCell);
    field("classes", output.classes);
    field("colours", output.colours);
    field("empty_class", output.emptyClass);
    field("ignored_label", output.ignoredLabel);
    field("scores", output.scores);
    field("name", output.name);
    field("weight", output.weight);
    field("activation", output.activation);
    field("truth", output.truth);
    field("min_visibility", output.minVisibility);
    field("label_map", output.labelMap);
    field("encoding", output.encoding);
    field("align", output.align);
    field("depth_range", output.depthRange);
    field("frame", output.frame);
    field("seconds_per_step", output.secondsPerStep);
    field("code", output.code);
    field("convention", output.convention);
    field("anchors", output.anchors);
    field("nms", output.nms);
    field("max_boxes", output.maxBoxes);
}

void fields(Card &card, auto &&field) {
    field("name", card.name);
    field("note", card.note);
    field("cameras", card.cameras);
    field("names_cameras", card.namesCameras);
    field("input", card.input);
    field("arguments", card.arguments);
    field("output", card.output);
    field("other_heads", card.otherHeads);
}

void fields(Region &region, auto &&field) {
    field("camera", region.camera);
    field("x", region.x);
    field("y", region.y);
    field("width", region.width);
    field("height", region.height);
}

void fields(Mask &mask, auto &&field) {
    field("camera", mask.camera);
    field("runs", mask.runs);
}

void fields(Aim &aim, auto &&field) {
    field("map", aim.map);
    field("left", aim.left);
    field("top", aim.top);
    field("right", aim.right);
    field("bottom", aim.bottom);
}

void fields(Continuation &continuation, auto &&field) {
    field("first_step", continuation.firstStep);
    field("steps", continuation.steps);
    field("start", continuation.start);
}

void fields(Selection &selection, auto &&field) {
    field("views", selection.views);
    field("regions", selection.regions);
    field("masks", selection.masks);
}

void fields(AttackSettings &attack, auto &&field) {
    forEachDeclared(attack, [&](const auto &declared) { field(declared.key, attack.*declared.member); });
    field("overlay", attack.overlay);
}

void fields(HeadWeight &attacked, auto &&field) {
    field("head", attacked.head);
    field("weight", attacked.weight);
}

void fields(LossSettings &loss, auto &&field) {
    forEachDeclared(loss, [&](const auto &declared) { field(declared.key, loss.*declared.member); });
}

void fields(DataSet &set, auto &&field) {
    field("first", set.first);
    field("count", set.count);
    field("stride", set.stride);
    field("in_class_order", set.isInClassOrder);
    field("sha256", set.sha256);
    field("content_sha256", set.contentSha256);
    field("listed", set.listed);
    field("shard", set.shard);
    field("shard_count", set.shardCount);
    field("scene_sizes", set.sceneSizes);
    field("of_scenes", set.isOfScenes);
}

void fields(CorruptionLevel &level, auto &&field) {
    field("corruption", level.kind);
    field("severity", level.severity);
}

void fields(Transfer &transfer, auto &&field) {
    field("model", transfer.model);
    field("sha256", transfer.sha256);
    field("card", transfer.card);
    field("data_set", transfer.frames);
    field("earlier_frames", transfer.earlierFrames);
    field("attacked", transfer.isAttacked);
}

void fields(PatchPlane &plane, auto &&field) {
    field("frame", plane.frame);
    field("centre", plane.centre);
    field("right", plane.right);
    field("down", plane.down);
}

void fields(PatchSpec &patch, auto &&field) {
    field("place", patch.place);
    field("region", patch.region);
    field("category", patch.category);
    field("on_image_boxes", patch.isOnImageBoxes);
    field("label", patch.label);
    field("pose", patch.pose);
    field("planes", patch.planes);
    field("width", patch.width);
    field("height", patch.height);
    field("texels", patch.texels);
    field("variation", patch.variation);
    field("smoothness", patch.smoothness);
    field("printability", patch.printability);
}

void fields(task::Gradient &task, auto &&field) { field("repeat", task.repeat); }

void fields(task::Attack &task, auto &&field) { field("continuations", task.continuations); }

void fields(task::Sweep &task, auto &&field) {
    fields(task.frames, field);
    field("eps_list", task.epsList);
    field("history", task.history);
    field("attacked_frames", task.attackedFrames);
    field("corruptions", task.corruptions);
}

void fields(task::Universal &task, auto &&field) {
    fields(task.frames, field);
    field("held_out", task.heldOut);
    field("batch", task.batch);
}

void fields(task::MeanGradient &task, auto &&field) {
    fields(task.frames, field);
    field("of_weights", task.isOfWeights);
    field("vector", task.vector);
}

void fields(ChosenObject &object, auto &&field) {
    field("name", object.key.name);
    field("label", object.key.label);
    field("view", object.key.view);
    field("box", object.key.box);
    field("maps", object.key.maps);
    field("cells", object.key.cells);
    field("goal", object.goal);
}

void fields(Search &search, auto &&field) {
    field("axis", search.axis);
    field("eps", search.eps);
    field("step_size", search.stepSize);
    field("selection", search.selection);
}

/// The codec adds the task's, under "data_set" if it has frames.
void fields(JobSpec &spec, auto &&field) {
    field("model", spec.model);
    field("scene", spec.scene);
    field("frame", spec.frame);
    field("card", spec.card);
    field("selection", spec.selection);
    field("aim", spec.aim);
    field("attack", spec.attack);
    field("device", spec.device);
    field("precision", spec.precision);
    field("budget_bytes", spec.budgetBytes);
    field("loss", spec.loss);
    field("host", spec.host);
    field("split", spec.split);
    field("earlier_frames", spec.earlierFrames);
    field("object", spec.object);
    field("search", spec.search);
    field("transfers", spec.transfers);
    field("patch", spec.patch);
}

void fields(Calibration &calibration, auto &&field) {
    field("intrinsics", calibration.intrinsics);
    field("lidar_to_camera", calibration.lidarToCamera);
    field("lidar_to_ego", calibration.lidarToEgo);
    field("ego_to_camera", calibration.egoToCamera);
    field("ego_to_level", calibration.egoToLevel);
}

void fields(SceneObject &object, auto &&field) {
    field("category", object.category);
    field("corners", object.corners);
    field("visibility", object.visibility);
}

void fields(Extent &size, auto &&field) {
    field("height", size.height);
    field("width", size.width);
}

void fields(BoxMasks &masks, auto &&field) {
    field("head", masks.head);
    field("cells", masks.cells);
    field("lacks_visibility", masks.lacksVisibility);
}

void fields(EgoState &ego, auto &&field) {
    field("position", ego.position);
    field("rotation", ego.rotation);
    field("seconds", ego.seconds);
    field("can_bus", ego.canBus);
}

void fields(WorldBox &box, auto &&field) {
    field("label", box.label);
    field("centre", box.centre);
    field("size", box.size);
    field("rotation", box.rotation);
    field("velocity", box.velocity);
    field("attribute", box.attribute);
    field("has_points", box.hasPoints);
    field("object", box.object);
}

void fields(ImageBox &box, auto &&field) {
    field("view", box.view);
    field("label", box.label);
    field("area", box.area);
    field("crowd", box.isCrowd);
}

void fields(Frame &frame, auto &&field) {
    field("cameras", Cameras{frame.cameras});
    field("pixels", ByCamera{frame.pixels});
    field("labels", frame.labels);
    field("name", frame.name);
    field("calibration", frame.calibration);
    field("points", frame.points);
    field("point_labels", frame.pointLabels);
    field("voxel_labels", frame.voxelLabels);
    field("view_classes", frame.viewClasses);
    field("objects", frame.objects);
    field("filler_views", frame.fillerViews);
    field("unmatched_classes", frame.unmatchedClasses);
    field("view_sizes", frame.viewSizes);
    field("view_labels", frame.viewLabels);
    field("label_code", frame.labelCode);
    field("label_fault", frame.labelFault);
    field("box_masks", frame.boxMasks);
    field("next_poses", frame.nextPoses);
    field("earlier_frames", frame.earlierFrames);
    field("ego", frame.ego);
    field("true_boxes", frame.trueBoxes);
    field("image_boxes", frame.imageBoxes);
}

void fields(Job &job, auto &&field) {
    field("spec", job.spec);
    field("python", job.spec.python); // Here, since a spec's own fields are stored.
    field("frame", job.frame);
    field("start", job.start);
    field("one_of_many", job.isOneOfMany);
    field("audited", job.audited);
    field("purpose", job.purpose);
    field("model_sha256", job.modelSha256);
    field("given", job.given);
    field("claims_frames", job.claimsFrames);
    field("worker_count", job.workerCount);
    field("frame_sha256", job.frameSha256);
    field("step_limit", job.stepLimit);
    field("tiled", job.isTiled);
    field("previews", job.sendsPreviews);
    field("repeated_trials", job.repeatedTrials);
    field("traces_activations", job.tracesActivations);
}

void fields(Pause &pause, auto &&field) { field("paused", pause.isPaused); }

void fields(FetchedTensor &answer, auto &&field) { field("values", answer.values); }

void fields(FetchedFrame &answer, auto &&field) {
    field("frame", answer.frame);
    field("problem", answer.problem);
    field("scene_lost", answer.isSceneLost);
}

void fields(Prediction &prediction, auto &&field) {
    field("loss", prediction.loss);
    field("figures", prediction.figures);
    field("classes", prediction.classes);
    field("cell_stride", prediction.cellStride);
    field("confidence", prediction.confidence);
    field("top_classes", prediction.topClasses);
    field("top_confidence", prediction.topConfidence);
    field("boxes", prediction.boxes);
    field("class_cells", prediction.classCells);
    field("class_kept", prediction.classKept);
    field("class_iou", prediction.classIou);
    field("true_classes", prediction.trueClasses);
    field("values", prediction.values);
    field("path", prediction.path);
    field("true_path", prediction.truePath);
    field("boxes3d", prediction.boxes3d);
    field("to_world", prediction.toWorld);
    field("true_boxes", prediction.trueBoxes);
    field("class_metrics", prediction.classMetrics);
    field("head", prediction.head);
    field("other_heads", prediction.otherHeads);
    field("against_labels", prediction.isAgainstLabels);
}

void fields(Matches &matches, auto &&field) {
    field("rules", matches.rules);
    field("frame", matches.frame);
    field("true_counts", matches.trueCounts);
    field("labels", matches.labels);
    field("scores", matches.scores);
    field("hits", matches.hits);
    field("errors", matches.errors);
}

void fields(Tally &tally, auto &&field) {
    field("totals", tally.totals);
    field("by_class", tally.byClass);
    field("head", tally.head);
    field("other_heads", tally.otherHeads);
    field("matches", tally.matches);
}

void fields(FrameScore &score, auto &&field) {
    field("frame", score.frame);
    field("name", score.name);
    field("eps", score.eps);
    field("problem", score.problem);
    field("clean", score.clean);
    field("noise", score.noise);
    field("tallies", score.tallies);
    field("since_attack", score.sinceAttack);
    field("boxes3d", score.boxes3d);
    field("to_world", score.toWorld);
}

void fields(StageScore &stage, auto &&field) {
    field("name", stage.name);
    field("attacked_samples", stage.attackedSamples);
    field("worst", stage.worst);
}

void fields(Transferred &transferred, auto &&field) { field("scores", transferred.scores); }

void fields(CurvePoint &point, auto &&field) {
    field("eps", point.eps);
    field("clean", point.clean);
    field("attacked", point.attacked);
    field("noise", point.noise);
    field("afterwards", point.afterwards);
    field("stages", point.stages);
    field("transfers", point.transfers);
}

void fields(NamedArray &array, auto &&field) {
    field("name", array.name);
    field("values", array.values);
    field("shape", array.shape);
}

void fields(WeightGradient &weight, auto &&field) {
    field("name", weight.name);
    field("count", weight.count);
    field("l2", weight.l2);
}

void fields(Heatmap &heatmap, auto &&field) {
    field("levels", ByCamera{heatmap.levels});
    field("cell_pixels", heatmap.cellPixels);
    field("top", heatmap.top);
    field("power", heatmap.power);
}

void fields(Provenance &provenance, auto &&field) {
    field("model_sha256", provenance.modelSha256);
    field("model_bytes", provenance.modelBytes);
    field("blindspot", provenance.blindspot);
    field("build", provenance.build);
    field("torch", provenance.torch);
    field("device", provenance.device);
    field("processor", provenance.processor);
    field("threads", provenance.threads);
    field("rules", provenance.rules);
    field("source_sha256", provenance.sourceSha256);
}

void fields(Planned &plan, auto &&field) {
    field("device", plan.device);
    field("budget_bytes", plan.budgetBytes);
    field("peak_bytes", plan.peakBytes);
    field("recomputed_share", plan.recomputedShare);
}

void fields(ModuleMemory &module, auto &&field) {
    field("name", module.name);
    field("plain_bytes", module.plainBytes);
    field("kept_bytes", module.keptBytes);
    field("recomputed_share", module.recomputedShare);
}

void fields(Boundary &boundary, auto &&field) {
    field("kind", boundary.kind);
    field("operator", boundary.call);
    field("module", boundary.module);
    field("work_share", boundary.workShare);
    field("kept_bytes", boundary.keptBytes);
}

void fields(StageCost &stage, auto &&field) {
    field("name", stage.name);
    field("gradients", stage.gradients);
    field("queries", stage.queries);
}

void fields(Breakdown &breakdown, auto &&field) {
    field("stages", breakdown.stages);
    field("modules", breakdown.modules);
    field("plain_step_bytes", breakdown.plainStepBytes);
    field("step_bytes", breakdown.stepBytes);
    field("cached_bytes", breakdown.cachedBytes);
    field("weight_bytes", breakdown.weightBytes);
    field("pixel_bytes", breakdown.pixelBytes);
    field("overhead_bytes", breakdown.overheadBytes);
    field("planned_step_seconds", breakdown.stepSeconds);
    field("boundaries", breakdown.boundaries);
    field("reach", breakdown.reach);
    field("view_by_view", breakdown.isByView);
    field("nested_recomputation", breakdown.isNested);
    field("tiles", breakdown.isTiled);
    field("one_weight_layout", breakdown.hasOneWeightLayout);
}

void fields(PrecisionCheck &check, auto &&field) { field("sign_agreement", check.signAgreement); }

void fields(OutputInfo &output, auto &&field) {
    field("name", output.name);
    field("shape", output.sizes);
    field("float", output.isFloat);
    field("sigmoid", output.endsInSigmoid);
}

void fields(FoundOutputs &found, auto &&field) { field("outputs", found.outputs); }
void fields(CleanPass &clean, auto &&field) { field("prediction", clean.prediction); }

void fields(Step &step, auto &&field) {
    field("cameras", Cameras{step.cameras});
    field("index", step.index);
    field("seconds", step.seconds);
    field("prediction", step.prediction);
    field("gradient", step.gradient);
    field("perturbation", step.perturbation);
    field("gradient_by_view", step.gradientByView);
    field("ended_at", step.endedAt);
    field("finished_views", step.finishedViews);
    field("scored", step.scored);
    field("stage", step.stage);
}

void fields(MemorySample &sample, auto &&field) {
    field("seconds", sample.seconds);
    field("tensor_bytes", sample.tensorBytes);
    field("total_bytes", sample.totalBytes);
    field("reserved_bytes", sample.reservedBytes);
    field("device_bytes", sample.deviceBytes);
    field("phase", sample.phase);
    field("context_bytes", sample.contextBytes);
}

void fields(Warning &warning, auto &&field) {
    field("code", warning.code);
    field("message", warning.message);
}

void fields(Note &note, auto &&field) {
    field("code", note.code);
    field("message", note.message);
}

void fields(Result &result, auto &&field) {
    field("cameras", Cameras{result.cameras});
    field("prediction", result.prediction);
    field("start", result.start);
    field("rounds_up_from", result.roundsUpFrom);
    field("curve", result.curve);
    field("values", ByCamera{result.values}); // After the small arrays, so that those can be read without it.
    field("arrays", result.arrays);
    field("weights", result.weights);
}

void fields(RoundedPass &rounded, auto &&field) { field("prediction", rounded.prediction); }

void fields(AuditPass &audit, auto &&field) { field("prediction", audit.prediction); }

void fields(NoisePass &noise, auto &&field) { field("prediction", noise.prediction); }

void fields(Given &given, auto &&field) { field("arrays", given.arrays); }

void fields(Checked &checked, auto &&field) { field("finite_difference_error", checked.finiteDifferenceError); }

void fields(FetchFrame &fetch, auto &&field) {
    field("frame", fetch.frame);
    field("transfer", fetch.transfer);
}

void fields(StateTensor &tensor, auto &&field) {
    field("name", tensor.name);
    field("camera", tensor.camera);
    field("values", tensor.values);
}

void fields(Damage &damage, auto &&field) {
    field("fooled", damage.isFooled);
    field("wrong_cells", damage.wrongCells);
    field("loss", damage.loss);
}

void fields(Checkpoint &checkpoint, auto &&field) {
    field("steps", checkpoint.steps);
    field("start", checkpoint.start);
    field("has_begun", checkpoint.hasBegun);
    field("tensors", checkpoint.tensors);
    field("numbers", checkpoint.numbers);
    field("best", checkpoint.best);
    field("finished_samples", checkpoint.finishedSamples);
    field("curve", checkpoint.curve);
    field("worst", checkpoint.worst);
}

void fields(FetchTensor &fetch, auto &&field) {
    field("name", fetch.name);
    field("camera", fetch.camera);
}

void fields(ViewGradient &gradient, auto &&field) {
    field("camera", gradient.camera);
    field("values", gradient.values);
}

void fields(Trial &trial, auto &&field) {
    field("index", trial.index);
    field("amount", trial.amount);
    field("share", trial.share);
    field("fooled", trial.isFooled);
    field("seconds", trial.seconds);
    field("prediction", trial.prediction);
}

void fields(Found &found, auto &&field) {
    field("trial", found.trial);
    field("eps", found.eps);
    field("step_size", found.stepSize);
    field("selection", found.selection);
    field("fooled", found.isFooled);
    field("fools_rounded", found.foolsRounded);
}

void fields(Preview &preview, auto &&field) {
    field("cameras", Cameras{preview.cameras});
    field("pixels", ByCamera{preview.pixels});
    field("prediction", preview.prediction);
}

void fields(ModuleChange &change, auto &&field) {
    field("name", change.name);
    field("attack", change.attack);
    field("noise", change.noise);
    field("cells", change.cells);
    field("cell_pixels", change.cellPixels);
    field("top", change.top);
    field("from_above", change.isFromAbove);
}

void fields(Activations &activations, auto &&field) {
    field("cameras", activations.cameras);
    field("modules", activations.modules);
    field("left_out", activations.leftOut);
}

void fields(Reopened &reopened, auto &&field) {
    field("continuations", reopened.continuations);
    field("first_figures", reopened.firstFigures);
    field("device", reopened.device);
    field("budget_bytes", reopened.budgetBytes);
}

void fields(Ended &ended, auto &&field) {
    field("outcome", ended.outcome);
    field("message", ended.message);
    field("peak_bytes", ended.peakBytes);
    field("enough_bytes", ended.enoughBytes);
    field("fault", ended.fault);
}

void fields(Claimed &claimed, auto &&field) {
    field("first_step", claimed.firstStep);
    field("end_step", claimed.endStep);
}

void fields(DeviceInfo &info, auto &&field) {
    field("device", info.device);
    field("name", info.name);
    field("total_bytes", info.totalBytes);
    field("free_bytes", info.freeBytes);
    field("uuid", info.uuid);
    field("nvml_index", info.nvmlIndex);
}

void fields(DriverInfo &driver, auto &&field) {
    field("version", driver.version);
    field("cuda_major", driver.cudaMajor);
    field("gpu_count", driver.gpuCount);
}

void fields(DeviceList &list, auto &&field) {
    field("devices", list.devices);
    field("notes", list.notes);
    field("driver", list.driver);
    field("module_problem", list.moduleProblem);
}

} // namespace blindspot::protocol
