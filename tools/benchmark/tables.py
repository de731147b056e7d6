"""Writes synthetic nuScenes tables with trainval's rows and bytes, and times their indexing."""

import hashlib
import json
import os
import random
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from PIL import Image

from tools.benchmark.processes import ROOT, Figures

TRAINVAL_SCENES = 850
KEYFRAMES, BOXES, INSTANCES = 40, 34, 76
CAMERAS = ("CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT", "CAM_BACK", "CAM_BACK_LEFT", "CAM_BACK_RIGHT")
RADARS = tuple(camera.replace("CAM", "RADAR") for camera in CAMERAS if camera != "CAM_BACK")
FILES_PER_KEYFRAME = {"LIDAR_TOP": 10} | dict.fromkeys(CAMERAS, 6) | dict.fromkeys(RADARS, 6) | {"RADAR_FRONT": 8}


def token(*parts: object) -> str:
    return hashlib.blake2s(repr(parts).encode(), digest_size=16).hexdigest()


class Tables(ExitStack):
    """Appends rows to tables, a line for each value as in nuScenes' own."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.files: dict[str, TextIO] = {}
        self.random = random.Random(0)

    def add(self, table: str, **row: object) -> None:
        if table in self.files:
            self.files[table].write(",\n")
        else:
            self.files[table] = self.enter_context((self.folder / f"{table}.json").open("w"))
            self.files[table].write("[\n")
            self.callback(self.files[table].write, "\n]")
        self.files[table].write(json.dumps(row, separators=(",\n", ": ")))

    def pose(self, reach: float) -> dict[str, object]:
        return {
            "rotation": [self.random.uniform(-1, 1) for _ in range(4)],
            "translation": [self.random.uniform(0, reach), self.random.uniform(0, reach), 0.0],
        }


def add_files(tables: Tables, scene: int, sample: str, moment: int) -> None:
    for channel, count in FILES_PER_KEYFRAME.items():
        for index in range(count):
            name, when, is_camera = token(sample, channel, index), moment + index * 500000 // count, channel in CAMERAS
            extension = "jpg" if is_camera else "pcd"
            file = f"{'sweeps' if index else 'samples'}/{channel}/synthetic-drive-{scene:013}__{channel}__{when}"
            tables.add("ego_pose", token=name, timestamp=when, **tables.pose(2000))
            tables.add(
                "sample_data",
                token=name,
                sample_token=sample,
                ego_pose_token=name,
                calibrated_sensor_token=token(scene, channel),
                timestamp=when,
                fileformat=extension,
                is_key_frame=index == 0,
                height=900 * is_camera,
                width=1600 * is_camera,
                filename=f"{file}.{extension}",
                prev=name,
                next=name,
            )
            if is_camera and index == 0 and sample == token(0, 0):
                image = tables.folder.parent / f"{file}.jpg"
                image.parent.mkdir(parents=True, exist_ok=True)
                Image.effect_noise((1600, 900), 8).convert("RGB").save(image)


def add_scene(tables: Tables, scene: int) -> None:
    tables.add("scene", token=token(scene), name=f"scene-{scene:04}", description="Synthetic")
    for channel in FILES_PER_KEYFRAME:
        intrinsics = [[1266.4, 0, 816.3], [0, 1266.4, 491.5], [0, 0, 1]] if channel in CAMERAS else []
        mount = {"sensor_token": token(channel), **tables.pose(2), "camera_intrinsic": intrinsics}
        tables.add("calibrated_sensor", token=token(scene, channel), **mount)
    instances = [token(scene, "instance", index) for index in range(INSTANCES)]
    for name in instances:
        ends = {"first_annotation_token": name, "last_annotation_token": name}
        tables.add("instance", token=name, category_token=token("car"), nbr_annotations=18, **ends)
    for keyframe in range(KEYFRAMES):
        sample, moment = token(scene, keyframe), 1532402927000000 + scene * 10**8 + keyframe * 500000
        tables.add("sample", token=sample, timestamp=moment, prev=sample, next=sample, scene_token=token(scene))
        add_files(tables, scene, sample, moment)
        for instance in instances[:BOXES]:
            name = token(sample, instance)
            links = {"sample_token": sample, "instance_token": instance, "attribute_tokens": [name]}
            box = {**tables.pose(2000), "size": [1.9, 4.6, 1.7], "num_lidar_pts": 5, "num_radar_pts": 0}
            tables.add("sample_annotation", token=name, **links, **box, prev=name, next=name)


def write_tables(root: Path, scenes: int) -> Path:
    """Unless they are there. Only the first keyframe gets images."""
    folder, unfinished = root / "v1.0-trainval", root / "unfinished"
    if not folder.exists():
        unfinished.mkdir(parents=True, exist_ok=True)
        with Tables(unfinished) as tables:
            tables.add("category", token=token("car"), name="vehicle.car")
            for channel in FILES_PER_KEYFRAME:
                tables.add("sensor", token=token(channel), channel=channel)
            for scene in range(scenes):
                add_scene(tables, scene)
        unfinished.rename(folder)
    return folder


def time_scene(tables: Path, cache: Path, *, is_indexed: bool) -> Figures:
    """The whole of `blindspot scene`, which also decodes a frame. What it reads comes from the disk."""
    if not is_indexed:
        shutil.rmtree(cache, ignore_errors=True)
    for path in (*tables.iterdir(), *cache.rglob("*.index")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return timed([ROOT / "build/bin/blindspot", "scene", "--scene", tables, "--json"], cache)


def timed(words: list[object], cache: Path) -> Figures:
    """The JSON that a command prints, with its whole time and its peak."""
    command, environment = [str(word) for word in words], os.environ | {"XDG_CACHE_HOME": str(cache)}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    found: Figures = json.loads(printed or "{}")
    if status != 0:
        raise SystemExit(found.get("error", f"{' '.join(command)} failed"))
    return found | {"seconds": time.perf_counter() - start, "peak_bytes": usage.ru_maxrss * 1024}
