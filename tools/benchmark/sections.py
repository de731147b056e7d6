"""The benchmark's sections. Each prints a Markdown table."""

import json
import re
import resource
import shutil
import time
from pathlib import Path

from matplotlib.figure import Figure

from tools.benchmark.attacks import batches, data_set, strength
from tools.benchmark.bevformer import bevformer
from tools.benchmark.crowded import crowded
from tools.benchmark.engine import backbones, regions, small_budgets, sweep
from tools.benchmark.evaluations import autoattack, corruptions, sea
from tools.benchmark.live import live_resnet, live_yardstick
from tools.benchmark.processes import blindspot, peer, required
from tools.benchmark.scoring import scoring
from tools.benchmark.setting import GIB, Setting, cost_row, gib, header, row
from tools.benchmark.storing import time_opening, time_storing
from tools.benchmark.street_models import detr, tpvformer
from tools.benchmark.tables import TRAINVAL_SCENES, time_scene, write_tables
from tools.benchmark.window import soak_window, time_window

ARCHITECTURES = (
    ("resnet50", 450, 800),
    ("efficientnet_b0", 450, 800),
    ("convnext_tiny", 448, 800),
    ("densenet121", 450, 800),
    ("vit_base_patch16_224", 224, 224),
)


def smallest_budget(inputs: list[object]) -> int:
    refusal = blindspot("plan", *inputs, "--budget", "1MiB")["error"]
    return int(re.findall(r"--budget (\d+)MiB", refusal)[0]) << 20


def yardstick(setting: Setting) -> None:
    inputs, reference = setting.yardstick(), setting.work / "expert.npy"
    header("Yardstick", "Step", "Peak", "")
    cost_row("Expert, six views", required(setting.script("time", "expert", "--save", reference)))
    figures = setting.gradient(*inputs, "--budget", "3GiB")
    note = f"{setting.difference_from(reference)}; {gib(figures['planned_peak_bytes'])} planned"
    cost_row("Blindspot, six views, `--budget 3GiB`", figures, note)
    planned = blindspot("plan", *inputs)
    note = f"planned: {planned['planned_step_seconds']:.3g} s and {gib(planned['planned_peak_bytes'])}"
    cost_row("Blindspot, six views, two PGD steps, default budget", setting.attack(*inputs, "--steps", 2), note)
    figures = setting.gradient(*inputs, "--budget", "1.25GiB")
    cost_row("Blindspot, six views, `--budget 1.25GiB`", figures, setting.difference_from(reference))
    cost_row("Expert, one view", setting.script("time", "expert", "--views", 0, "--save", reference))
    figures = setting.gradient(*inputs, "--views", "CAM_FRONT", repeat=4)
    cost_row("Blindspot, one view", figures, setting.difference_from(reference))


def bfloat16(setting: Setting) -> None:
    header("bfloat16", "Step", "Peak", "")
    for name, inputs in (("The demo", []), ("ResNet-18", setting.classifier("resnet18.a1_in1k", 10, 224, 224))):
        cost_row(f"{name}, float32", setting.gradient(*inputs, repeat=4))
        figures = setting.gradient(*inputs, "--precision", "bfloat16", repeat=4)
        cost_row(name, figures, f"{figures['sign_agreement']:.1%} of signs agree with float32")


def other_ways(setting: Setting) -> None:
    header("Yardstick, six views", "Step", "Peak", "")
    for name, way in (("A checkpoint per block", "blocks"), ("`torch.compile`, memory budget 0.2", "compiled")):
        cost_row(name, setting.script("time", way, timeout=900))


def libraries(setting: Setting) -> None:
    inputs = setting.classifier("resnet18.a1_in1k", 10, 224, 224)
    header("ResNet-18, batch 10, 224x224, 40 PGD steps", "Step", "Peak", "")
    for library in ("torchattacks", "foolbox", "art"):
        cost_row(library, peer("classifiers", "time", library, Path(str(inputs[1])).parent, 40))
    cost_row("Blindspot", setting.attack(*inputs, "--steps", 40))


def forecasts(setting: Setting) -> None:
    header("Six views", "Budget", "Planned peak", "Measured peak", "Error", "Planned step", "Measured step", "Warnings")
    for name, height, width in ARCHITECTURES:
        inputs = setting.classifier(name, 6, height, width)
        for budget in ([], ["--budget", smallest_budget(inputs)]):
            seconds = blindspot("plan", *inputs, *budget)["planned_step_seconds"]
            figures = required(setting.attack(*inputs, *budget, "--steps", 2))
            planned, measured = figures["planned_peak_bytes"], figures["peak_bytes"]
            row(
                f"{name}, {width}x{height}",
                gib(figures["budget_bytes"]) if budget else "none",
                *(gib(planned), gib(measured), f"{planned / measured - 1:+.1%}"),
                *(f"{seconds:.2g} s", f"{figures['step_seconds'][-1]:.2g} s"),
                ", ".join(warning["code"] for warning in figures["warnings"]),
            )


def endurance(setting: Setting) -> None:
    header("The demo", "Whole command", "Peak", "Page faults", "mIoU")
    for steps, restarts in ((10, 1), (10, 2), (100, 10)):
        start, faults = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
        figures = setting.attack("--steps", steps, "--restarts", restarts)
        row(
            f"{restarts} x {steps} steps",
            f"{time.perf_counter() - start:.3g} s",
            f"{figures['peak_bytes'] / 2**20:.1f} MiB",
            resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - faults,
            f"{figures['clean_miou']:.2f} to {figures['final_miou']:.2f}",
        )


