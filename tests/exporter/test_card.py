"""A wrong card is refused with the cause and the mend, and before the model runs wherever that is possible."""

import numpy as np
import torch
from torch import nn

from blindspot_export import CardError, export, validate_card
from tests.exporter.support import FORMATS, ExporterTest

FULL = {
    "name": "Straße",
    "note": "every key",
    "cameras": ["left", "right"],
    "input": {
        "resize": 256,
        "interpolation": "bicubic",
        "antialias": True,
        "crop": [0, 4, 8, 8],
        "channels": "bgr",
        "scale": 255,
        "mean": [1, 2, 3.5],
        "std": [1, 1, 1],
        "pad_to": [8, 12],
        "layout": "channels-last",
        "batch_axis": True,
    },
    "arguments": [
        "lidar2img",
        "images",
        {"from": "points", "columns": 5},
        {"constant": 1, "shape": [2], "dtype": "bool"},
    ],
    "output": {
        "kind": "birds-eye",
        "logits": "map",
        "boxes": 1,
        "class_axis": -1,
        "scores": "sigmoid",
        "threshold": 0.3,
        "grid": {"frame": "ego", "axes": "yx", "range": [-1, -1, -1, 1, 1, 1]},
        "metres_per_cell": 0.5,
        "classes": ["road", "car"],
        "colours": ["#000000", "#FF8000"],
        "empty_class": 0,
        "ignored_label": 255,
    },
}

HEADS = {
    "input": {"channels": "grey", "mean": 0.5, "std": [2]},
    "arguments": [{"image": "images", "rig": ["cam2img", {"from": "lidar2ego.rotation"}, {"one": {"constant": 1}}]}],
    "heads": [
        {"name": "cars", "activation": "sigmoid", "truth": "cvt", "min_visibility": 2, "grid": {"frame": "level"}},
        {"name": "road", "weight": 0, "grid": {"frame": "camera", "axes": "zx", "reversed": "z"}},
        {"name": "street", "activation": "softmax", "label_map": "cityscapes"},
        {"name": "lanes", "label_map": [-1, 0, 1]},
        {"name": "far", "kind": "depth", "encoding": "inverse", "align": "median", "depth_range": [0.1, 80]},
        {"name": "plan", "kind": "trajectory", "encoding": "offsets", "frame": "ego", "seconds_per_step": 0.5},
        {"name": "objects", "kind": "boxes3d", "code": "centerpoint", "convention": "mmdet3d-1", "nms": 0.2},
        {"name": "signs", "kind": "boxes", "code": "retinanet", "anchors": "anchors", "nms": 0.5, "max_boxes": 100},
    ],
}

