"""Writes rendered scenes as a nuScenes data root, whose frames are also plain folders of images."""

import io
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tools.demo.actor import Actor
from tools.demo.drive import KEYFRAME_SECONDS
from tools.demo.render import Frame
from tools.demo.rig import CAMERAS, GRID_REACH, HEIGHT, WIDTH, Floats, vector, yaw_matrix
from tools.demo.solids import Label

Row = dict[str, Any]

VERSION, LIDAR = "v1.0-demo", "LIDAR_TOP"
CATEGORIES = {Label.CAR: "vehicle.car", Label.PEDESTRIAN: "human.pedestrian.adult"}
ATTRIBUTES = ("vehicle.moving", "vehicle.stopped", "vehicle.parked", "pedestrian.moving", "pedestrian.standing")
VISIBLE_PERCENT = (0, 40, 60, 80, 100)
FIRST_SECOND, SCENE_SECONDS = 1_700_000_000, 60


def as_jpegs(scene: list[Frame]) -> Iterator[list[io.BytesIO]]:
    """Each frame's views. A drive is compressed more than a single frame, to keep the demo under 10 MB."""
    for frame in scene:
        files = [io.BytesIO() for _ in frame.images]
        for image, file in zip(frame.images, files, strict=True):
            Image.fromarray(image).save(file, "JPEG", quality=95 if len(scene) == 1 else 90, subsampling=0)
        yield files


def _numbers(values: Floats, decimals: int = 4) -> Any:
    return (values.astype(np.float64).round(decimals) + 0.0).tolist()


def _pose(position: Floats, rotation: Floats) -> Row:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Four times the quaternion's outer product with itself, so its longest row is the soundest multiple of it.
    products = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    row = products[products.diagonal().argmax()]
    return {"translation": _numbers(position, 6), "rotation": _numbers(row / np.linalg.norm(row), 9)}


def _linked(rows: list[Row]) -> list[Row]:
    tokens = ["", *(row["token"] for row in rows), ""]
    return [row | {"prev": tokens[index], "next": tokens[index + 2]} for index, row in enumerate(rows)]


def _attribute(actor: Actor) -> str:
    if actor.label == Label.PEDESTRIAN:
        return "pedestrian.moving" if actor.speed > 0 else "pedestrian.standing"
    return "vehicle.moving" if actor.speed > 0 else "vehicle.parked" if actor.is_parked else "vehicle.stopped"


def _annotation(frame: Frame, index: int) -> Row:
    actor, seen = frame.street.actors[index], frame.seen_pixels[index]
    percent = 100 * seen / max(frame.whole_pixels[index], 1)
    return _pose(actor.centre, yaw_matrix(actor.yaw)) | {
        "size": _numbers(actor.size[[1, 0, 2]]),
        "attribute_tokens": [_attribute(actor)],
        "visibility_token": str(np.digitize(percent, VISIBLE_PERCENT[:-1])),
        # There is no lidar, so pixels stand in for points. nuScenes does not score a box that has none.
        "num_lidar_pts": math.ceil(seen) if frame.is_scored[index] else 0,
        "num_radar_pts": 0,
    }


