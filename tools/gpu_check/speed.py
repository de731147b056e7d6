"""The parts that time full-size models beside the expert. Weights are random and the frame is synthetic."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import torch

from blindspot_export.surround.rig import FULL_SIZE, camera_ring
from blindspot_export.tpvformer import CONFIGS, TPVFormer, make_card, randomise
from tools.gpu_check import peers
from tools.gpu_check.models import VIEWS, as_images, synthetic_levels
from tools.gpu_check.subject import FLOAT32_TOLERANCE, Setup, Subject, figures_of
from tools.gpu_check.worker import Json, Run

GIB = 1 << 30
VARIANTS: dict[str, Json] = {
    "channels first": {"variables": {"BLINDSPOT_LAYOUT": "channels-first"}},
    "channels last": {"variables": {"BLINDSPOT_LAYOUT": "channels-last"}},
    "TF32": {"precision": "tf32"},
    "one view": {"views": 1},
    "ATen only": {"variables": {"BLINDSPOT_ATEN_ONLY": "1"}},
}


def peers_device(setup: Setup) -> str:
    """On the stand-in, PyTorch has no GPU."""
    return setup.device if torch.cuda.is_available() else "cpu"


def compare(setup: Setup, subject: Subject, budget: int, expert: Callable[[], peers.Step]) -> None:
    """What matters most comes first, in case the time runs out."""
    results, repeat = setup.results, 1 if setup.device == "cpu" else 3

    def ours(name: str, **options: object) -> Run:
        run = subject.gradient(repeat=repeat, **options)  # type: ignore[arg-type]
        results.figure(f"Blindspot, {name}", figures_of(run))
        return run

    runs: dict[str, Run] = {}
    for name, limit in ((f"{budget // GIB} GiB", budget), ("what is free", None)):
        with results.attempt(name):
            run = ours(name, budget_bytes=limit)
            if not limit or run.ended["outcome"] != "over-budget":  # That is a missed target, and no fault.
                runs[name] = run
                results.check(not limit or run.ended["peak_bytes"] <= limit, f"the budget is kept: {name}")
    with results.attempt("the expert"):
        figures, reference = peers.measure(expert, peers_device(setup), repeat)
        results.figure("Expert", figures)
        for name, run in runs.items():
            with results.attempt(name):
                setup.agree(f"the gradient with {name}", run.values(), reference, FLOAT32_TOLERANCE)
                if figures["device"] == setup.device:
                    ratio = figures_of(run)["step_seconds"] / figures["step_seconds"]
                    results.figure(f"time with {name}, as a share of the expert's", round(ratio, 3))
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    with results.attempt("the profile"):
        results.figure(
            "profile", subject.profile(repeat=min(repeat, 2), budget_bytes=budget if len(runs) > 1 else None)
        )
    for name, options in VARIANTS.items() if setup.device != "cpu" else ():
        with results.attempt(name):
            ours(name, **options).values()


def yardstick(setup: Setup) -> None:
    subject = Subject(setup, synthetic_levels(*FULL_SIZE))
    subject.save(peers.yardstick(), as_images(subject.levels))
    device = peers_device(setup)
    step = partial(peers.yardstick_step, images=as_images(subject.levels).to(device))
    compare(setup, subject, 3 * GIB, partial(step, "expert"))
    others = {
        "Expert, TF32": (partial(step, "expert"), True),
        "Expert, one view": (partial(step, "expert", views=1), False),
        "A checkpoint per block": (partial(step, "blocks"), False),
        "Plain autograd": (partial(step, "plain"), False),
    }
    for name, (make, allows_tf32) in others.items() if device != "cpu" else ():
        with setup.results.attempt(name), suppress(torch.OutOfMemoryError):
            setup.results.figure(name, "out of memory")
            setup.results.figure(name, peers.measure(make, device, 3, allows_tf32)[0])


def tpvformer(setup: Setup) -> None:
    config = CONFIGS["occupancy"].reduced() if setup.is_small else CONFIGS["occupancy"]
    size = (60, 96) if setup.is_small else FULL_SIZE
    model, lidar2img = randomise(TPVFormer(config)), camera_ring(*size)
    card = make_card(config, "Random weights", size if setup.is_small else None)
    card |= {"arguments": [{"from": name} for name in card["arguments"]]}
    calibration = {
        "intrinsics": np.tile(np.eye(3), (VIEWS, 1, 1)),
        "lidar_to_camera": lidar2img.double().numpy(),
        "lidar_to_ego": np.eye(4),
    }
    subject = Subject(setup, synthetic_levels(*size), card, calibration)
    images = as_images(subject.levels)
    subject.save(model, peers.tpvformer_input(images), lidar2img[None])
    compare(
        setup, subject, 4 * GIB, partial(peers.tpvformer_expert_step, model, images.to(peers_device(setup)), lidar2img)
    )
