"""Judges the model on streets that it was not trained on."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from tools.demo.box_head import BOX_CELL_METRES, DemoModel, first_arguments
from tools.demo.model import CLASSES
from tools.demo.render import Frame
from tools.demo.rig import GRID_REACH
from tools.demo.tables import as_jpegs
from tools.demo.train_boxes import true_boxes

THRESHOLDS, MATCH_METRES = [step / 20 for step in range(2, 19)], 1.0


def outputs(model: DemoModel, scene: list[Frame]) -> Iterator[dict[str, Tensor]]:
    """For each frame in turn, compressed as the shipped frames are."""
    _, state, previous2ego, has_history = first_arguments()
    for index, views in enumerate(as_jpegs(scene)):
        if index > 0:
            motion = np.linalg.solve(scene[index].street.ego2global, scene[index - 1].street.ego2global)
            previous2ego, has_history = torch.from_numpy(motion)[None], torch.ones(1)
        pixels = np.stack([np.asarray(Image.open(view)) for view in views])
        output = model(torch.from_numpy(pixels).permute(0, 3, 1, 2)[None] / 255, state, previous2ego, has_history)
        state = output["state"]
        yield output


def map_iou(model: DemoModel, frames: Iterable[Frame]) -> NDArray[np.float64]:
    """For each class."""
    confusion = np.zeros((CLASSES, CLASSES))
    for frame in frames:
        np.add.at(confusion, (frame.map_labels, next(outputs(model, [frame]))["map"][0].argmax(0).numpy()), 1)
    iou: NDArray[np.float64] = confusion.diagonal() / (confusion.sum(0) + confusion.sum(1) - confusion.diagonal())
    return iou


def _peaks(output: dict[str, Tensor], boxes: Tensor) -> Iterator[tuple[float, bool]]:
    """Each peak's score, and whether it finds a true box that no higher peak has found."""
    scores = output["box_logits"][0].sigmoid()
    is_peak = (scores == functional.max_pool2d(scores, 3, 1, 1)) & (scores > THRESHOLDS[0])
    is_free = torch.ones(len(boxes), dtype=torch.bool)
    for label, row, column in is_peak.nonzero()[scores[is_peak].argsort(descending=True)].tolist():
        centre = (torch.tensor([column, row]) + output["box_codes"][0, :2, row, column]) * BOX_CELL_METRES - GRID_REACH
        matches = (is_free & (boxes[:, 0] == label) & ((boxes[:, 1:3] - centre).norm(dim=1) < MATCH_METRES)).nonzero()
        is_free[matches[:1]] = False
        yield float(scores[label, row, column]), len(matches) > 0


def best_threshold(model: DemoModel, scenes: list[list[Frame]]) -> float:
    """The score above which the boxes have the highest F1."""
    peaks: list[tuple[float, bool]] = []
    for scene in scenes:
        for frame, output in zip(scene, outputs(model, scene), strict=True):
            peaks += _peaks(output, true_boxes(frame))
    true_count = sum(int(frame.is_scored.sum()) for scene in scenes for frame in scene)

    def f1(threshold: float) -> float:
        kept = [is_true for score, is_true in peaks if score > threshold]
        return 2 * sum(kept) / (len(kept) + true_count)

    return max(THRESHOLDS, key=f1)
