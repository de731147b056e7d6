"""The sections on the attacks' strength, and on their memory over a data set."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from tools.benchmark.processes import Figures, blindspot, peer, required
from tools.benchmark.setting import Setting, header, row
from tools.demo.render import render
from tools.demo.rig import CAMERAS
from tools.demo.street import Street

RESNET = "resnet18.a1_in1k"
INPUTS = 50


def crops(setting: Setting, count: int, side: int = 224, in_class: bool = False) -> Path:
    """Seeded squares of the real keyframe's views. In a class's folder, they make a short last batch if need be."""
    scene = setting.work / f"crops-{count}-{side}-{in_class}"
    if not scene.exists():
        folder = scene / "street" if in_class else scene
        folder.mkdir(parents=True)
        views = [Image.open(file) for file in sorted(setting.nuscenes.glob("samples/CAM*/*.jpg"))]
        for index, (left, top) in enumerate(np.random.default_rng(0).integers(0, (1150, 450), (count, 2)).tolist()):
            crop = views[index % len(views)].crop((left, top, left + 448, top + 448))
            crop.resize((side, side)).save(folder / f"{index:04}.png")
    return scene


def streets(setting: Setting) -> Path:
    """Synthetic, and not among those that the demo was trained on."""
    scene = setting.work / "streets"
    for seed in range(INPUTS):
        if not (folder := scene / f"frame-{seed:02}").exists():
            folder.mkdir(parents=True)
            for camera, image in zip(CAMERAS, render(Street(seed), samples=1).images, strict=True):
                Image.fromarray(image).save(folder / f"{camera.name}.png", compress_level=1)
    return scene


def run(setting: Setting, *words: object) -> Figures:
    project = setting.work / "runs.blindspot"
    project.unlink(missing_ok=True)
    return required(blindspot(*words, "--out", project))


def strength(setting: Setting) -> None:
    header("Against torchattacks", "Our final loss", "Theirs", "Changed", "")
    resnet = setting.classifier(RESNET, 10, 224, 224)[:2]
    for name, model, scene, first, eps, steps in (
        ("resnet", resnet, crops(setting, INPUTS), 10, 0.1 / 255, 20),
        ("demo", [], streets(setting), 1, 2 / 255, 10),
    ):
        words = *model, "--scene", scene, "--eps", eps, "--steps", steps
        for method in ("pgd", "mifgsm"):
            ours = run(setting, "attack", *words, "--attack", method, "--step-size", eps / 4, "--no-random-start")
            theirs = required(peer("reference_attacks", name, scene, method, eps, steps, first))["losses"]
            apart = np.abs(np.array([*ours["losses"], ours["final_loss"]]) / theirs - 1).max()
            losses = f"{ours['final_loss']:.4f}", f"{theirs[-1]:.4f}", f"{ours['changed_share']:.1%}"
            row(f"{name}, {method}", *losses, f"curves at most {apart:.3%} apart")
        ours = run(setting, "sweep", *words, "--attack", "apgd")
        (best,) = required(peer("reference_attacks", name, scene, "apgd", eps, steps, INPUTS))["losses"]
        losses = f"{ours['final_loss']:.4f}", f"{best:.4f}", f"{ours['changed_share']:.1%}"
        row(f"{name}, apgd", *losses, f"{ours['final_loss'] / best:.2%} of theirs over {INPUTS} inputs")


def mib(count: float) -> str:
    return f"{count / 2**20:.1f} MiB"


def batches(setting: Setting) -> None:
    words = *setting.classifier(RESNET, 10, 224, 224)[:2], "--scene", crops(setting, INPUTS)
    words += "--step-size", 0.002, "--steps", 40, "--restarts", 5
    header("ResNet-18, five batches of 10", "Highest sample in each batch", "Views attacked in the first, by step")
    for more in (["--eps", "8/255"], ["--eps", "8/255", "--early-stop"], ["--eps", "0.1/255"]):
        run(setting, "sweep", *words, *more)
        required(blindspot("export", setting.work / "runs.blindspot", "--figures", setting.work / "figures.json"))
        stored = json.loads((setting.work / "figures.json").read_text())["runs"][0]
        spans = [(step["ended_at"] - step["seconds"], step["ended_at"]) for step in stored["steps"]]
        peaks = [max(m["total_bytes"] for m in stored["memory"] if a <= m["seconds"] <= b) for a, b in spans]
        views = run(setting, "attack", *words, *more)["attacked_views"]
        changes = [f"{count} from {at + 1}" for at, count in enumerate(views) if at == 0 or count != views[at - 1]]
        row(" ".join(more), ", ".join(map(mib, peaks)), ", ".join(changes) + f", to {len(views)}")


def mean_gradient(setting: Setting, *words: object) -> tuple[Figures, dict[str, np.ndarray]]:
    figures = required(blindspot("mean-gradient", *words, "--out", setting.work / "mean.npz"))
    return figures, dict(np.load(setting.work / "mean.npz"))


def data_set(setting: Setting) -> None:
    header("ResNet-18, one 112x112 image a frame", "Peak over 20 frames", "Over 1,000", "")
    words = *setting.classifier(RESNET, 1, 112, 112)[:2], "--scene", crops(setting, 1000, 112)
    for name in ("sweep", "universal", "pixels", "weights"):
        peaks = []
        for count in (20, 1000):
            given = *words, "--frames", f":{count}"
            if name in ("pixels", "weights"):
                figures = mean_gradient(setting, *given, "--of", name)[0]
            else:
                figures = run(setting, name, *given, "--steps", 1 if name == "sweep" else count // 5)
            peaks.append(figures["peak_bytes"])
        row(name, *map(mib, peaks), f"{peaks[1] / peaks[0] - 1:+.1%}")

    header("14 images in batches of 5", "Relative L2 from one batch of 14")
    for name in ("pixels", "weights"):
        flat = []
        for batch in (5, 14):
            inputs = *setting.classifier(RESNET, batch, 112, 112)[:2], "--scene", crops(setting, 14, 112, in_class=True)
            arrays = mean_gradient(setting, *inputs, "--of", name)[1].values()
            flat.append(np.concatenate([(one.sum(0) if name == "pixels" else one).ravel() for one in arrays]))
        row(name, f"{np.linalg.norm(flat[0] - flat[1]) / np.linalg.norm(flat[1]):.1e}")