MALFORMED = [
    ({"inputs": {}}, "card has an unknown key 'inputs'; did you mean 'input'"),
    ({"output": {"colors": []}}, "card.output has an unknown key 'colors'; did you mean 'colours'"),
    ({"output": {"grid": {"zzz": 1}}}, "choose from frame, axes, reversed, range"),
    ({"input": {"channels": "BGR"}}, "did you mean 'bgr'"),
    ({"input": {"std": [1, 0, 1]}}, "card.input.std must be one or three numbers above 0"),
    ({"input": {"mean": [0, float("nan"), 0]}}, "cannot be written as JSON"),
    ({"input": {"resize": [224.5, 224]}}, "card.input.resize must be"),
    ({"input": {"resize": True}}, "card.input.resize must be"),
    ({"input": {"crop": [0, 0, 0, 8]}}, "card.input.crop must be"),
    ({"input": []}, "card.input must be a dict"),
    ({"cameras": ["a", "a"]}, "different names"),
    ({"cameras": ["a/b"]}, "different names without /"),
    ({"arguments": ["images", "lidar2image"]}, r"arguments\[1\] cannot be 'lidar2image'; did you mean 'lidar2img'"),
    ({"arguments": ["points"]}, "'images' exactly once"),
    ({"arguments": ["images", {"from": "ego2img", "columns": 3}]}, "only points have"),
    ({"arguments": ["images", {"const": 1}]}, r"\[1\].const must be .* the key 'from' or 'constant'"),
    ({"arguments": ["images", "intrinsics.rotation"]}, "cannot be 'intrinsics.rotation'"),
    ({"arguments": [{"a": ["images", "cam2frist"]}]}, r"arguments\[0\].a\[1\] cannot be .* did you mean 'cam2first'"),
    ({"arguments": ["images", {"again": ["images"]}]}, "'images' exactly once"),
    *(({"arguments": ["images", [empty]]}, r"arguments\[1\]\[0\] is empty") for empty in ([], {})),
    *(({"arguments": [{key: "images"}]}, f"has the key '{key}'") for key in ("", "12", "-", 0)),
    ({"input": {"mean": [1, 2]}}, "mean must be one or three numbers"),
    ({"input": {"std": 0}}, "std must be one or three numbers above 0"),
    ({"input": {"channels": "grey", "std": [1, 1, 1]}}, "std has three numbers, but grey"),
    ({"output": {"name": "a=b"}}, "name must be text without , or ="),
    ({"output": {"weight": -1}}, "weight must be a number, 0 or more"),
    ({"output": {"kind": "points", "activation": "sigmoid"}}, "is for masks"),
    ({"output": {"truth": "lift_splat"}}, "did you mean 'lift-splat'"),
    ({"output": {"min_visibility": 5}}, "1, 2, 3 or 4"),
    ({"output": {"label_map": [0, -2]}}, "label_map must be"),
    ({"output": {"encoding": "metres"}}, "needs the kind 'depth' or 'trajectory'"),
    ({"output": {"kind": "depth", "encoding": "offsets"}}, "choose from metres, inverse, log"),
    ({"output": {"kind": "trajectory", "frame": "ego", "encoding": "log"}}, "choose from metres, offsets"),
    ({"output": {"align": "median"}}, "needs the kind 'depth'"),
    ({"output": {"kind": "depth", "depth_range": [0, 80]}}, "0 < near < far"),
    ({"output": {"kind": "trajectory"}}, "needs a 'frame'"),
    ({"output": {"seconds_per_step": 0}}, "seconds_per_step must be a number above 0"),
    ({"output": {"grid": {"frame": "camera"}}}, "'xz' or 'zx' with the frame 'camera'"),
    ({"output": {"grid": {"frame": "level", "axes": "zx"}}}, "'xz' or 'zx' with the frame 'camera'"),
    *(({"output": {"grid": {"axes": "xy", "reversed": bad}}}, "some of the letters in 'xy'") for bad in ("z", "xx")),
    ({"input": {"frames": 0}}, "frames must be a whole number from 1 to 32"),
    ({"output": {"kind": "boxes3d"}}, "needs a 'code'"),
    ({"output": {"kind": "boxes3d", "code": "detr3d", "max_boxes": 900}}, "from 1 to 500"),
    ({"output": {"code": "detr"}}, "code needs the kind 'boxes' or 'boxes3d'"),
    ({"output": {"kind": "boxes", "code": "centerpoint"}}, "choose from detr, yolov5"),
    ({"output": {"kind": "boxes", "convention": "mmdet3d-0"}}, "convention needs the kind 'boxes3d'"),
    ({"output": {"kind": "boxes", "nms": 45}}, "nms must be an IoU"),
    ({"output": {"kind": "boxes3d", "classes": ["car", "car"]}}, "has 'car' twice"),
    ({"heads": [{"name": "a"}]}, "two or more"),
    *(({"heads": [{"name": "a"}, head]}, r"heads\[1\] needs a 'name'") for head in ({}, {"name": "a"})),
    ({"heads": [{"name": "a"}, {"name": "b", "kind": "dept"}]}, r"heads\[1\].kind cannot be"),
    ({"heads": [{"name": "a"}, {"name": "b"}], "output": {}}, "both 'output' and 'heads'"),
    ({"output": {"grid": {"range": [0, 0, 0, 1, 0, 1]}}}, "each minimum below its maximum"),
    ({"output": {"colours": ["red"]}}, "like '#ff8000'"),
    ({"output": {"scores": "probabilities"}}, "scores cannot be 'probabilities'; choose from logits, softmax, sigmoid"),
    ({"name": object()}, "holds a object"),
    ("card.json", "card must be a dict"),
]

