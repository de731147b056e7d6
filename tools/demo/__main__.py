"""Rebuilds the demo: .venv/bin/python -m tools.demo resources/demo"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import torch

from tools.demo.box_head import BOX_CLASSES, DemoModel, first_arguments
from tools.demo.drive import drive
from tools.demo.held_out import best_threshold, map_iou
from tools.demo.model import CLASSES, SurroundModel
from tools.demo.render import Frame, render
from tools.demo.rig import CELL_METRES, GRID_REACH
from tools.demo.solids import Label
from tools.demo.street import Street
from tools.demo.tables import DataRoot
from tools.demo.train import train
from tools.demo.train_boxes import train_boxes

HELD_OUT_STREETS, HELD_OUT_DRIVES = range(40), range(100, 116)
SHIPPED_STREETS, SHIPPED_DRIVE = HELD_OUT_STREETS[2:5], HELD_OUT_DRIVES[6]
# The box head has streets of its own, since the map's features are too good on those that it was trained on.
FIRST_TRAINING_STREET, FIRST_TRAINING_DRIVE = 1000, 2000
KEYFRAMES, TRAINING_KEYFRAMES = 6, 3
COLOURS = ("#6f9e5b", "#4a4e58", "#f4f1e6", "#b9b2a5", "#3d9bf0", "#f0384f", "#c98a55")


def render_drive(seed: int, keyframes: int, samples: int = 1) -> list[Frame]:
    return [render(street, samples) for street in drive(seed, keyframes)]


def read_map_model(folder: Path) -> SurroundModel:
    weights, model = torch.export.load(folder / "model.pt2").state_dict, SurroundModel()
    model.load_state_dict({name: weights[f"surround.{name}"] for name in model.state_dict()})
    return model.eval().requires_grad_(False)


def write_model(model: DemoModel, threshold: float, folder: Path) -> None:
    program = torch.export.export(model, first_arguments())
    # The example input would be most of the file, and stack traces hold the exporting machine's paths.
    program.example_inputs = None
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, folder / "model.pt2")
    map_head = {
        "name": "map",
        "kind": "birds-eye",
        "metres_per_cell": CELL_METRES,
        "classes": [Label(index).name.lower() for index in range(CLASSES)],
        "colours": COLOURS,
    }
    box_head = {
        "name": "boxes",
        "weight": 0,
        "kind": "boxes3d",
        "logits": "box_logits",
        "boxes": "box_codes",
        "code": "centerpoint",
        "frame": "ego",
        "convention": "mmdet3d-1",
        "grid": {"frame": "ego", "axes": "yx", "range": [-GRID_REACH, -GRID_REACH, -1, GRID_REACH, GRID_REACH, 3]},
        "threshold": threshold,
        "nms": 0.05,
        "classes": [label.name.lower() for label in BOX_CLASSES],
        "colours": [COLOURS[label] for label in BOX_CLASSES],
    }
    card = {
        "name": "Demo surround model",
        "note": "Synthetic: a small model trained on rendered streets. It says nothing about real driving models.",
        "arguments": ["images", {"from": "state", "output": "state"}, "previous2ego", "has_history"],
        "heads": [map_head, box_head],
    }
    (folder / "model.json").write_text(json.dumps(card, indent=2) + "\n")


def write_scenes(folder: Path) -> None:
    root = DataRoot(folder)
    for index, seed in enumerate(SHIPPED_STREETS):
        root.add_scene(f"street-{index}", "Synthetic, one keyframe", [render(Street(seed), samples=2)])
    frames = render_drive(SHIPPED_DRIVE, KEYFRAMES, samples=2)
    root.add_scene(f"street-{len(SHIPPED_STREETS)}", "Synthetic, a short drive", frames)
    root.write_tables()


def write_held_out(drives: list[list[Frame]], folder: Path) -> None:
    root = DataRoot(folder)
    for index, frames in enumerate(drives):
        root.add_scene(f"drive-{index}", "Synthetic, held out", frames)
    root.write_tables()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--streets", type=int, default=600, help="how many streets to train the map on")
    parser.add_argument("--steps", type=int, default=5000, help="how many batches to train the map for")
    parser.add_argument("--keep-map", action="store_true", help="take the map from the folder's model instead")
    parser.add_argument("--drives", type=int, default=140, help="how many drives to train the boxes on")
    parser.add_argument("--box-steps", type=int, default=3000, help="how many batches to train the boxes for")
    parser.add_argument("--held-out", type=Path, help="a folder for the held-out drives, as a nuScenes data root")
    arguments = parser.parse_args()

    write_scenes(arguments.folder / "synthetic-streets")
    streets = range(FIRST_TRAINING_STREET, FIRST_TRAINING_STREET + arguments.streets)
    surround = read_map_model(arguments.folder) if arguments.keep_map else train(streets, arguments.steps)
    seeds = range(FIRST_TRAINING_DRIVE, FIRST_TRAINING_DRIVE + arguments.drives)
    with ProcessPoolExecutor() as pool:
        held_out = list(pool.map(partial(render_drive, keyframes=KEYFRAMES), HELD_OUT_DRIVES))
        drives = pool.map(partial(render_drive, keyframes=TRAINING_KEYFRAMES), seeds)
        model = DemoModel(surround, train_boxes(surround, drives, arguments.box_steps))
    write_model(model, best_threshold(model, held_out), arguments.folder)
    if arguments.held_out:
        write_held_out(held_out, arguments.held_out)
    iou = map_iou(model, (render(Street(seed), samples=2) for seed in HELD_OUT_STREETS))
    print(", ".join(f"{Label(index).name.lower()} {value:.3f}" for index, value in enumerate(iou)))
    print(f"mIoU on {len(HELD_OUT_STREETS)} held-out synthetic streets: {iou.mean():.3f}")


if __name__ == "__main__":
    main()
