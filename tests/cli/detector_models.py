"""Small 2D detectors of each code, and scenes with COCO annotations."""

import json

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from tests.cli.head_models import HeadTest
from tests.cli.own_models import Net

NAMES = ["person", "car", "dog"]
SIZE = 32, 48
YOLO = {"kind": "boxes", "code": "yolov8", "classes": NAMES}


def raw_numbers(net, x):
    """[views, 8, 24] at a grid of 4 by 6 anchors: four for a box, an objectness and a class for each colour."""
    maps = net.conv(x - 0.5) - net.conv.bias[:, None, None]
    cells = functional.adaptive_avg_pool2d(torch.cat([maps, 0.6 * (x[..., 1:-1, 1:-1] - 0.5)], 1), (4, 6))
    return 40 * cells.flatten(2)


def centres_and_sizes(shares):
    """In pixels, from [views, 4, 24] between 0 and 1."""
    grid = torch.stack([torch.arange(24) % 6, torch.arange(24) // 6]).float()
    return torch.cat([8 * (grid + shares[:, :2]), 4 + 20 * shares[:, 2:]], 1)


def yolov8(net, x, shift=-1.5):
    raw = raw_numbers(net, x)
    return torch.cat([centres_and_sizes(raw[:, :4].sigmoid()), (raw[:, 5:] + shift).sigmoid()], 1)


def yolov5(net, x, shift=-0.5):
    """One sigmoid for all numbers of each of two levels, as in Ultralytics' code."""
    levels = [(level + shift).sigmoid() for level in raw_numbers(net, x).split(12, 2)]
    shares, scores = torch.cat(levels, 2).split((4, 4), 1)
    return torch.cat([centres_and_sizes(shares), scores], 1).transpose(1, 2)


def yolov5_in_place(net, x, shift=-0.5):
    numbers = (raw_numbers(net, x) + shift).transpose(1, 2).contiguous().sigmoid()
    written = numbers.clone()
    written[..., :4] = centres_and_sizes(numbers[..., :4].transpose(1, 2)).transpose(1, 2)
    return written


def corners_of(boxes):
    return torch.cat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)


def xyxy(net, x):
    raw = raw_numbers(net, x)
    return raw[:, 5:].transpose(1, 2) - 1, corners_of(centres_and_sizes(raw[:, :4].sigmoid()).transpose(1, 2))


def detr(net, x):
    raw = raw_numbers(net, x)
    boxes = centres_and_sizes(raw[:, :4].sigmoid()).transpose(1, 2) / torch.tensor([48.0, 32, 48, 32])
    return functional.pad(raw[:, 5:].transpose(1, 2), (0, 1), value=1.0), boxes


def annotations(sizes, boxes, categories=None):
    """`sizes` are by image id, and `boxes` are (image id, category id, [left, top, width, height], is crowd)."""
    return {
        "annotations": [
            {"id": place + 1, "image_id": image, "category_id": category, "bbox": box, "iscrowd": int(is_crowd)}
            | {"area": box[2] * box[3], "segmentation": {"counts": [1, 2], "size": [3, 4]}}
            for place, (image, category, box, is_crowd) in enumerate(boxes)
        ],
        "images": [
            {"id": image, "file_name": f"{99 - image}.png", "height": height, "width": width}
            for image, (height, width) in sizes.items()
        ],
        "categories": [{"id": key, "name": name} for key, name in (categories or dict(enumerate(NAMES))).items()],
    }


class DetectorTest(HeadTest):
    def detector(self, function, output, views=1, **input):
        """The model, and the words that name its file."""
        torch.manual_seed(0)
        model = Net(function)
        card = {"cameras": [f"view{view}" for view in range(views)], "input": input, "output": output}
        return model, ("--model", self.export(model, torch.rand(views, 3, *SIZE), card=card))

    def photographs(self, count, size=SIZE):
        """A folder of noise, named as annotations() has it, and the pixels."""
        (folder := self.folder / "photographs").mkdir(exist_ok=True)
        pixels = np.random.default_rng(0).integers(0, 256, (count, *size, 3), np.uint8)
        for image, values in enumerate(pixels):
            Image.fromarray(values).save(folder / f"{99 - image}.png")
        return folder, torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255

    def annotate(self, folder, found, size=SIZE):
        """`found` has each image's corners and labels, which become its truth."""
        boxes = [
            (image, label, [left, top, right - left, bottom - top], False)
            for image, (corners, labels) in enumerate(found)
            for (left, top, right, bottom), label in zip(corners.tolist(), labels.tolist(), strict=True)
        ]
        (folder / "boxes.json").write_text(json.dumps(annotations(dict.fromkeys(range(len(found)), size), boxes)))

    def swept(self, *words, eps="0.1/255", steps=1):
        """The curve's one point."""
        result = self.succeed("sweep", *words, "--eps", eps, "--steps", steps, "--out", self.project)
        return result["curve"][0]
