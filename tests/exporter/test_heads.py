"""The shapes that each kind of output may have, and models with several heads."""

import re

import torch

from blindspot_export import CardError, CheckError, export
from tests.exporter.support import FORMATS, ExporterTest, Function, card_in, reversing

SHAPE = (2, 3, 8, 12)
DEPTH, PLAN = {"kind": "depth"}, {"kind": "trajectory", "frame": "ego"}
CLASSES = {"classes": list("abc")}
MASKS, MASK = {"activation": "sigmoid", **CLASSES}, {"activation": "sigmoid", "classes": ["car"]}

FITTING = [
    (CLASSES, [(1, 2, 3, 4, 5), (1, 3, 4, 5, 6)]),
    ({"classes": ["as many", "as views"]}, [(1, 2, 4, 4, 5)]),
    (MASKS, [(1, 3, 4, 5), (1, 2, 3, 4, 5), (2, 3)]),
    (MASK, [(2, 4, 5), (1, 1, 4, 5)]),
    (DEPTH, [(2, 4, 5), (2, 1, 4, 5), (1, 2, 4, 5), (1, 2, 1, 4, 5)]),
    (PLAN, [(6, 2), (1, 1, 6, 3)]),
]
DEPTHS = "[2, H, W], [2, 1, H, W], [1, 2, H, W] or [1, 2, 1, H, W]"
MISFITTING = [
    (CLASSES, (1, 4, 3, 4, 5), "4 classes on axis 1"),
    (CLASSES, (1, 2, 4, 4, 5), "4 classes on axis 2"),
    (MASKS, (2, 3, 5), "[2, 3, 5] are masks of one class"),
    *((DEPTH, shape, f"is {list(shape)}, not {DEPTHS}") for shape in ((), (4, 5), (3, 4, 5), (2, 2, 4, 5))),
    *((PLAN, shape, f"is {list(shape)}, not [steps, 2 or more]") for shape in ((6,), (6, 1), (2, 6, 2))),
]


def parts(x):
    return {"plan": x[0, 0, :6, :2], "depth": x.mean(1), "map": x * 2}


class Heads(ExporterTest):
    def export(self, function, card, format, check="gradient"):
        return export(Function(function), torch.rand(SHAPE), self.path, card, format=format, check=check)

    def export_shape(self, shape, output, format):
        return self.export(lambda x: x.mean().expand(shape), {"output": output}, format, "none")

    def test_shapes_that_fit(self):
        for format in FORMATS:
            for output, shapes in FITTING:
                for shape in shapes:
                    with self.subTest(output, shape=shape, format=format):
                        self.assertEqual(card_in(self.export_shape(shape, output, format).path), {"output": output})

    def test_shapes_that_do_not(self):
        for format in FORMATS:
            for output, shape, message in MISFITTING:
                with self.subTest(message, format=format), self.assertRaisesRegex(CardError, re.escape(message)):
                    self.export_shape(shape, output, format)

    def test_detectors(self):
        queries = {"kind": "boxes3d", "code": "detr3d", "classes": ["car", "bus", "truck"]}
        dense = {**queries, "code": "centerpoint"}
        maps = {"reg": (1, 2, 4, 5), "height": (1, 1, 4, 5), "dim": (1, 3, 4, 5), "rot": (1, 2, 4, 5)}
        tasks = {f"{n}.{name}": shape for n in (1, 2) for name, shape in {**maps, "heatmap": (1, n, 4, 5)}.items()}
        for output, shapes, message in (
            (queries, {"a": (1, 7, 3), "b": (1, 7, 10)}, None),
            (queries, {"a": (1, 7, 3), "b": (1, 7, 9)}, "the boxes are [1, 7, 9], not [1, 7, 10]"),
            (queries, {"a": (6, 1, 7, 3), "b": (6, 1, 7, 11)}, None),
            (queries, {"a": (2, 7, 3), "b": (2, 7, 10)}, "not [1, queries, classes]"),
            (queries, {"a": (1, 7, 4), "b": (1, 7, 10)}, "4 classes on axis -1"),
            (dense, {"a": (1, 3, 4, 5), "b": (1, 10, 4, 5)}, None),
            (dense, {"a": (1, 3, 4, 5), "b": (1, 10, 5, 4)}, "not [1, 10, 4, 5]"),
            (dense, tasks, None),
            (dense, {**tasks, "2.heatmap": (1, 3, 4, 5)}, "4 classes on axis 1"),
            (dense, {**tasks, "2.rot": (1, 1, 4, 5)}, "'2.rot' is [1, 1, 4, 5], not [1, 2, 4, 5]"),
            (dense, {**tasks, "3.heatmap": (1, 1, 4, 5)}, "is '3.reg', which the model does not return"),
            ({"kind": "boxes", "code": "yolov8", **CLASSES}, {"a": (2, 7, 30)}, None),
            ({"kind": "boxes", "code": "retinanet", "anchors": "c"}, {"a": (2, 30, 3)}, "anchors is 'c', which"),
        ):

            def model(x, shapes=shapes):
                return {name: x.mean().expand(shape) for name, shape in shapes.items()}

            with self.subTest(output, shapes=shapes):
                if message is None:
                    self.assertEqual(self.export(model, {"output": output}, "torchscript").gradient_error, 0)
                else:
                    with self.assertRaisesRegex(CardError, re.escape(message)):
                        self.export(model, {"output": output}, "torchscript")

    def test_a_head_reads_its_logits_or_else_its_name_or_place(self):
        plan, depth, cars = {"name": "plan", **PLAN}, {"name": "depth", **DEPTH}, {"name": "cars", **MASKS}

        def listed(x):
            return tuple(parts(x).values())

        for format in FORMATS:
            for model, heads in ((parts, [{**cars, "logits": "map"}, plan, depth]), (listed, [plan, depth, cars])):
                self.assertEqual(self.export(model, {"heads": heads}, format).gradient_error, 0)
            for model, heads, message in (
                (parts, [plan, cars], r"heads\[1\].logits, by default, is 'cars', which the model does not return"),
                (parts, [plan, {**depth, "logits": 2}], r"heads\[1\].kind is 'depth', but the output is \[2, 3, 8"),
                (listed, [depth, plan], r"heads\[0\].kind is 'depth', but the output is \[6, 2\]"),
                (torch.sin, [cars, plan], r"heads\[1\].logits, by default, is 1, but the model's last output"),
            ):
                with self.subTest(message, format=format), self.assertRaisesRegex(CardError, message):
                    self.export(model, {"heads": heads}, format)

    def test_the_gradient_of_every_head_is_checked_however_small(self):
        card = {"heads": [{"name": "large"}, {"name": "small"}]}
        for format in FORMATS:
            for check, message in (("gradient", "gradient of the head 'small' differs"), ("outputs", "a hook")):
                with self.subTest(check, format=format), self.assertRaisesRegex(CheckError, message):
                    self.export(lambda x: (x.sin(), reversing(x.sin()) * 1e-6), card, format, check)
            with self.subTest(format), self.assertWarnsRegex(UserWarning, "of the head 'small' is zero"):
                self.export(lambda x: (x.sin(), x.detach() * 2), card, format)
