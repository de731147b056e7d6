"""Models whose objects depend on known pixels, on a grey scene of synthetic_nuscenes.py.

    python -m tests.cli.known_objects FOLDER

Each reads how many grey levels darker than 128 an 8x8 patch is, in the middle of each view. In the front view that
patch lies within the car. An object is seen while its logit is above 0:

    car    2.9 - 0.75 front - 0.25 back    so it goes at 2.9/255, or with 31 pixels at 8/255
    truck  5 - front left
    bus    3

The detector's car also moves 0.3 m for each level at the back left, and its logit as a truck is front right - 4.
`sturdy` is that detector with a car of 7.
"""

import json
import math
import sys
import warnings
from pathlib import Path

import torch
from PIL import Image

from tests.scene.synthetic_nuscenes import BOXES, HEIGHT, WIDTH, write_root

CLASSES = ["car", "truck", "bus"]
PATCH = slice(14, 22), slice(28, 36)
# As DETR has them, all in the front view.
BOXES_2D = [[0.5, 0.5, 0.25, 0.4], [0.15, 0.5, 0.2, 0.5], [0.85, 0.5, 0.2, 0.5]]
# Rows and columns of a map of 40x40 metres, facing up.
CELLS = [(slice(6, 10), slice(19, 21)), (slice(6, 10), slice(13, 15)), (slice(13, 27), slice(23, 25))]


class Darkness(torch.nn.Module):
    def forward(self, images):
        return 228 - 255 * images


class Patches(torch.nn.Module):
    def forward(self, darkness):
        return darkness[:, :, 14:22, 28:36].mean((1, 2, 3))


class Known(torch.nn.Module):
    def __init__(self, kind, car=2.9):
        super().__init__()
        self.kind, self.car = kind, car
        self.darkness, self.patches = Darkness(), Patches()
        sides = [
            (x, y, z, *map(math.log, (length, width, height))) for (x, y, z), (width, length, height) in BOXES.values()
        ]
        self.codes = torch.tensor([[[*numbers, 0, 1, 0, 0] for numbers in sides]])
        self.places = torch.zeros(3, 40, 40)
        for place, cells in zip(self.places, CELLS, strict=True):
            place[cells] = 1

    def forward(self, images):
        front, right, left, back, back_left, _ = self.patches(self.darkness(images)) - 100
        own = torch.stack([self.car - 0.75 * front - 0.25 * back, 5 - left, 3 + 0 * left])
        first = torch.eye(3)[:1].T @ torch.eye(3)[1:2]
        logits = torch.eye(3) * (own + 20) - 20 + first * (right + 16)
        if self.kind == "3d":
            return logits[None], self.codes + 0.3 * back_left * torch.eye(3)[:, :1] * torch.eye(10)[:1]
        if self.kind == "2d":
            in_front = torch.eye(6)[:, :1, None]
            boxes = torch.tensor(BOXES_2D) + 0.03 * back_left * torch.eye(3)[:, :1] * torch.eye(4)[:1]
            return torch.cat([in_front * (logits + 20) - 20, torch.zeros(6, 3, 1)], 2), boxes.expand(6, 3, 4)
        cells = torch.cat([torch.zeros(1, 40, 40), self.places * (own[:, None, None] + 20) - 20])[None]
        return cells if self.kind == "map" else torch.stack([cells, cells, cells - 50 * cells.ne(0)], 4)


DETECTOR = {"kind": "boxes3d", "code": "streampetr", "frame": "ego", "classes": CLASSES, "threshold": 0.5}
MAP = {"kind": "birds-eye", "metres_per_cell": 1, "classes": ["ground", *CLASSES]}
MODELS = {
    "detector": (Known("3d"), DETECTOR),
    "sturdy": (Known("3d", car=7), DETECTOR),
    "flat": (Known("2d"), {"kind": "boxes", "classes": [*CLASSES, "nothing"]}),
    "map": (Known("map"), MAP),
    "unnamed": (Known("map"), {"kind": "birds-eye", "metres_per_cell": 1}),
    "volume": (Known("volume"), MAP | {"class_axis": 1, "empty_class": 0}),
}


def write_all(folder):
    """The scene's second frame is two levels darker, and its third is so bright that no attack does harm."""
    scene = write_root(folder / "drive", scenes={"scene-0103": (3, "Grey")})
    categories = scene / "v1.0-mini" / "category.json"
    categories.write_text(categories.read_text().replace('"vehicle.bus"', '"vehicle.bus.rigid"'))
    for camera in scene.glob("samples/CAM_*"):
        for image, level in zip(sorted(camera.glob("*.png")), (128, 126, 140), strict=True):
            Image.new("RGB", (WIDTH, HEIGHT), (level,) * 3).save(image)
    for name, (model, output) in MODELS.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.jit.trace(model, torch.rand(6, 3, HEIGHT, WIDTH), check_trace=False).save(folder / f"{name}.pt")
        (folder / f"{name}.json").write_text(json.dumps({"output": output}))
    return scene


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