class DataRoot:
    """Add scenes in the order of their names, and then write the tables. A token says what its row is."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tables: defaultdict[str, list[Row]] = defaultdict(list)
        self.tables["category"] = [{"token": name, "name": name, "description": ""} for name in CATEGORIES.values()]
        self.tables["attribute"] = [{"token": name, "name": name, "description": ""} for name in ATTRIBUTES]
        self.tables["visibility"] = [
            {"token": str(level), "level": f"v{least}-{most}", "description": ""}
            for level, (least, most) in enumerate(pairwise(VISIBLE_PERCENT), 1)
        ]
        self.tables["log"] = [
            {"token": "log", "logfile": "", "vehicle": "", "date_captured": "", "location": "synthetic"}
        ]
        self.tables["map"] = [
            {"token": "map", "log_tokens": ["log"], "category": "semantic_prior", "filename": f"{VERSION}/no-map.png"}
        ]
        for camera in CAMERAS:
            self._add_sensor(
                camera.name, "camera", _pose(camera.position, camera.rotation), _numbers(camera.intrinsics)
            )
        self._add_sensor(LIDAR, "lidar", _pose(vector(0, 0, 2), yaw_matrix(-math.pi / 2)), [])

    def add_scene(self, name: str, description: str, frames: list[Frame]) -> None:
        start, first = FIRST_SECOND + SCENE_SECONDS * len(self.tables["scene"]), len(self.tables["sample"])
        samples = [
            {"token": f"frame-{first + index}", "timestamp": round(1e6 * (start + index * KEYFRAME_SECONDS))}
            for index in range(len(frames))
        ]
        self.tables["sample"] += _linked([sample | {"scene_token": name} for sample in samples])
        ends = {"first_sample_token": samples[0]["token"], "last_sample_token": samples[-1]["token"]}
        scene = {"token": name, "name": name, "description": description, "log_token": "log"}
        self.tables["scene"].append(scene | {"nbr_samples": len(frames)} | ends)
        for sample, frame, views in zip(samples, frames, as_jpegs(frames), strict=True):
            self._write_frame(name, str(sample["token"]), frame, views)
        for channel in (*(camera.name for camera in CAMERAS), LIDAR):
            self._add_captures(channel, samples, frames)
        for index in range(len(frames[0].street.actors)):
            distances = (np.linalg.norm(frame.street.actors[index].position - frame.street.ego) for frame in frames)
            if min(map(float, distances)) < math.sqrt(2) * GRID_REACH:
                self._add_instance(f"{name}-object-{index}", index, samples, frames)

    def write_tables(self) -> None:
        folder = self.folder / VERSION
        folder.mkdir(exist_ok=True)
        for name, rows in self.tables.items():
            (folder / f"{name}.json").write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
        (folder / "splits.json").write_text(json.dumps({"demo": [row["name"] for row in self.tables["scene"]]}) + "\n")
        Image.new("L", (1, 1)).save(folder / "no-map.png")  # The devkit wants the map's file to exist.

    def _add_sensor(self, channel: str, modality: str, mount: Row, intrinsics: list[list[float]]) -> None:
        self.tables["sensor"].append({"token": channel, "channel": channel, "modality": modality})
        row = {"token": channel, "sensor_token": channel, "camera_intrinsic": intrinsics}
        self.tables["calibrated_sensor"].append(row | mount)

    def _write_frame(self, scene: str, sample: str, frame: Frame, views: list[io.BytesIO]) -> None:
        for folder in (self.folder / sample, self.folder / "gts" / scene / sample):
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(frame.map_labels).save(folder / "labels.png")
        for camera, view in zip(CAMERAS, views, strict=True):
            (self.folder / sample / f"{camera.name}.jpg").write_bytes(view.getvalue())

    def _add_captures(self, channel: str, samples: list[Row], frames: list[Frame]) -> None:
        is_lidar, captures = channel == LIDAR, []
        for sample, frame in zip(samples, frames, strict=True):
            row = {"token": f"{sample['token']}-{channel}", "timestamp": sample["timestamp"]}
            self.tables["ego_pose"].append(row | _pose(frame.street.ego, frame.street.ego_rotation))
            row |= {
                "sample_token": sample["token"],
                "ego_pose_token": row["token"],
                "calibrated_sensor_token": channel,
                "is_key_frame": True,
                "filename": f"{sample['token']}/{channel}.{'pcd.bin' if is_lidar else 'jpg'}",
                "fileformat": "pcd" if is_lidar else "jpg",
                "width": 0 if is_lidar else WIDTH,
                "height": 0 if is_lidar else HEIGHT,
            }
            captures.append(row)
        self.tables["sample_data"] += _linked(captures)

    def _add_instance(self, token: str, index: int, samples: list[Row], frames: list[Frame]) -> None:
        annotations = [
            {"token": f"{sample['token']}-object-{index}", "sample_token": sample["token"], "instance_token": token}
            | _annotation(frame, index)
            for sample, frame in zip(samples, frames, strict=True)
        ]
        self.tables["sample_annotation"] += _linked(annotations)
        instance = {
            "token": token,
            "category_token": CATEGORIES[frames[0].street.actors[index].label],
            "nbr_annotations": len(annotations),
            "first_annotation_token": annotations[0]["token"],
            "last_annotation_token": annotations[-1]["token"],
        }
        self.tables["instance"].append(instance)
