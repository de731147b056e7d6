"""Synthetic drives, with all that 3D detectors need and all the tables that nuscenes-devkit opens.

The rig and the car's path are those of synthetic_nuscenes.py, so its ego() and lidar2img() hold for every scene. The
images are noise and do not show the boxes.

python -m tests.scene.synthetic_drives ROOT
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from tests.scene.synthetic_nuscenes import BEARINGS, HEIGHT, INTRINSICS, WIDTH, ego, mount, place, pose

SCENES = {"scene-0103": 4, "scene-0916": 3}  # All of mini_val, with their keyframes.
SENSORS = ("LIDAR_TOP", *BEARINGS)
RACK = "static_object.bicycle_rack"
# Each category's class in the detection benchmark. No box is a trailer.
CLASSES = {
    "vehicle.car": "car",
    "vehicle.truck": "truck",
    "vehicle.construction": "construction_vehicle",
    "vehicle.bus.bendy": "bus",
    "vehicle.bus.rigid": "bus",
    "movable_object.barrier": "barrier",
    "vehicle.motorcycle": "motorcycle",
    "vehicle.bicycle": "bicycle",
    "human.pedestrian.adult": "pedestrian",
    "human.pedestrian.child": "pedestrian",
    "human.pedestrian.construction_worker": "pedestrian",
    "human.pedestrian.police_officer": "pedestrian",
    "movable_object.trafficcone": "traffic_cone",
    "human.pedestrian.stroller": None,
    "vehicle.emergency.police": None,
    RACK: None,
}
ATTRIBUTES = (
    *("vehicle.moving", "vehicle.parked", "vehicle.stopped", "cycle.with_rider", "cycle.without_rider"),
    *("pedestrian.moving", "pedestrian.standing", "pedestrian.sitting_lying_down"),
)


def sample_token(scene, keyframe):
    return f"{scene[-4:]}k{keyframe}"


def moment(scene, keyframe):
    """In microseconds. As in nuScenes, keyframes are not exactly half a second apart."""
    return 1532402927000000 + int(scene[-4:]) * 10**8 + keyframe * 500000 + keyframe**2 * 7919 % 1000


def can_bus(keyframe):
    """Acceleration, rotation rate and velocity in the first message after that keyframe."""
    return [keyframe + 0.25, 0.5, 9.75, 0.0, 0.125, keyframe / 8, 9.0 + keyframe, 0.0, 0.0]


def linked(rows):
    tokens = ["", *(row["token"] for row in rows), ""]
    return [{**row, "prev": tokens[index], "next": tokens[index + 2]} for index, row in enumerate(rows)]


def add_captures(root, tables, scene, keyframe, rng):
    """Without `rng`, it writes no files."""
    sample = sample_token(scene, keyframe)
    for sensor in SENSORS:
        token, is_camera = f"{sample}-{sensor}", sensor in BEARINGS
        file = f"samples/{sensor}/{sample}" + (".png" if is_camera else ".pcd.bin")
        tables["ego_pose"].append({"token": token, **ego(keyframe, sensor)[0]})
        links = {"sample_token": sample, "ego_pose_token": token, "calibrated_sensor_token": f"at-{sensor}"}
        size = {"width": WIDTH * is_camera, "height": HEIGHT * is_camera}
        tables["sample_data"].append({"token": token, **links, **size, "is_key_frame": True, "filename": file})
        if rng and is_camera:
            Image.fromarray(rng.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)).save(place(root / file))
        elif rng:
            np.arange(32 * 5, dtype="<f4").tofile(place(root / file))


def add_object(tables, scene, keyframes, category, start, rng, *, is_parked=False):
    """It is annotated in some of the keyframes, so that its links skip others."""
    token = f"{scene[-4:]}o{len(tables['instance'])}"
    tables["instance"].append({"token": token, "category_token": f"is-{category}"})
    velocity = [0, 0, 0] if is_parked else [*rng.normal(0, 2, 2), 0]
    size = [3.0, 8.0, 2.0] if category == RACK else list(rng.uniform(0.5, 5, 3))
    bearing, share, rows = rng.uniform(-180, 180), 1 if is_parked else rng.choice([0.3, 1, 1]), []
    for keyframe in np.flatnonzero(rng.random(keyframes) < share):
        centre = start + np.multiply(velocity, keyframe / 2) + rng.normal(0, 0.05, 3)
        rows.append(
            {
                "token": f"{token}k{keyframe}",
                "sample_token": sample_token(scene, keyframe),
                "instance_token": token,
                **pose(centre, bearing)[0],
                "size": size,
                "visibility_token": "4",
                "attribute_tokens": [f"is-{rng.choice(ATTRIBUTES)}"] if rng.random() < 0.8 else [],
                "num_lidar_pts": int(rng.choice([0, 3, 9, 40])),
                "num_radar_pts": int(rng.integers(2)),
            }
        )
    tables["sample_annotation"] += linked(rows)


def add_objects(tables, scene, keyframes, count, rng):
    around = ego(0, "LIDAR_TOP")[1][:3, 3]
    for index in range(count):
        category, start = list(CLASSES)[index % len(CLASSES)], around + np.array([*rng.uniform(-40, 40, 2), 1])
        add_object(tables, scene, keyframes, category, start, rng, is_parked=category == RACK)
        for cycle in ("vehicle.bicycle", "vehicle.motorcycle") * 2 if category == RACK else ():
            add_object(tables, scene, keyframes, cycle, start + rng.normal(0, [1.5, 1.5, 0.6]), rng, is_parked=True)


def write_can_bus(root, scene, keyframes):
    messages = []
    for keyframe in range(keyframes):
        for delay, numbers in ((-9000, [-1.0] * 9), (0, [-2.0] * 9), (11000, can_bus(keyframe))):
            motion = {"accel": numbers[:3], "rotation_rate": numbers[3:6], "vel": numbers[6:]}
            messages.append(
                {"utime": moment(scene, keyframe) + delay, "pos": [0] * 3, "orientation": [1] * 4, **motion}
            )
    place(root / "can_bus" / f"{scene}_pose.json").write_text(json.dumps(messages, sort_keys=True))


def write_drives(root, scenes=SCENES, version="v1.0-mini", seed=0, objects=32, has_images=True):
    """`objects` is how many each scene has, apart from the cycles around its racks."""
    tables, rng = defaultdict(list), np.random.default_rng(seed)
    for sensor in SENSORS:
        modality = "camera" if sensor in BEARINGS else "lidar"
        tables["sensor"].append({"token": f"is-{sensor}", "channel": sensor, "modality": modality})
        calibration = {**mount(sensor)[0], "camera_intrinsic": INTRINSICS if sensor in BEARINGS else []}
        tables["calibrated_sensor"].append({"token": f"at-{sensor}", "sensor_token": f"is-{sensor}", **calibration})
    for table, names in (("category", CLASSES), ("attribute", ATTRIBUTES)):
        tables[table] = [{"token": f"is-{name}", "name": name} for name in names]
    tables["visibility"], tables["log"] = [{"token": "4"}], [{"token": "log"}]
    tables["map"] = [{"token": "map", "log_tokens": ["log"], "filename": "maps/none"}]
    place(root / "maps/none").touch()
    pixels = np.random.default_rng(seed) if has_images else None
    for scene, keyframes in scenes.items():
        tables["scene"].append({"token": f"of-{scene}", "name": scene, "description": "Synthetic", "log_token": "log"})
        samples = [{"token": sample_token(scene, at), "timestamp": moment(scene, at)} for at in range(keyframes)]
        tables["sample"] += linked([{**sample, "scene_token": f"of-{scene}"} for sample in samples])
        for keyframe in range(keyframes):
            add_captures(root, tables, scene, keyframe, pixels)
        add_objects(tables, scene, keyframes, objects, rng)
        write_can_bus(root, scene, keyframes)
    for name in {*tables, "instance", "sample_annotation"}:
        place(root / version / f"{name}.json").write_text(json.dumps(tables[name], indent=0))
    return root


def random_box(sample, name, like, rng):
    """Near the annotation `like`. Scores are often tied, and some are 0."""
    heading = 2 * np.arctan2(like["rotation"][3], like["rotation"][0]) + rng.choice([0, 0, np.pi]) + rng.normal(0, 0.3)
    rotation = np.array([np.cos(heading / 2), *rng.normal(0, 0.02, 2), np.sin(heading / 2)])
    return {
        "sample_token": sample,
        "translation": list(like["translation"] + rng.normal(0, rng.choice([0.1, 0.4, 1.5]), 3)),
        "size": list(like["size"] * rng.uniform(0.7, 1.3, 3)),
        "rotation": list(rotation * rng.choice([1, -1, 2])),
        "velocity": list(rng.normal(0, 0.5, 2)),
        "detection_name": name,
        "detection_score": float(np.round(rng.random(), rng.choice([1, 1, 9]))),
        "attribute_name": str(rng.choice(["", *ATTRIBUTES])),
    }


def random_results(root, seed, version="v1.0-mini", strays=10):
    """A results file for all the drives, with the samples in a random order. It never finds a truck."""
    rng = np.random.default_rng(seed)
    samples, instances, boxes = (
        json.loads((root / version / f"{name}.json").read_text())
        for name in ("sample", "instance", "sample_annotation")
    )
    names = {row["token"]: CLASSES[row["category_token"].removeprefix("is-")] for row in instances}
    guesses = sorted({"trailer", *CLASSES.values()} - {None, "truck"})
    results = {}
    for sample in rng.permutation([row["token"] for row in samples]).tolist():
        own = [box for box in boxes if box["sample_token"] == sample]
        pairs = [(names[box["instance_token"]], box) for box in own for _ in range(rng.choice([0, 1, 1, 1, 2]))]
        pairs += [(str(rng.choice(guesses)), box) for box in rng.choice(own, strays if own else 0)]
        results[sample] = [random_box(sample, name, box, rng) for name, box in pairs if name in guesses]
    return {"meta": {"use_camera": True}, "results": results}


if __name__ == "__main__":
    write_drives(Path(sys.argv[1]))
