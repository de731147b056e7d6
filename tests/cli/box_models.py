"""3D detectors whose boxes are given, and move a little with the pixels, on synthetic drives."""

import json

import numpy as np
import torch
from PIL import Image

from tests.cli.head_models import HeadTest
from tests.cli.support import CAMERAS
from tests.scene import synthetic_drives as drives
from tests.scene.synthetic_nuscenes import HEIGHT, WIDTH, ego, mount, pose

SCENE, KEYFRAME = "scene-0103", 1
# Category, centre from the car, width, length and height, heading from the car's in degrees, and speed along it.
OBJECTS = (
    ("vehicle.car", (12, 3, 1), (1.9, 4.5, 1.6), 20, 4),
    ("vehicle.car", (-9, -14, 1), (2.0, 4.0, 1.5), -100, 0),
    ("human.pedestrian.adult", (5, -6, 0.9), (0.6, 0.8, 1.8), 170, 1),
    ("vehicle.truck", (-20, 8, 1.5), (2.5, 8.0, 3.0), 60, 2),
)
CLASSES = ["car", "pedestrian", "truck"]
LABELS = [CLASSES.index(drives.CLASSES[category]) for category, *_ in OBJECTS]
CAR_BEARING = 30 + 10 * KEYFRAME / 2


def world_boxes(keyframe):
    """Each object's centre, bearing in degrees and velocity."""
    for _, centre, _, heading, speed in OBJECTS:
        angle = np.radians(CAR_BEARING + heading)
        velocity = speed * np.array([np.cos(angle), np.sin(angle), 0])
        seconds = (drives.moment(SCENE, keyframe) - drives.moment(SCENE, KEYFRAME)) / 1e6
        yield (ego(KEYFRAME, "LIDAR_TOP")[1] @ [*centre, 1])[:3] + velocity * seconds, CAR_BEARING + heading, velocity


def true_boxes(frame="lidar"):
    """[objects, 9]: centre, length, width, height, yaw and velocity."""
    back = np.linalg.inv(ego(KEYFRAME, "LIDAR_TOP")[1] @ (mount("LIDAR_TOP")[1] if frame == "lidar" else np.eye(4)))
    rows = []
    for (centre, _, velocity), (_, _, (width, length, height), heading, _) in zip(
        world_boxes(KEYFRAME), OBJECTS, strict=True
    ):
        yaw = np.radians(heading + (90 if frame == "lidar" else 0))
        rows.append([*(back @ [*centre, 1])[:3], length, width, height, yaw, *(back[:3, :3] @ velocity)[:2]])
    return torch.tensor(rows, dtype=torch.float32)


def encode(boxes, code, old=None):
    x, y, z, length, width, height, yaw, *velocity = boxes.unbind(-1)
    old = code != "streampetr" if old is None else old
    (a, b), t = ((width, length), -yaw - np.pi / 2) if old else ((length, width), yaw)
    first = [x, y, a.log(), b.log(), z] if code == "detr3d" else [x, y, z, a.log(), b.log()]
    return torch.stack([*first, height.log(), t.sin(), t.cos(), *velocity], -1)


def decode_detr3d(codes):
    x, y, a, b, z, c, sin, cos, *velocity = codes.unbind(-1)
    return torch.stack([x, y, z, b.exp(), a.exp(), c.exp(), -torch.atan2(sin, cos) - np.pi / 2, *velocity], -1)


def wobble(net, x, shape):
    """About 0, and each number has pixels of its own."""
    numbers = (net.conv(x - 0.5) - net.conv.bias[:, None, None]).flatten()
    return numbers[: 7 * np.prod(shape) : 7].reshape(shape)


def query_detector(boxes, logits, code="detr3d", old=None, sway=0.0):
    codes = encode(boxes, code, old)

    def detect(net, x):
        return logits[None] + sway * wobble(net, x, logits.shape), codes[None] + sway * wobble(
            net, x.flip(0), codes.shape
        )

    return detect


def sure_logits(labels):
    return 6 * torch.eye(len(CLASSES))[labels] - 4 - 0.1 * torch.arange(len(labels))[:, None]


def card_of(code="detr3d", **keys):
    return {"output": {"kind": "boxes3d", "code": code, "classes": CLASSES, **keys}}


class BoxTest(HeadTest):
    def setUp(self):
        super().setUp()
        self.root = drives.write_drives(self.folder / "drives", objects=0)
        annotations = []
        for number, (category, _, size, *_) in enumerate(OBJECTS):
            rows = []
            for keyframe in range(3):
                centre, bearing, _ = list(world_boxes(keyframe))[number]
                links = {"sample_token": drives.sample_token(SCENE, keyframe), "instance_token": category}
                points = {"num_lidar_pts": 5, "num_radar_pts": 0, "attribute_tokens": []}
                rows.append(
                    {"token": f"{number}k{keyframe}", **links, **pose(centre, bearing)[0], "size": size, **points}
                )
            annotations += drives.linked(rows)
        instances = [{"token": name, "category_token": f"is-{name}"} for name in drives.CLASSES]
        for table, rows in (("sample_annotation", annotations), ("instance", instances)):
            (self.root / "v1.0-mini" / f"{table}.json").write_text(json.dumps(rows))

    def pixels(self, keyframe=KEYFRAME, scene=SCENE):
        files = [self.root / "samples" / camera / f"{drives.sample_token(scene, keyframe)}.png" for camera in CAMERAS]
        return torch.from_numpy(np.stack([np.asarray(Image.open(file)) for file in files])).permute(0, 3, 1, 2) / 255

    def detector(self, function, card):
        model, words = self.model(function, card, (HEIGHT, WIDTH))
        return model, (*words, "--scene", self.root, "--frame", KEYFRAME)

    def results(self, *words):
        """The figures, and the boxes of the results file."""
        figures = self.clean(*words)
        self.succeed("export", self.project, "--results", self.folder / "results.json")
        return figures, self.read_json(self.folder / "results.json")["results"][drives.sample_token(SCENE, KEYFRAME)]
