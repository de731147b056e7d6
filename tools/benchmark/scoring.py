"""Times `blindspot score` and nuscenes-devkit on synthetic tables and results of val's size."""

import json
import math
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from typing import Any

from tools.benchmark.devkit import all_numbers
from tools.benchmark.processes import ROOT
from tools.benchmark.setting import Setting, gib, header, row
from tools.benchmark.tables import BOXES, CAMERAS, Tables, timed, token

VAL_SAMPLES, FOUND_BOXES = 6019, 300
VERSION = "v1.0-trainval"
# Each class's category, its share of the boxes, and its attribute.
CLASSES = {
    "car": ("vehicle.car", 42, "vehicle.parked"),
    "pedestrian": ("human.pedestrian.adult", 19, "pedestrian.moving"),
    "barrier": ("movable_object.barrier", 13, ""),
    "traffic_cone": ("movable_object.trafficcone", 8, ""),
    "truck": ("vehicle.truck", 8, "vehicle.moving"),
    "trailer": ("vehicle.trailer", 2, "vehicle.parked"),
    "bus": ("vehicle.bus.rigid", 2, "vehicle.stopped"),
    "construction_vehicle": ("vehicle.construction", 2, "vehicle.parked"),
    "motorcycle": ("vehicle.motorcycle", 2, "cycle.with_rider"),
    "bicycle": ("vehicle.bicycle", 2, "cycle.without_rider"),
}
Box = dict[str, Any]


def provide_devkit(folder: Path) -> Path:
    """In an environment of its own, since it needs NumPy 1. Gives that environment's Python."""
    python = folder / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "nuscenes-devkit==1.2.0"], check=True)
    return python


def box_near(centre: list[float], spread: float, random: Random) -> Box:
    half = random.uniform(0, math.pi)
    return {
        "translation": [*(place + random.uniform(-spread, spread) for place in centre[:2]), random.uniform(0, 2)],
        "size": [random.uniform(1, 4) for _ in range(3)],
        "rotation": [math.cos(half), random.gauss(0, 0.01), random.gauss(0, 0.01), math.sin(half)],
    }


def random_classes(count: int, random: Random) -> list[str]:
    return random.choices(list(CLASSES), [share for _, share, _ in CLASSES.values()], k=count)


def found_boxes(sample: str, truth: list[tuple[str, list[float]]], ego: list[float], random: Random) -> list[Box]:
    """One near each true box, and less confident ones anywhere."""
    guesses = [(name, centre, 1.5, 1.0) for name, centre in truth]
    guesses += [(name, ego, 45.0, 0.3) for name in random_classes(FOUND_BOXES - len(truth), random)]
    return [
        {
            "sample_token": sample,
            **box_near(centre, spread, random),
            "velocity": [random.gauss(0, 0.5), random.gauss(0, 0.5)],
            "detection_name": name,
            "detection_score": random.uniform(0, best),
            "attribute_name": CLASSES[name][2],
        }
        for name, centre, spread, best in guesses
    ]


def add_drive(tables: Tables, scene: str, keyframes: int) -> dict[str, list[Box]]:
    """Gives its results."""
    random, results = tables.random, {}
    tables.add("scene", token=token(scene), name=scene, description="Synthetic", log_token=token("log"))
    objects = [(name, box_near([1000, 1000], 40, random)["translation"]) for name in random_classes(BOXES, random)]
    for number, (name, _) in enumerate(objects):
        tables.add("instance", token=token(scene, "object", number), category_token=token(name))
    for keyframe in range(keyframes):
        sample, ego = token(scene, keyframe), [990 + keyframe / 2, 1000.0, 0.0]
        moment = 1532402927000000 + int(scene[-4:]) * 10**8 + keyframe * 500000
        tables.add("sample", token=sample, timestamp=moment, scene_token=token(scene))
        for channel in ("LIDAR_TOP", *CAMERAS):
            name = token(sample, channel)
            tables.add("ego_pose", token=name, translation=ego, rotation=[1, 0, 0, 0])
            links = {"sample_token": sample, "ego_pose_token": name, "calibrated_sensor_token": token(channel)}
            tables.add("sample_data", token=name, **links, is_key_frame=True, filename=f"samples/{channel}/{name}")
        for number, (name, centre) in enumerate(objects):
            before, own, after = (token(scene, keyframe + step, number) for step in (-1, 0, 1))
            tables.add(
                "sample_annotation",
                token=own,
                sample_token=sample,
                instance_token=token(scene, "object", number),
                attribute_tokens=[token(CLASSES[name][2])] if CLASSES[name][2] else [],
                **box_near(centre, 0.2, random),
                prev=before if keyframe > 0 else "",
                next=after if keyframe + 1 < keyframes else "",
                num_lidar_pts=random.randrange(10),
                num_radar_pts=0,
            )
        results[sample] = found_boxes(sample, objects, ego, random)
    return results