WITH_MATRIX = {"arguments": ["images", "intrinsics"]}
WRONG_FOR_THE_ARGUMENTS = [
    ({}, [(2, 8, 12, 3)], "set card.input.layout to 'channels-last'"),
    ({"input": {"layout": "channels-last"}}, [(2, 3, 8, 12)], "set card.input.layout to 'channels-first'"),
    ({}, [(2, 8, 12, 1)], "set card.input.layout to 'channels-last'"),
    ({"input": {"channels": "grey"}}, [(2, 3, 8, 12)], "reads as 3 channels.*one if card.input.channels is 'grey'"),
    ({"input": {"channels": "bgr"}}, [(2, 1, 8, 12)], "reads as 1 channels.*one if card.input.channels is 'grey'"),
    ({"input": {"mean": [1, 2, 3]}}, [(2, 1, 8, 12)], "mean has three numbers, but grey"),
    ({"arguments": ["images", "cam2ego.translation"]}, [(2, 3, 8, 12), (2, 4, 4)], r"not \[2, 3\]"),
    ({"arguments": ["images", "lidar2ego.rotation"]}, [(2, 3, 8, 12), (2, 3, 3)], r"not \[3, 3\]"),
    ({}, [(2, 6, 3, 8, 12)], r"asks for \[views, 3, height, width\] or \[1, views"),
    ({"input": {"batch_axis": True}}, [(2, 3, 8, 12)], r"asks for \[1, views"),
    ({"input": {"resize": [12, 8]}}, [(2, 3, 8, 12)], r"resize makes images of \[12, 8\]"),
    ({"input": {"resize": [9, 12], "pad_to": [8, 12]}}, [(2, 3, 8, 12)], "smaller than its resize"),
    ({"cameras": ["front"]}, [(2, 3, 8, 12)], "names 1 cameras, but the example has 2 views"),
    ({}, [(2, 3, 8, 12), (2, 4, 4)], "one entry for each"),
    (WITH_MATRIX, [(2, 3, 8, 12), (2, 4, 4)], r"is \[2, 4, 4\], not \[2, 3, 3\]"),
    (WITH_MATRIX, [(1, 2, 3, 8, 12), (1, 2, 3, 3)], "set card.input.batch_axis to true"),
    ({"arguments": ["images", "points"]}, [(2, 3, 8, 12), (9, 4)], r"not \[9, 3\]"),
    ({"arguments": ["images", "points"]}, [(2, 3, 8, 12), (1, 3)], "three or more points"),
    ({"arguments": ["images", {"constant": [1, 2], "shape": [3]}]}, [(2, 3, 8, 12), (3,)], "do not fill"),
    ({"arguments": ["images", {"constant": [[1], [1, 2]]}]}, [(2, 3, 8, 12), (3,)], "different lengths"),
]

WRONG_FOR_THE_OUTPUTS = [
    ({"logits": "score"}, "did you mean 'scores'"),
    ({"logits": 2}, "last output is number 1"),
    ({"logits": "labels"}, "torch.int64, which has no gradient"),
    ({"classes": ["a", "b"]}, "has 2 entries.*3 classes on axis 1"),
    ({"class_axis": 4}, "no axis 4"),
    ({"empty_class": 3}, "there are 3 classes"),
    ({"kind": "loss"}, "not one number"),
    ({"kind": "boxes"}, r"not \[views, queries, 4\]"),
]


class NeverRun(nn.Module):
    def forward(self, *arguments):
        raise SystemError("the card should have been refused first")


class Segmenter(nn.Module):
    def forward(self, images):
        return {"scores": images * 2, "labels": images.argmax(1)}


class Cards(ExporterTest):
    def test_every_key_is_accepted(self):
        self.assertEqual(validate_card(FULL), FULL)
        self.assertEqual(validate_card(HEADS), HEADS)

    def test_tuples_arrays_and_tensors_become_lists(self):
        card = {"input": {"mean": np.array([1.0, 2, 3]), "std": torch.ones(3), "resize": (4, np.int64(5))}}
        self.assertEqual(validate_card(card), {"input": {"mean": [1, 2, 3], "std": [1, 1, 1], "resize": [4, 5]}})

    def test_a_malformed_card_is_refused(self):
        for card, message in MALFORMED:
            with self.subTest(message), self.assertRaisesRegex(CardError, message):
                export(NeverRun(), torch.rand(2, 3, 8, 12), self.path, card)

    def test_a_card_must_describe_the_arguments(self):
        for card, shapes, message in WRONG_FOR_THE_ARGUMENTS:
            with self.subTest(message), self.assertRaisesRegex(CardError, message):
                export(NeverRun(), [torch.rand(shape) for shape in shapes], self.path, card)

    def test_a_card_must_describe_the_outputs_even_without_a_check(self):
        for format in FORMATS:
            for output, message in WRONG_FOR_THE_OUTPUTS:
                with self.subTest(message, format=format), self.assertRaisesRegex(CardError, message):
                    export(
                        Segmenter(), torch.rand(2, 3, 8, 12), self.path, {"output": output}, format=format, check="none"
                    )
        self.assertEqual(list(self.folder.iterdir()), [])
