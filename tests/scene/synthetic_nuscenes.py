"""A small synthetic nuScenes data root, whose answers are known.

synthetic_nuscenes.py ROOT [SWEEPS]     SWEEPS rows that are no keyframes make its tables large
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 64, 36
INTRINSICS = [[48, 0, 32], [0, 48, 18], [0, 0, 1]]
BEARINGS = {
    "CAM_FRONT": 0,
    "CAM_FRONT_RIGHT": -55,
    "CAM_FRONT_LEFT": 55,
    "CAM_BACK": 180,
    "CAM_BACK_LEFT": 110,
    "CAM_BACK_RIGHT": -110,
}
SENSORS = ["LIDAR_TOP", *BEARINGS, "RADAR_FRONT"]
SCENES = {"scene-0010": (2, "Rain at <b>night</b>"), "scene-0002": (3, "Parked truck, Straße")}
# Centres from the car at the lidar's moment, and width, length and height. All face the way that the car does.
BOXES = {
    "vehicle.car": ((12, 0, 1), (2, 4, 2)),
    "vehicle.truck": ((12, 6.2, 1.5), (2, 4, 3)),
    "vehicle.bus": ((0, -4, 1.5), (2, 14, 3)),
}


def pose(translation, bearing, is_camera=False):
    """As a table's fields and as a matrix, each worked out on its own."""
    c, s = np.cos(np.radians(bearing) / 2), np.sin(np.radians(bearing) / 2)
    rotation = [(c + s) / 2, -(c + s) / 2, (c - s) / 2, (s - c) / 2] if is_camera else [c, 0, 0, s]
    x, y = np.cos(np.radians(bearing)), np.sin(np.radians(bearing))
    matrix = np.eye(4)
    matrix[:3, :3] = [[y, 0, x], [-x, 0, y], [0, -1, 0]] if is_camera else [[x, -y, 0], [y, x, 0], [0, 0, 1]]
    matrix[:3, 3] = translation
    return {"translation": list(translation), "rotation": rotation}, matrix


def mount(sensor):
    return pose((0, 0, 1.5), BEARINGS[sensor], True) if sensor in BEARINGS else pose((1, 0, 2), -90)


def ego(keyframe, sensor):
    """The car turns as it drives, and every sensor has a moment of its own."""
    time = keyframe / 2 - SENSORS.index(sensor) * 0.007
    return pose((1400 + 8 * time, 900 + 5 * time, 0), 30 + 10 * time)


def lidar2img(keyframe, camera):
    intrinsics = np.eye(4)
    intrinsics[:3, :3] = INTRINSICS
    to_world = [ego(keyframe, sensor)[1] @ mount(sensor)[1] for sensor in (camera, "LIDAR_TOP")]
    return intrinsics @ np.linalg.inv(to_world[0]) @ to_world[1]


def place(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def add_keyframe(root, version, tables, scene, keyframe):
    sample, moment = f"{scene[-2:]}k{keyframe}", 1532402927000000 + int(scene[-2:]) * 10**8 + keyframe * 500000
    tables["sample"].append({"token": sample, "timestamp": moment, "scene_token": f"of-{scene}", "next": "gone"})
    for index, sensor in enumerate(SENSORS):
        token, is_camera = f"{sample}-{index}", sensor in BEARINGS
        file = f"samples/{sensor}/log+{scene[-2:]}__{sensor}__{moment - index * 7000}"
        file += ".png" if is_camera else ".pcd.bin"
        tables["ego_pose"].append({"token": token, **ego(keyframe, sensor)[0]})
        links = {"sample_token": sample, "ego_pose_token": token, "calibrated_sensor_token": f"at-{sensor}"}
        size = {"width": WIDTH * is_camera, "height": HEIGHT * is_camera}
        tables["sample_data"].append({"token": token, **links, **size, "is_key_frame": True, "filename": file})
        if is_camera:
            Image.new("RGB", (WIDTH, HEIGHT), (index * 10, keyframe * 10, int(scene[-2:]))).save(place(root / file))
        elif sensor == "LIDAR_TOP":
            np.arange(32 * 5, dtype="<f4").tofile(place(root / file))
            labels = f"lidarseg/{version}/{token}_lidarseg.bin"
            np.arange(32, dtype=np.uint8).tofile(place(root / labels))
            tables["lidarseg"].append({"token": token, "sample_data_token": token, "filename": labels})
    fields, to_world = ego(keyframe, "LIDAR_TOP")
    for category, (centre, size) in BOXES.items():
        box = {"translation": list((to_world @ [*centre, 1])[:3]), "rotation": fields["rotation"], "size": size}
        tables["sample_annotation"].append({"sample_token": sample, "instance_token": f"a-{category}", **box})
    # Each keyframe's labels are stored in another of NumPy's ways.
    classes = np.arange(24).reshape(4, 3, 2) % 18
    stored = [classes.astype("u1"), np.asfortranarray(classes.astype("<i8")), classes.astype(">i2")][keyframe]
    np.savez_compressed(place(root / "gts" / scene / sample / "labels.npz"), semantics=stored, mask_camera=classes != 7)


def write_root(root, version="v1.0-mini", sweeps=0, scenes=SCENES):
    tables = defaultdict(list)
    for sensor in SENSORS:
        tables["sensor"].append({"token": f"is-{sensor}", "channel": sensor})
        calibration = {**mount(sensor)[0], "camera_intrinsic": INTRINSICS if sensor in BEARINGS else []}
        tables["calibrated_sensor"].append({"token": f"at-{sensor}", "sensor_token": f"is-{sensor}", **calibration})
    for category in BOXES:
        tables["category"].append({"token": f"is-{category}", "name": category})
        tables["instance"].append({"token": f"a-{category}", "category_token": f"is-{category}"})
    for scene, (keyframes, description) in scenes.items():
        tables["scene"].append({"token": f"of-{scene}", "name": scene, "description": description})
        for keyframe in reversed(range(keyframes)):
            add_keyframe(root, version, tables, scene, keyframe)
    sweep = {**tables["sample_data"][1], "is_key_frame": False, "filename": "sweeps/CAM_FRONT/between.png"}
    for name, rows in tables.items():
        text = json.dumps(rows, indent=0, ensure_ascii=False)
        if name == "sample_data":
            text = text[:-1] + ("," + json.dumps(sweep)) * (sweeps + 1) + "]"
        place(root / version / f"{name}.json").write_text(text, encoding="utf-8")
    return root


if __name__ == "__main__":
    write_root(Path(sys.argv[1]), sweeps=int(sys.argv[2]) if len(sys.argv) > 2 else 0)
