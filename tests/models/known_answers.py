"""Models simple enough that the window's tests can tell what each picture must show."""

import json

import torch

from tests.models.problems import Lambda

SMALL = (6, 3, 36, 64)


def segment(images):
    """Each pixel's class is its strongest channel, and depends on no other pixel."""
    return 20 * images


def occupy(images):
    """Ground (1) at the bottom, a tower (2) of three more voxels at rows 2-3 and columns 4-5, and air (0)."""
    logits = torch.zeros(1, 3, 8, 8, 5)
    logits[:, 0] = 0.5
    logits[:, 1, :, :, 0] = 3
    logits[:, 2, 2:4, 4:6, 1:4] = 1 + 100 * (images.mean() - 0.5)
    return logits


def detect(images):
    """Two cars in each view, each of which is lost if its half of the image gets darker."""
    halves = torch.stack([half.mean((1, 2, 3)) for half in images.chunk(2, -1)], 1)
    cars = 1 + 100 * (halves - 0.5)
    logits = torch.stack([cars, torch.full_like(cars, -9), torch.zeros_like(cars)], -1)
    return logits, torch.tensor([[0.25, 0.5, 0.25, 0.5], [0.75, 0.5, 0.25, 0.5]]).expand(6, 2, 4)


def classify(images):
    """Classes 0 to 6 in that order, until an image gets darker and class 0 drops back."""
    lead = 100 * (images.mean((1, 2, 3)) - 0.5)
    return torch.cat([lead[:, None] + 0.5, -torch.arange(6.0).expand(len(images), 6)], 1)


def one_column(images):
    """Only column 801 has a gradient: one way in its upper half, and the other way in its lower."""
    upper, lower = images[..., 801].chunk(2, -1)
    score = upper.mean((1, 2)) - lower.mean((1, 2))
    return torch.stack([2 + score, torch.zeros_like(score)], 1)


def drive(pixels):
    """A vehicle 10 to 20 m ahead, a wall at 10 m, and a plan straight on. Brighter pixels change all three."""
    excess = 40 * (pixels.mean() - 0.5)
    vehicle = torch.full((1, 1, 20, 20), -5.0)
    vehicle[..., 2:6, 8:12] = 0.5
    path = torch.arange(1.0, 7.0)[None, :, None] * (torch.tensor([3.0, 0.0]) + excess * torch.tensor([0.0, 1.0]))
    depth = 10 * (20 * (pixels.mean(1, keepdim=True) - 0.5)).exp()
    return {"map": (vehicle - excess).sigmoid(), "depth": depth, "plan": path, "count": pixels.gt(0).sum()}


def write_all(folder, export):
    def write(name, function, shape, card):
        export(Lambda(function), shape, folder / f"{name}.pt2")
        (folder / f"{name}.json").write_text(json.dumps(card))

    def output(classes, **more):
        return {"output": {"classes": classes, "colours": ["#ff0000", "#00ff00", "#0000ff"], **more}}

    write("segmenter", segment, SMALL, output(["red", "green", "blue"]))
    write("occupancy", occupy, SMALL, output(["air", "ground", "tower"], kind="birds-eye", metres_per_cell=4))
    write("detector", detect, SMALL, output(["car", "bus"], kind="boxes"))
    write("detector-without-boxes", classify, SMALL, {"output": {"kind": "boxes"}})
    write("ranker", classify, SMALL, {"output": {"classes": ["<b>zero</b>", "one", "two", "three", "four", "five"]}})
    grid = {"frame": "ego", "axes": "xy", "reversed": "xy", "range": [-25, -25, -5, 25, 25, 5]}
    heads = [
        {"name": "map", "grid": grid, "colours": ["#00ff00"]},
        {"name": "depth", "kind": "depth"},
        {"name": "plan", "kind": "trajectory", "frame": "ego"},
    ]
    write("driver", drive, SMALL, {"input": {"resize": list(SMALL[2:])}, "heads": heads})
    write("one-column", one_column, (6, 3, 900, 1600), {})
    for count in (1, 12):
        write(f"rig-{count}", classify, (count, *SMALL[1:]), {"cameras": [f"cam{index}" for index in range(count)]})
