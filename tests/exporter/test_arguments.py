"""Grey images, calibration, and arguments in lists, tuples and dicts."""

import warnings
from collections import OrderedDict, namedtuple

import torch
from torch import Tensor, nn

from blindspot_export import CardError, CheckError, ExportError, export
from blindspot_export.other_frame import another_frame
from blindspot_export.sources import MATRIX_SHAPES, POSES, is_per_view
from tests.exporter.support import FORMATS, ExporterTest, Function, card_in, load, reversing, scripted

SHAPE = (2, 3, 8, 12)
POSE = torch.eye(4).repeat(2, 1, 1)


def plain(source):
    """The calibration of a rig whose cameras are all alike, and at the origin."""
    matrices = POSE if is_per_view(source) else POSE[0]
    side = MATRIX_SHAPES[source][0]
    return matrices[..., :3, 3] if source.endswith("translation") else matrices[..., :side, :side]


def varied(source, example):
    return another_frame({"arguments": [source]}, (example,))[0]


class Picky(nn.Module):
    def forward(self, batch: dict[str, Tensor], pair: tuple[Tensor, Tensor], rest: list[Tensor]):
        return batch["image"] * batch["used"].sum() * pair[1].sum() * rest[0].sum()


class Images(ExporterTest):
    def test_one_channel_is_grey_without_a_card(self):
        last = {"layout": "channels-last", "mean": 0.5, "std": [2]}
        for format in FORMATS:
            for steps, shape in (({}, (2, 1, 8, 12)), (last, (2, 8, 12, 1))):
                report = export(nn.Tanh(), torch.rand(shape), self.path, {"input": steps}, format=format)
                self.assertEqual(report.gradient_error, 0)
                self.assertEqual(card_in(self.path), {"input": {**steps, "channels": "grey"}})


class Calibration(ExporterTest):
    def test_a_model_may_take_and_invert_the_parts_of_matrices(self):
        def lift(images, rotations, shifts, lenses, resizes, crops):
            rays = rotations @ lenses.inverse() @ resizes.inverse() @ (1 - crops)[..., None] + shifts[..., None]
            return images * rays[..., None]

        names = ["cam2ego_static.rotation", "cam2ego_static.translation", "source_intrinsics"]
        names += ["source2img.rotation", "source2img.translation"]
        card = {"input": {"batch_axis": True}, "arguments": ["images", *names]}
        example = [torch.rand(1, *SHAPE), *(plain(name)[None] for name in names)]
        for format in FORMATS:
            report = export(Function(lift), example, self.path, card, format=format)
            self.assertEqual((report.output_error, report.gradient_error), (0, 0))

    def test_every_source_changes_and_stays_invertible(self):
        for source in set(MATRIX_SHAPES) - {"cam2img.translation"}:  # Which is always zero.
            for example in (plain(source), torch.zeros_like(plain(source))):
                with self.subTest(source):
                    other = varied(source, example)
                    self.assertEqual(other.shape, example.shape)
                    self.assertGreater((other - plain(source)).abs().max(), 0.04)
                    self.assertTrue(source.endswith("translation") or (other.det() > 0.4).all())

    def test_each_keeps_its_form(self):
        for name in POSES:
            for source in (name, f"{name}.rotation"):
                rotation = varied(source, plain(source))[..., :3, :3]
                torch.testing.assert_close(rotation @ rotation.mT, plain(f"{name}.rotation"))
        torch.testing.assert_close(varied("cam2first", POSE)[0], POSE[0])
        for source, column in (("cam2img", 2), ("source2img", 3)):
            changed = (varied(source, POSE) != POSE).any(0).nonzero().tolist()
            self.assertEqual(changed, [[0, 0], [0, column], [1, 1], [1, column]])


