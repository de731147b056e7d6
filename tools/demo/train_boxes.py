"""Trains the box head on rendered drives. The rest is frozen, so its features are computed once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tools.demo.box_head import (
    BOX_CELL_METRES,
    BOX_CELLS,
    BOX_CLASSES,
    CODE_SIZE,
    STATE_FEATURES,
    BoxHead,
    box_features,
)
from tools.demo.model import SurroundModel
from tools.demo.render import Frame
from tools.demo.rig import GRID_REACH, yaw_matrix
from tools.demo.train import with_noise

BATCH, NOISY_COPIES, PATCHES = 4, 2, 6
SPREAD_CELLS = torch.tensor([1.3, 0.8])  # Of each class's peak.
CODE_WEIGHTS = torch.tensor([0.5, 0.5, 1, 1, 1, 1, 0.5, 0.5, 0.3, 0.3])[:, None, None]


@dataclass
class Example:
    features: Tensor  # [NOISY_COPIES, features, rows, columns]
    ego2global: Tensor
    boxes: Tensor  # [n, 10]: class, centre, size, yaw and velocity, in the ego's frame


def true_boxes(frame: Frame) -> Tensor:
    """The boxes that are scored, as Example holds them."""
    street, rows = frame.street, []
    for actor, is_scored in zip(street.actors, frame.is_scored, strict=True):
        if is_scored:
            yaw, velocity = actor.yaw - street.ego_yaw, (actor.velocity @ street.ego_rotation)[:2]
            rows.append([BOX_CLASSES.index(actor.label), *street.to_ego(actor.centre), *actor.size, yaw, *velocity])
    return torch.from_numpy(np.array(rows, np.float32).reshape(-1, 10))


def _example(surround: SurroundModel, frame: Frame) -> Example:
    half_size = functional.avg_pool2d(torch.from_numpy(frame.images).permute(0, 3, 1, 2).float(), 2)
    copies = [box_features(*surround.lift(surround.features(with_noise(half_size)))[:2]) for _ in range(NOISY_COPIES)]
    features = torch.cat(copies).half().contiguous(memory_format=torch.channels_last)
    return Example(features, torch.from_numpy(frame.street.ego2global), true_boxes(frame))


def _moved_at_random(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """A rigid motion, and the boxes after it. A third stay as they are, since warping blurs the features."""
    motion, boxes = torch.eye(4), boxes.clone()
    if torch.rand(()) < 2 / 3:
        angle = float(torch.randn(())) * 0.12
        motion[:3, :3], motion[:2, 3] = torch.from_numpy(yaw_matrix(angle)), torch.randn(2)
        boxes[:, 1:3] = boxes[:, 1:3] @ motion[:2, :2].T + motion[:2, 3]
        boxes[:, 7] += angle
        boxes[:, 8:] = boxes[:, 8:] @ motion[:2, :2].T
    return motion, boxes[(boxes[:, 1:3].abs() < GRID_REACH).all(1)]


def _targets(boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The heatmap, the codes, and each cell's weight in the codes' loss, which add up to 1 for a box."""
    heatmap = torch.zeros(len(BOX_CLASSES), BOX_CELLS, BOX_CELLS)
    if len(boxes) == 0:
        return heatmap, torch.zeros(CODE_SIZE, BOX_CELLS, BOX_CELLS), torch.zeros(1, BOX_CELLS, BOX_CELLS)
    classes, places, ticks = boxes[:, 0].long(), (boxes[:, 1:3] + GRID_REACH) / BOX_CELL_METRES, torch.arange(BOX_CELLS)
    along = torch.exp(-(((ticks - places.floor()[..., None]) / SPREAD_CELLS[classes, None, None]) ** 2) / 2)
    along = functional.threshold(along, 0.01, 0)
    peaks = along[:, 1, :, None] * along[:, 0, None, :]
    heatmap.scatter_reduce_(0, classes[:, None, None].expand_as(peaks), peaks, "amax")
    # Cells around a peak learn its box too, so that suppression takes them for duplicates.
    height, nearest = peaks.max(0)
    yaw = boxes[:, 7:8]
    codes = torch.cat([places, boxes[:, 3:4], boxes[:, 4:7].log(), yaw.sin(), yaw.cos(), boxes[:, 8:]], 1)[nearest]
    codes[..., :2] -= torch.stack(torch.meshgrid(ticks, ticks, indexing="xy"), -1)
    return heatmap, codes.permute(2, 0, 1), (height / peaks.sum((1, 2))[nearest])[None]