def add_fixed_rows(tables: Tables) -> None:
    for name, (category, _, _) in CLASSES.items():
        tables.add("category", token=token(name), name=category)
    for attribute in sorted({attribute for _, _, attribute in CLASSES.values() if attribute}):
        tables.add("attribute", token=token(attribute), name=attribute)
    for channel in ("LIDAR_TOP", *CAMERAS):
        tables.add(
            "sensor", token=token(channel), channel=channel, modality="camera" if channel in CAMERAS else "lidar"
        )
        tables.add("calibrated_sensor", token=token(channel), sensor_token=token(channel), **tables.pose(2))
    tables.add("visibility", token="4")
    tables.add("log", token=token("log"))
    tables.add("map", token=token("map"), log_tokens=[token("log")], filename="results.json")  # Any file will do.


def write_val(root: Path, devkit: Path, samples: int) -> Path:
    """Unless they are there. The tables hold val's keyframes alone, so that scoring is most of the work."""
    if not (root / VERSION).exists():
        code = "from nuscenes.utils.splits import val; print(*val)"
        scenes = subprocess.run([devkit, "-c", code], capture_output=True, text=True, check=True).stdout.split()
        (root / "unfinished").mkdir(parents=True, exist_ok=True)
        with Tables(root / "unfinished") as tables, (root / "results.json").open("w") as file:
            add_fixed_rows(tables)
            file.write('{"meta": {"use_camera": true}, "results": {')
            for number, scene in enumerate(scenes):
                results = add_drive(tables, scene, len(range(number, samples, len(scenes))))
                file.write((", " if number else "") + json.dumps(results)[1:-1])
            file.write("}}")
        (root / "unfinished").rename(root / VERSION)
    return root / "results.json"


def scoring(setting: Setting, samples: int = VAL_SAMPLES) -> None:
    root, cache = setting.work / f"val-{samples}", setting.work / "val-cache"
    devkit = provide_devkit(setting.work / "devkit")
    results = write_val(root, devkit, samples)
    theirs = timed([devkit, Path(__file__).with_name("devkit.py"), root, VERSION, "val", results], cache)
    title = f"{samples:,} synthetic samples of {FOUND_BOXES} boxes, {results.stat().st_size / 1e6:.0f} MB"
    header(title, "Time", "Peak", "Times as fast", "Largest difference")
    row("nuscenes-devkit 1.2.0", f"{theirs['scoring_seconds']:.3g} s", gib(theirs["peak_bytes"]), "", "")
    shutil.rmtree(cache, ignore_errors=True)
    for name in ("`blindspot score`, indexing the tables", "`blindspot score` again"):
        ours = timed([ROOT / "build/bin/blindspot", "score", "--scene", root, "--results", results, "--json"], cache)
        pairs = zip(all_numbers(ours), all_numbers(theirs), strict=True)
        gaps = [abs(own - other) for own, other in pairs if not (math.isnan(own) and math.isnan(other))]
        speed, gap = theirs["scoring_seconds"] / ours["seconds"], math.nan if math.isnan(sum(gaps)) else max(gaps)
        row(name, f"{ours['seconds']:.3g} s", gib(ours["peak_bytes"]), f"{speed:.0f}", f"{gap:.0e}")