class Nesting(ExporterTest):
    def test_the_file_takes_the_models_dict_whatever_the_cards_order(self):
        def look(batch):
            batch["seen"] = batch.pop("image").mul_(2)
            return batch["seen"] * batch["extrinsics"].sum() + batch["intrinsics"].sum()

        card = {"arguments": [{"image": "images", "intrinsics": "intrinsics", "extrinsics": "level2cam"}]}
        batch = {"extrinsics": POSE, "image": torch.rand(SHAPE), "intrinsics": plain("intrinsics")}
        for format in FORMATS:
            for example in (batch, OrderedDict(batch)):
                with self.subTest(format), warnings.catch_warnings():
                    warnings.filterwarnings("error", "the file never reads")
                    report = export(Function(look), example, self.path, card, format=format)
                    other = {key: torch.rand_like(tensor) for key, tensor in batch.items()}
                    expected = look({key: tensor.clone() for key, tensor in other.items()})
                    torch.testing.assert_close(load(report)(other), expected)
                    self.assertEqual(list(example), ["extrinsics", "image", "intrinsics"])

    def test_points_and_constants_deep_inside(self):
        model = Function(lambda x, rest: (rest[1]["lidar"][0] * x[0].mean() + rest[0]).T[None])
        card = {
            "arguments": [["images"], [{"constant": 2}, {"lidar": [{"from": "points", "columns": 4}]}]],
            "output": {"kind": "points", "classes": list("abcd")},
        }

        def arguments(count):
            return [torch.rand(SHAPE)], (torch.tensor(2), {"lidar": [torch.rand(count, 4)]})

        for format in FORMATS:
            report, other = export(model, arguments(9), self.path, card, format=format), arguments(31)
            torch.testing.assert_close(load(report)(*other), model(*other))
        self.assertEqual(card_in(self.path)["arguments"][1][0], {"constant": 2, "dtype": "int64"})

    def test_just_the_unread_tensors_are_warned_of(self):
        batch = {"spare": "cam2ego", "used": "cam2ego", "image": "images"}
        card = {"arguments": [batch, ["cam2img", "cam2img"], ["level2cam", "level2cam"]]}
        example = {"image": torch.rand(SHAPE), "used": POSE, "spare": POSE}, (POSE, POSE), [POSE, POSE]
        for model, format in ((Picky(), "pt2"), (Picky(), "torchscript"), (scripted(Picky()), "torchscript")):
            with self.subTest(format), warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                export(model, example, self.path, card, format=format)
                unread = [str(each.message).split()[5] for each in caught if "never reads" in str(each.message)]
                self.assertEqual(unread, ["0.spare", "1.0", "2.1"])

    def test_the_check_reaches_inside(self):
        card, example = {"arguments": [{"x": "images", "m": "level2cam"}]}, {"m": POSE, "x": torch.rand(SHAPE)}
        baking = Function(lambda batch: batch["x"] + float(batch["m"][0, 1, 3]))
        with self.assertRaisesRegex(CheckError, "output 0 differs"):
            export(baking, example, self.path, card, format="torchscript")
        for format in FORMATS:
            with self.subTest(format), self.assertRaisesRegex(CheckError, "gradient differs"):
                export(Function(lambda batch: reversing(batch["x"])), example, self.path, card, format=format)

    def test_a_mismatch_names_the_path(self):
        card, x = {"arguments": [{"x": "images", "rig": ["cam2ego", "cam2img"]}]}, torch.rand(SHAPE)
        for example, message in (
            (x, r"argument 0 is a tensor, where card.arguments\[0\] asks for a dict"),
            ({"x": x}, r"argument 0 has the keys \['x'\], but card.arguments\[0\] has \['x', 'rig'\]"),
            ({"x": x, "rig": [POSE] * 2, "more": []}, r"has the keys \['x', 'rig', 'more'\]"),
            ({"x": (x,), "rig": [POSE] * 2}, r"0.x is a tuple, where card.arguments\[0\].x asks for a tensor"),
            ({"x": x, "rig": {0: POSE, 1: POSE}}, "0.rig is a dict, where .* asks for a list"),
            ({"x": x, "rig": [POSE]}, r"0.rig is 1 long, but card.arguments\[0\].rig is"),
            ({"x": x, "rig": [POSE, POSE[0]]}, r"0.rig.1 \(cam2img\) is \[4, 4\], not \[2, 4, 4\]"),
        ):
            for format in FORMATS:
                with self.subTest(message, format=format), self.assertRaisesRegex(CardError, message):
                    export(nn.Identity(), example, self.path, card, format=format)

    def test_what_a_format_cannot_hold_is_refused_with_a_mend(self):
        model, x = Function(lambda batch: batch["x"] * batch["rig"][0].sum()), torch.rand(SHAPE)
        card = {"arguments": [{"x": "images", "rig": ["cam2ego"]}]}
        self.assertEqual(export(model, {"x": x, "rig": [POSE]}, self.path, card, format="pt2").output_error, 0)
        with self.assertRaisesRegex(ExportError, "of one type.*'pt2'"):
            export(model, {"x": x, "rig": [POSE]}, self.path, card, format="torchscript")
        with self.assertRaisesRegex(ExportError, "0.rig is a Rig.*wrapper"):
            export(model, {"x": x, "rig": namedtuple("Rig", "pose")(POSE)}, self.path, card)
