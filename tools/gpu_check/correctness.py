"""The parts that say whether the device gives right results: kernels, operators and jobs."""

import os
import re
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from blindspot_export.commands import NUSCENES_CAMERAS
from tools.gpu_check.models import SMALL, Blocks, Classifier, Fusion, as_images, synthetic_levels
from tools.gpu_check.subject import FLOAT32_TOLERANCE, FLOAT64_TOLERANCE, Setup, Subject, figures_of
from tools.gpu_check.worker import Event

WAYS = {
    "as it chooses": {},
    "channels first": {"BLINDSPOT_LAYOUT": "channels-first"},
    "channels last": {"BLINDSPOT_LAYOUT": "channels-last"},
    "ATen only": {"BLINDSPOT_ATEN_ONLY": "1"},
}


def eager_gradient(model: nn.Module, images: Tensor) -> Tensor:
    logits = model(images.requires_grad_())
    return torch.autograd.grad(functional.cross_entropy(logits, logits.argmax(1)), images)[0]


def kernels(setup: Setup) -> None:
    if setup.device != "cpu":
        done = subprocess.run([setup.programs / "blindspot-gpu-check", setup.device], capture_output=True, text=True)
        for verdict, what in re.findall(r"^(ok|FAILED) +(.*)$", done.stdout, re.MULTILINE):
            setup.results.check(verdict == "ok", what)
        if done.returncode not in (0, 1):
            setup.results.check(False, f"the kernels' checks ended with {done.returncode}: {done.stderr.strip()}")
    subject = Subject(setup, synthetic_levels(*SMALL))
    for make in (Classifier, Fusion, Blocks):
        for dtype, tolerance in ((torch.float64, FLOAT64_TOLERANCE), (torch.float32, FLOAT32_TOLERANCE)):
            torch.manual_seed(0)
            model, images = make().eval().to(dtype), as_images(subject.levels, dtype)
            subject.save(model, images)
            eager = eager_gradient(model, images)
            for way, variables in WAYS.items():
                with setup.results.attempt(what := f"{make.__name__}'s gradient, {dtype}, {way}"):
                    setup.agree(what, subject.gradient(variables).values(), eager, tolerance)


def operators(setup: Setup) -> None:
    """A process to a core. With few cores it takes a share of the samples, so as to end in time."""
    count = 1 if setup.is_small else min(len(os.sched_getaffinity(0)), 16)
    share = min(1, count / 16)
    options = ["--only", "nn.functional.avg_pool2d", "special.i1"] if setup.is_small else []
    table = [sys.executable, "-m", "tools.operator_table", str(setup.programs / "blindspot-operator-table")]
    shards = []
    for index in range(count):
        words = [*table, "--device", setup.device, "--share", str(share), "--shard", str(index), str(count), *options]
        with (setup.folder / f"shard-{index}").open("w") as log:
            shards.append(subprocess.Popen(words, stdout=log, stderr=log, env=os.environ | {"OMP_NUM_THREADS": "1"}))
    cases: Counter[str] = Counter()
    for index, shard in enumerate(shards):
        status = shard.wait()
        said = (setup.folder / f"shard-{index}").read_text(errors="replace")
        for failure in re.findall(r"^FAILED (.*)$", said, re.MULTILINE):
            setup.results.check(False, failure)
        if row := re.search(r"^\| Cases \| (.*) \|$", said, re.MULTILINE):
            kinds = "all", "failed", "refused", "passed", "not applicable"
            cases.update(dict(zip(kinds, map(int, row[1].split(" | ")), strict=True)))
        setup.results.check(
            status == 0, f"operators, shard {index + 1} of {count}" + ("" if row else f": {said[-300:]}")
        )
    setup.results.figure("cases", {"share_of_samples": share, **cases})


def budget(setup: Setup, subject: Subject) -> None:
    free = subject.gradient()
    smallest = subject.gradient(budget_bytes=1 << 20).ended["enough_bytes"]
    tight = subject.gradient(budget_bytes=smallest, repeat=2)
    setup.results.figure("with no budget", figures_of(free))
    setup.results.figure(f"with the smallest budget, {smallest} bytes", figures_of(tight))
    setup.agree(
        "the gradient in the smallest budget", tight.values(), torch.from_numpy(free.values()), FLOAT32_TOLERANCE
    )
    setup.results.check(tight.ended["peak_bytes"] <= smallest, "the smallest budget is kept")


def cancel_and_resume(setup: Setup, subject: Subject) -> None:
    steps = 12
    job = subject.job("attack", attack={"steps": steps, "step_size": 1 / 255})
    asked: list[float] = []

    def after_two_steps(event: Event) -> bool:
        if event.fields["event"] != "step" or event.fields["index"] != 1:
            return False
        asked.append(time.perf_counter())
        return True

    whole, stopped = subject.run(job), subject.run(job, cancels=after_two_steps)
    setup.results.figure("seconds from a cancel to the worker's end", time.perf_counter() - asked[0])
    setup.results.check(stopped.ended["outcome"] == "cancelled", f"a cancel ends as {stopped.ended['outcome']}")
    checkpoint = stopped.last("checkpoint")
    resumed = subject.run(job, start=checkpoint)
    taken = [step["index"] for step in resumed.all("step")]
    setup.results.check(taken == list(range(checkpoint.fields["steps"], steps)), f"a resume takes the steps {taken}")
    # A GPU does not repeat its sums exactly, and a sign that flips stays flipped. The model is float64, so few do.
    alike = float(np.mean(resumed.values() == whole.values()))
    setup.results.check(alike >= 0.999, f"{alike:.2%} of a resumed attack's perturbation is an unbroken one's")


def cones_and_tiles(setup: Setup) -> None:
    subject = Subject(setup, synthetic_levels(360, 400))  # Large enough for tiles.
    model, images = Classifier().eval().double(), as_images(subject.levels, torch.float64)
    subject.save(model, images)
    eager = eager_gradient(model, images)[0]
    tiled = subject.run(subject.job("gradient") | {"tiled": True})
    setup.results.check(any(note["code"] == "tiles" for note in tiled.all("note")), "large maps are cut into tiles")
    setup.agree("the gradient in tiles", tiled.values(), eager, FLOAT64_TOLERANCE)

    regions, selected = [], torch.zeros_like(eager)
    for view, x, y, width, height in ((0, 0, 7, 33, 20), (0, 201, 150, 40, 41), (3, 380, 345, 20, 15)):
        regions.append({"camera": NUSCENES_CAMERAS[view], "x": x, "y": y, "width": width, "height": height})
        selected[view, :, y : y + height, x : x + width] = 1
    ours = subject.gradient(selection={"regions": regions}).values()
    setup.agree("the gradient of three regions", ours, eager * selected, FLOAT64_TOLERANCE)


def jobs(setup: Setup) -> None:
    torch.manual_seed(0)
    with setup.results.attempt("cones and tiles"):
        cones_and_tiles(setup)
    subject = Subject(setup, synthetic_levels(*((180, 320) if setup.is_small else (450, 800))))
    for check, dtype in ((budget, torch.float32), (cancel_and_resume, torch.float64)):
        with setup.results.attempt(check.__name__):
            subject.save(Classifier().eval().to(dtype), as_images(subject.levels, dtype))
            check(setup, subject)
