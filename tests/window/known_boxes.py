"""3D detectors whose answers are known, on a grey scene of synthetic_nuscenes.py.

python -m tests.window.known_boxes FOLDER

They find the scene's car, truck and bus exactly. Eight grey levels darker, the car stays, the truck is lost, the bus
moves 1.5 m ahead, and a pedestrian appears 20 m ahead and 6 m to the right. mAP then falls from 3/10 to 1.5/10.
"""

import json
import math
import sys
import warnings
from pathlib import Path

import torch
from PIL import Image

from tests.scene.synthetic_nuscenes import BOXES, HEIGHT, WIDTH, write_root

CLASSES = ["car", "truck", "bus", "pedestrian"]
OBJECTS = [*BOXES.values(), ((20, -6, 1), (1, 1, 2))]


class Detector(torch.nn.Module):
    def __init__(self, frame):
        super().__init__()
        is_ego = frame == "ego"
        ahead = [1.0, 0.0] if is_ego else [0.0, 1.0]
        codes = [
            [
                *((x, y, z) if is_ego else (-y, x - 1, z - 2)),
                *map(math.log, (length, width, height)),
                *ahead[::-1],
                0,
                0,
            ]
            for (x, y, z), (width, length, height) in OBJECTS
        ]
        codes[0][8:] = [10 * share for share in ahead]
        self.codes = torch.tensor([codes])
        self.shifts = torch.tensor([0, 20, 1.5, 0])[:, None] * torch.tensor(ahead + [0] * 8)

    def forward(self, images, earlier=None):
        """Three tenths of the darkness that it remembers fade with each frame."""
        darkness = (128 - 255 * images).mean().reshape(1) / 8
        if earlier is not None:
            darkness = darkness + 0.7 * earlier
        own = torch.tensor([3.0, 3, 3, -4]) + darkness * torch.tensor([0.0, -8, 0, 8])
        return (torch.eye(4) * (own + 20) - 20)[None], self.codes + darkness * self.shifts, darkness


def write_all(folder):
    scene = write_root(folder / "drive", scenes={"scene-0103": (3, "Grey")})
    categories = scene / "v1.0-mini" / "category.json"
    categories.write_text(categories.read_text().replace('"vehicle.bus"', '"vehicle.bus.rigid"'))
    for image in scene.glob("samples/CAM_*/*.png"):
        Image.new("RGB", (WIDTH, HEIGHT), (128, 128, 128)).save(image)
    for name, frame in (("ego", "ego"), ("lidar", "lidar"), ("remembering", "ego")):
        output = {"kind": "boxes3d", "code": "streampetr", "frame": frame, "classes": CLASSES, "max_boxes": 4}
        card, example = {"output": output}, [torch.rand(6, 3, HEIGHT, WIDTH)]
        if name == "remembering":
            card["arguments"] = ["images", {"from": "state", "output": 2, "shape": [1]}]
            example.append(torch.zeros(1))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.jit.trace(Detector(frame), tuple(example), check_trace=False).save(folder / f"{name}.pt")
        (folder / f"{name}.json").write_text(json.dumps(card))
    return scene


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