def _with_false_patches(features: Tensor, share: float) -> Tensor:
    """That share of each frame shows another street of the batch."""
    is_false = functional.interpolate(torch.rand(len(features), 1, PATCHES, PATCHES), BOX_CELLS) < share
    return torch.where(is_false, features.roll(1, 0), features)


def _present_and_past(head: BoxHead, clips: list[list[Example]], false_share: float) -> Tensor:
    """What the head has in mind at the last frame of each clip. The clips are equally long."""
    state, before = torch.zeros(len(clips), STATE_FEATURES, BOX_CELLS, BOX_CELLS), None
    for place, examples in enumerate(zip(*clips, strict=True), 1):
        features = torch.cat([one.features[int(torch.randint(NOISY_COPIES, ()))][None] for one in examples]).float()
        if before is not None and place == len(clips[0]):
            features = _with_false_patches(features, false_share)
        poses = torch.stack([one.ego2global for one in examples])
        previous2ego = torch.linalg.solve(poses, poses if before is None else before)
        both, state = head.remember(features, state, previous2ego, torch.full((len(clips),), float(before is not None)))
        before = poses
    return both


def _loss(head: BoxHead, drives: list[list[Example]], false_share: float) -> Tensor:
    # The first clip has no history. Having both kinds in every batch keeps batch norm's statistics steady.
    clips = [drives[index] for index in torch.randint(len(drives), (BATCH,)).tolist()]
    length = int(torch.randint(2, len(clips[0]) + 1, ()))
    starts = torch.randint(len(clips[0]) - length + 1, (BATCH,)).tolist()
    clips = [clip[start : start + length] for clip, start in zip(clips, starts, strict=True)]
    clips[0] = [clips[0][int(torch.randint(length, ()))]]
    both = torch.cat([_present_and_past(head, part, false_share) for part in (clips[:1], clips[1:])])
    motions, boxes = zip(*(_moved_at_random(clip[-1].boxes) for clip in clips), strict=True)
    logits, codes = head.detect(head.warp(both, torch.stack(motions)).contiguous(memory_format=torch.channels_last))
    heatmap, true_codes, weights = (torch.stack(part) for part in zip(*map(_targets, boxes), strict=True))
    scores = logits.sigmoid()
    found = (1 - scores) ** 2 * functional.logsigmoid(logits)
    absent = (1 - heatmap) ** 4 * scores**2 * functional.logsigmoid(-logits)
    focal = -torch.where(heatmap == 1, found, absent).sum()
    loss: Tensor = (focal + ((codes - true_codes).abs() * weights * CODE_WEIGHTS).sum()) / max(sum(map(len, boxes)), 1)
    return loss


def _fit(head: BoxHead, drives: list[list[Example]], steps: int, rate: float, false_share: float) -> None:
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        loss = _loss(head, drives, false_share)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step} of {steps}: box loss {loss.item():.3f}", flush=True)


def train_boxes(surround: SurroundModel, drives: Iterable[list[Frame]], steps: int) -> BoxHead:
    torch.manual_seed(0)
    examples = [[_example(surround, frame) for frame in frames] for frames in drives]
    head = BoxHead()
    _fit(head, examples, steps, 6e-3, false_share=0)
    # Rendered views never mislead, so the head would use its memory for velocities alone. So it learns to doubt them.
    _fit(head, examples, steps // 4, 4e-3, false_share=0.4)
    return head.eval().requires_grad_(False)
