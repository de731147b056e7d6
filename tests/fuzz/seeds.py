"""python -m tests.fuzz.seeds FOLDER PROGRAM MODELS: writes sound inputs for each parser, and what they belong to."""

import io
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from tests.scene.synthetic_drives import random_results, write_drives
from tests.scene.synthetic_nuscenes import write_root

ROOT = Path(__file__).resolve().parents[2]
CAMERAS = ("CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT", "CAM_BACK", "CAM_BACK_LEFT", "CAM_BACK_RIGHT")
GRAPHS = ("residual", "attention", "dcn", "write-through-views", "other-convolutions", "fill-by-index", "across-views")


def cards():
    yield (ROOT / "resources/demo/model.json").read_bytes()
    yield re.search(r"```jsonc\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.DOTALL)[1].encode()
    for card in re.findall(r"```jsonc?\n(.*?)```", (ROOT / "docs/heads.md").read_text(), re.DOTALL):
        yield card.encode()
    yield b'{"arguments": [{"image": "images", "rig": ["cam2first.rotation", {"constant": 1}]}]}'
    yield b'{"output": {"kind": "boxes", "boxes": 1, "threshold": 0.3}, "input": {"resize": 256, "crop": [224, 224]}}'


def arrays():
    values = np.arange(24).reshape(2, 3, 4)
    for array in (values.astype("u1"), np.asfortranarray(values.astype(">i2")), values.astype("f4"), values / 3):
        np.save(stored := io.BytesIO(), array)
        yield stored.getvalue()


def graphs(folder, models):
    for name in GRAPHS:
        with zipfile.ZipFile(shutil.copy(models / f"{name}.pt2", folder)) as archive:
            graph = json.loads(archive.read(f"{name}/models/model.json"))
        for node in graph["graph_module"]["graph"]["nodes"]:
            node["metadata"].pop("stack_trace", None)
        yield f"{name}\n{json.dumps(graph, separators=(',', ':'))}".encode()


def write_project(folder, program, models):
    for frame in range(2):
        (folder / f"scene/{frame}").mkdir(parents=True)
        for camera in CAMERAS:
            Image.new("RGB", (38, 27), (90 * frame, 40, 200)).save(folder / f"scene/{frame}/{camera}.png")
    inputs = "--model", models / "classifier.pt2", "--scene", folder / "scene", "--region", "CAM_BACK:1,2,9,9"
    project = folder / "project.blindspot"
    for words in (
        ("attack", "--steps", "2", "--restarts", "2", "--out", project),
        ("sweep", "--steps", "1", "--eps", "1/255,2/255", "--shard", "0/1", "--out", project),
        ("universal", "--steps", "1", "--out", project),
        ("mean-gradient", "--out", folder / "gradient", "--project", project),
    ):
        subprocess.run([program, *words, *inputs], check=True, capture_output=True)
    return project


def cells(database):
    """Each with the label that names it."""
    for table, columns, run in (
        ("runs", ("spec", "about"), "id"),
        ("frames", ("json", "payload"), "1"),
        ("events", ("json", "payload"), "run_id"),
    ):
        for column in columns:
            for row, of_run, value in database.execute(f"SELECT id, {run}, CAST({column} AS BLOB) FROM {table}"):
                if value and (b'"event":"memory"' not in value or row % 10 == 0):
                    yield f"{table} {column} {row} {of_run}\n".encode() + value


def messages(database):
    for (text,) in database.execute("SELECT max(json) FROM events GROUP BY json_extract(json, '$.event')"):
        yield text.encode() + b"\n" + bytes(8192)
    for (spec,) in database.execute("SELECT spec FROM runs"):
        frame = b'{"cameras":["a"],"pixels":{"a":{"type":"uint8","offset":0,"shape":[2,2,3]}}}'
        yield b'{"request":"job","spec":%b,"start":{"steps":1},"frame":%b}\n' % (spec.encode(), frame) + bytes(16)
    yield from (b'{"request":"pause","paused":false}', b'{"request":"claimed","first_step":0,"end_step":2}')
    yield from (b'{"query":"tensor","name":"worst"}', b'{"devices":[{"device":"cpu","free_bytes":1}]}')


def main():
    folder, program, models = map(Path, sys.argv[1:])
    shutil.rmtree(folder, ignore_errors=True)
    tables = sorted((write_root(folder / "nuscenes") / "v1.0-mini").iterdir())
    drives = write_drives(folder / "drives", {"scene-0103": 2}, objects=4, has_images=False)
    with closing(sqlite3.connect(write_project(folder, program, models))) as database:
        seeds = {
            "card": cards(),
            "npy": arrays(),
            "graph": graphs(folder, models),
            "tables": (f"{table.stem}\n".encode() + table.read_bytes() for table in tables),
            "results": (json.dumps(random_results(drives, seed, strays=1)).encode() for seed in range(3)),
            "project": cells(database),
            "protocol": messages(database),
        }
        for parser, inputs in seeds.items():
            (folder / parser).mkdir()
            for index, seed in enumerate(inputs):
                (folder / parser / f"{index:03}").write_bytes(seed)


main()
