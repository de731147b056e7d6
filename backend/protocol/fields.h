#pragma once

#include "protocol/devices.h"
#include "protocol/events.h"
#include "protocol/setting_table.h"

#include <array>
#include <string_view>

// The stored name of each member, given once for both writing and reading.
namespace blindspot::protocol {

constexpr auto namesOf(Task /*unused*/) {
    return std::to_array<std::string_view>({"predict", "plan", "gradient", "attack", "sweep", "check"});
}

constexpr auto namesOf(Precision /*unused*/) {
    return std::to_array<std::string_view>({"float32", "bfloat16", "tf32"});
}

constexpr auto namesOf(Outcome /*unused*/) {
    return std::to_array<std::string_view>(
        {"finished", "cancelled", "failed", "bad-input", "over-budget", "interrupted"});
}

constexpr auto namesOf(Purpose /*unused*/) {
    return std::to_array<std::string_view>({"keep", "verify", "rebuild", "score"});
}

template <class Enum>
    requires requires { choicesOf(Enum{}); }
constexpr auto namesOf(Enum value) {
    std::array<std::string_view, choicesOf(Enum{}).size()> names;
    std::ranges::transform(choicesOf(value), names.begin(), &Choice::word);
    return names;
}

constexpr auto namesOf(Phase /*unused*/) {
    return std::to_array<std::string_view>({"other", "forward", "recompute", "backward"});
}

constexpr auto namesOf(Control /*unused*/) {
    return std::to_array<std::string_view>({"cancel", "pause", "resume", "heartbeat"});
}

constexpr auto namesOf(Mishap /*unused*/) {
    return std::to_array<std::string_view>({"none", "device-fault", "link-lost"});
}

constexpr std::array<std::string_view, std::variant_size_v<Event>> EventNames{
    "planned", "breakdown",  "precision",   "clean",      "step",  "memory",        "warning",  "result",
    "ended",   "provenance", "rounded",     "checkpoint", "fetch", "view-gradient", "reopened", "audit",
    "noise",   "given",      "fetch-frame", "checked",    "claim", "heartbeat",     "note"};

void fields(InputCard &input, auto &&field) {
    field("resize", input.resize);
    field("antialias", input.antialias);
    field("crop", input.crop);
    field("channels", input.channels);
    field("scale", input.scale);
    field("mean", input.mean);
    field("std", input.deviation);
    field("pad_to", input.padTo);
    field("layout", input.layout);
    field("batch_axis", input.hasBatchAxis);
}

void fields(ArgumentCard &argument, auto &&field) {
    field("from", argument.from);
    field("columns", argument.columns);
    field("values", argument.values);
    field("shape", argument.shape);
    field("dtype", argument.type);
}

void fields(GridCard &grid, auto &&field) {
    field("frame", grid.frame);
    field("axes", grid.axes);
    field("range", grid.range);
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
}

void fields(Card &card, auto &&field) {
    field("name", card.name);
    field("note", card.note);
    field("cameras", card.cameras);
    field("names_cameras", card.namesCameras);
    field("input", card.input);
    field("arguments", card.arguments);
    field("output", card.output);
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

void fields(LossSettings &loss, auto &&field) {
    forEachDeclared(loss, [&](const auto &declared) { field(declared.key, loss.*declared.member); });
}

void fields(DataSet &set, auto &&field) {
    field("first", set.first);
    field("count", set.count);
    field("stride", set.stride);
    field("eps_list", set.epsList);
    field("held_out", set.heldOut);
    field("batch", set.batch);
    field("of_weights", set.isOfWeights);
    field("vector", set.vector);
    field("in_class_order", set.isInClassOrder);
    field("sha256", set.sha256);
    field("content_sha256", set.contentSha256);
    field("listed", set.listed);
    field("shard", set.shard);
    field("shard_count", set.shardCount);
}

void fields(JobSpec &spec, auto &&field) {
    field("task", spec.task);
    field("model", spec.model);
    field("scene", spec.scene);
    field("frame", spec.frame);
    field("card", spec.card);
    field("selection", spec.selection);
    field("aim", spec.aim);
    field("attack", spec.attack);
    field("continuations", spec.continuations);
    field("repeat", spec.repeat);
    field("device", spec.device);
    field("precision", spec.precision);
    field("budget_bytes", spec.budgetBytes);
    field("loss", spec.loss);
    field("data_set", spec.dataSet);
    field("host", spec.host);
    field("split", spec.split);
}

void fields(Calibration &calibration, auto &&field) {
    field("intrinsics", calibration.intrinsics);
    field("lidar_to_camera", calibration.lidarToCamera);
    field("lidar_to_ego", calibration.lidarToEgo);
}

void fields(SceneObject &object, auto &&field) {
    field("category", object.category);
    field("corners", object.corners);
}

void fields(Frame &frame, auto &&field) {
    field("cameras", frame.cameras);
    field("pixels", frame.pixels);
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
}

void fields(Job &job, auto &&field) {
    field("spec", job.spec);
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
}

void fields(Part &part, auto &&field) { field("part", part.bytes); }

void fields(FetchedFrame &answer, auto &&field) {
    field("fetched", answer.frame);
    field("problem", answer.problem);
    field("scene_lost", answer.isSceneLost);
}

void fields(Detections &detections, auto &&field) {
    field("found", detections.found);
    field("lost", detections.lost);
    field("gained", detections.gained);
}

void fields(PerturbationSize &size, auto &&field) {
    field("linf", size.linf);
    field("l2", size.l2);
    field("values", size.values);
}

void fields(Prediction &prediction, auto &&field) {
    field("loss", prediction.loss);
    field("changed_share", prediction.changedShare);
    field("miou", prediction.miou);
    field("classes", prediction.classes);
    field("cell_stride", prediction.cellStride);
    field("confidence", prediction.confidence);
    field("top_classes", prediction.topClasses);
    field("top_confidence", prediction.topConfidence);
    field("boxes", prediction.boxes);
    field("class_cells", prediction.classCells);
    field("class_kept", prediction.classKept);
    field("class_iou", prediction.classIou);
    field("accuracy", prediction.accuracy);
    field("detections", prediction.detections);
    field("size", prediction.size);
    field("miou_classes", prediction.miouClasses);
    field("against_labels", prediction.isAgainstLabels);
}

void fields(Tally &tally, auto &&field) {
    field("frames", tally.frames);
    field("fooled_frames", tally.fooledFrames);
    field("loss_sum", tally.lossSum);
    field("loss_cells", tally.lossCells);
    field("cells", tally.cells);
    field("changed_cells", tally.changedCells);
    field("class_true", tally.classTrue);
    field("class_said", tally.classSaid);
    field("class_right", tally.classRight);
    field("detections", tally.detections);
    field("size", tally.size);
    field("class_counted", tally.classCounted);
    field("labelled_frames", tally.labelledFrames);
    field("frames_against_labels", tally.framesAgainstLabels);
}

void fields(FrameScore &score, auto &&field) {
    field("frame", score.frame);
    field("name", score.name);
    field("eps", score.eps);
    field("problem", score.problem);
    field("clean", score.clean);
    field("noise", score.noise);
    field("loss_cells", score.lossCells);
    field("tallies", score.tallies);
}

void fields(CurvePoint &point, auto &&field) {
    field("eps", point.eps);
    field("clean", point.clean);
    field("attacked", point.attacked);
    field("noise", point.noise);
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
    field("levels", heatmap.levels);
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

void fields(Breakdown &breakdown, auto &&field) {
    field("modules", breakdown.modules);
    field("plain_step_bytes", breakdown.plainStepBytes);
    field("step_bytes", breakdown.stepBytes);
    field("cached_bytes", breakdown.cachedBytes);
    field("weight_bytes", breakdown.weightBytes);
    field("pixel_bytes", breakdown.pixelBytes);
    field("overhead_bytes", breakdown.overheadBytes);
    field("planned_step_seconds", breakdown.stepSeconds);
}

void fields(PrecisionCheck &check, auto &&field) { field("sign_agreement", check.signAgreement); }

void fields(CleanPass &clean, auto &&field) { field("prediction", clean.prediction); }

void fields(Step &step, auto &&field) {
    field("index", step.index);
    field("seconds", step.seconds);
    field("prediction", step.prediction);
    field("gradient", step.gradient);
    field("perturbation", step.perturbation);
    field("gradient_by_view", step.gradientByView);
    field("ended_at", step.endedAt);
    field("resting_views", step.restingViews);
    field("scored", step.scored);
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
    field("values", result.values);
    field("prediction", result.prediction);
    field("start", result.start);
    field("rounds_up_from", result.roundsUpFrom);
    field("curve", result.curve);
    field("arrays", result.arrays);
    field("weights", result.weights);
}

void fields(RoundedPass &rounded, auto &&field) { field("prediction", rounded.prediction); }

void fields(AuditPass &audit, auto &&field) { field("prediction", audit.prediction); }

void fields(NoisePass &noise, auto &&field) { field("prediction", noise.prediction); }

void fields(Given &given, auto &&field) { field("arrays", given.arrays); }

void fields(Checked &checked, auto &&field) { field("slope_error", checked.slopeError); }

void fields(FetchFrame &fetch, auto &&field) { field("frame", fetch.frame); }

void fields(SampleState &sample, auto &&field) {
    field("resting", sample.isResting);
    field("has_peak", sample.hasPeak);
    field("step_size", sample.stepSize);
    field("peak_loss", sample.peakLoss);
    field("last_loss", sample.lastLoss);
    field("rises", sample.rises);
    field("peak_at_check", sample.peakAtCheck);
    field("halved", sample.wasHalved);
}

void fields(Damage &damage, auto &&field) {
    field("fooled", damage.isFooled);
    field("wrong_cells", damage.wrongCells);
    field("loss", damage.loss);
}

void fields(Checkpoint &checkpoint, auto &&field) {
    field("steps", checkpoint.steps);
    field("start", checkpoint.start);
    field("has_pixels", checkpoint.hasPixels);
    field("has_begun", checkpoint.hasBegun);
    field("parts", checkpoint.parts);
    field("is_perturbation", checkpoint.isPerturbation);
    field("best", checkpoint.best);
    field("samples", checkpoint.samples);
    field("curve", checkpoint.curve);
    field("worst", checkpoint.worst);
}

void fields(Fetch &fetch, auto &&field) { field("part", fetch.part); }

void fields(ViewGradient &gradient, auto &&field) {
    field("view", gradient.view);
    field("values", gradient.values);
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
    field("mishap", ended.mishap);
}

void fields(Claim & /*claim*/, auto && /*field*/) {}

void fields(Heartbeat & /*heartbeat*/, auto && /*field*/) {}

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
