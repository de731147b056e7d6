"""Rebuilds the demo: .venv/bin/python -m tools.demo resources/demo"""

import argparse
import io
import json
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from tools.demo.model import CLASSES, SurroundModel
from tools.demo.render import render
from tools.demo.rig import CAMERAS, CELL_METRES, HEIGHT, WIDTH
from tools.demo.solids import Label
from tools.demo.train import train

HELD_OUT_SEEDS, FIRST_TRAINING_SEED = range(40), 1000
SHIPPED_SEEDS = HELD_OUT_SEEDS[2:5]
COLOURS = ("#6f9e5b", "#4a4e58", "#f4f1e6", "#b9b2a5", "#3d9bf0", "#f0384f", "#c98a55")


def as_jpeg(image: NDArray[np.uint8]) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, "JPEG", quality=95, subsampling=0)
    return encoded.getvalue()


def held_out_iou(model: SurroundModel) -> NDArray[np.float64]:
    """Each class's IoU over the held-out streets, rendered and compressed as the shipped frames are."""
    confusion = np.zeros((CLASSES, CLASSES))
    for seed in HELD_OUT_SEEDS:
        frame = render(seed, samples=2)
        pixels = np.stack([np.asarray(Image.open(io.BytesIO(as_jpeg(image)))) for image in frame.images])
        predicted = model(torch.from_numpy(pixels).permute(0, 3, 1, 2)[None] / 255)[0].argmax(0)
        np.add.at(confusion, (frame.map_labels, predicted.numpy()), 1)
    iou: NDArray[np.float64] = confusion.diagonal() / (confusion.sum(0) + confusion.sum(1) - confusion.diagonal())
    return iou


def write_model(model: SurroundModel, folder: Path) -> None:
    program = torch.export.export(model, (torch.zeros(1, len(CAMERAS), 3, HEIGHT, WIDTH),))
    # The example input would be most of the file, and stack traces hold the exporting machine's paths.
    program.example_inputs = None
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, folder / "model.pt2")
    card = {
        "name": "Demo surround model",
        "note": "Synthetic: a small model trained on rendered streets. It says nothing about real driving models.",
        "output": {
            "kind": "birds-eye",
            "metres_per_cell": CELL_METRES,
            "classes": [Label(index).name.lower() for index in range(CLASSES)],
            "colours": COLOURS,
        },
    }
    (folder / "model.json").write_text(json.dumps(card, indent=2) + "\n")


def write_scene(folder: Path) -> None:
    for index, seed in enumerate(SHIPPED_SEEDS):
        frame, frame_folder = render(seed, samples=2), folder / f"frame-{index}"
        frame_folder.mkdir(parents=True, exist_ok=True)
        for camera, image in zip(CAMERAS, frame.images, strict=True):
            (frame_folder / f"{camera.name}.jpg").write_bytes(as_jpeg(image))
        Image.fromarray(frame.map_labels).save(frame_folder / "labels.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--streets", type=int, default=600, help="how many streets to train on")
    parser.add_argument("--steps", type=int, default=5000, help="how many batches to train for")
    arguments = parser.parse_args()

    write_scene(arguments.folder / "synthetic-streets")
    model = train(range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + arguments.streets), arguments.steps)
    write_model(model, arguments.folder)
    iou = held_out_iou(model)
    print(", ".join(f"{Label(index).name.lower()} {value:.3f}" for index, value in enumerate(iou)))
    print(f"mIoU on {len(HELD_OUT_SEEDS)} held-out synthetic streets: {iou.mean():.3f}")


if __name__ == "__main__":
    main()