def scaling(setting: Setting) -> None:
    header("ResNet-18, six views", "Step", "Peak", "")
    for height, width in ((300, 480), (900, 1600)):
        cost_row(
            f"{width}x{height}", setting.attack(*setting.classifier("resnet18.a1_in1k", 6, height, width), "--steps", 4)
        )


def budgets(setting: Setting) -> None:
    inputs = setting.yardstick()
    least, most = smallest_budget(inputs), blindspot("plan", *inputs)["planned_peak_bytes"] + (16 << 20)
    header("Yardstick, six views, budget", "Step", "Peak", "")
    limits, times = [round(least + share * (most - least)) for share in (0, 0.15, 0.5, 1)], []
    for budget in limits:
        figures = required(setting.gradient(*inputs, "--budget", budget))
        note = f"{figures['recomputed_share']:.0%} recomputed " + " ".join(w["code"] for w in figures["warnings"])
        times.append(cost_row(gib(budget), figures, note.strip()))
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot([budget / GIB for budget in limits], times, "o-", color="#14877a")
    axes.set(xlabel="Budget (GiB)", ylabel="Seconds a step, on the CPU", title="Yardstick, six views", ylim=(0, None))
    axes.grid(alpha=0.3)
    figure.savefig(setting.work / "time-by-budget.png", dpi=110, metadata={"Software": None})


def window(setting: Setting) -> None:
    models = {"Yardstick": setting.yardstick(), "ResNet-18": setting.classifier("resnet18", 6, 900, 1600)}
    runs = [time_window(model, scene) for _, model, _, scene in models.values()]
    header("Window, six 1600x900 views", *models)
    for key in ("window_shown", "views_shown", "cancel_acknowledged", "cancel_stopped"):
        row(key.replace("_", " "), *(f"{run[key] * 1000:.0f} ms" for run in runs))
    for name in runs[0]["rates"]:
        row(name, *(f"{run['rates'][name]:.0f} frames a second" for run in runs))
    for name in runs[0]["stalls"]:
        row(f"longest stall, {name}", *(f"{run['stalls'][name] * 1000:.0f} ms" for run in runs))


def storing(setting: Setting) -> None:
    yardstick = setting.yardstick()
    resnet = [*setting.classifier("resnet18.a1_in1k", 6, 900, 1600)[:3], setting.work / "real-views"]
    (setting.work / "real-views").mkdir(exist_ok=True)
    cameras = json.loads(Path(str(resnet[1])).with_suffix(".json").read_text())["cameras"]
    for camera, image in zip(cameras, sorted(Path(str(yardstick[3])).iterdir()), strict=True):
        shutil.copyfile(image, setting.work / "real-views" / f"{camera}.jpg")
    header("Storing", "Step", "Worker waits", "Program's processor time", "Both, of a step", "Project")
    for name, words, project in (
        ("Yardstick, 5 steps", [*yardstick, "--steps", 5], "runs.blindspot"),
        ("ResNet-18, 100 steps", [*resnet, "--steps", 100], "hundred-steps.blindspot"),
    ):
        cost = time_storing(setting.work / project, *words)
        seconds = (f"{cost[key]:.3g} s" for key in ("step", "between", "program"))
        share = (cost["between"] + cost["program"]) / cost["step"]
        row(name, *seconds, f"{share:.1%}", f"{cost['bytes'] / 1e6:.0f} MB")
    opening(setting)


def opening(setting: Setting) -> None:
    project = setting.work / "hundred-steps.blindspot"
    header("Opening 100 steps, slowest of five", "Until it is drawn", "From the process's start", "Longest stall", "")
    for name, is_cached in (("From the disk", False), ("From the system's cache", True)):
        runs = [time_opening(project, is_cached) for _ in range(5)]
        seconds = (f"{max(run[key] for run in runs):.2f} s" for key in ("opened", "since_start", "stall"))
        row(name, *seconds, f"{runs[0]['pictures']} of {runs[0]['steps']} steps have pictures")


def tables(setting: Setting) -> None:
    folder, cache = write_tables(setting.work / "tables", TRAINVAL_SCENES), setting.work / "cache"
    size = sum(path.stat().st_size for path in folder.iterdir())
    header(f"Synthetic tables of {size / 1e9:.2f} GB, worst of three", "Time", "Peak", "Keyframes", "Index")
    for name, is_indexed in (("Index, and open a frame", False), ("Open it again", True)):
        runs = [time_scene(folder, cache, is_indexed=is_indexed) for _ in range(3)]
        seconds, peak = (max(run[key] for run in runs) for key in ("seconds", "peak_bytes"))
        stored = sum(path.stat().st_size for path in cache.rglob("*.index"))
        row(name, f"{seconds:.2f} s", gib(peak), runs[0]["frame_count"], f"{stored / 1e6:.0f} MB")


def soak(_: Setting) -> None:
    header("Rounds", "Window", "Worker", "Open files", "Threads", "Child processes")
    for now in soak_window(200):
        memory = (f"{now[key] >> 20} MiB" for key in ("window_bytes", "worker_bytes"))
        row(now["rounds"], *memory, now["files"], now["threads"], now["processes"])


SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        yardstick,
        budgets,
        small_budgets,
        regions,
        backbones,
        sweep,
        libraries,
        live_yardstick,
        live_resnet,
        forecasts,
        endurance,
        scaling,
        bfloat16,
        other_ways,
        window,
        crowded,
        soak,
        storing,
        tables,
        scoring,
        tpvformer,
        bevformer,
        detr,
        strength,
        autoattack,
        sea,
        corruptions,
        batches,
        data_set,
    )
}
