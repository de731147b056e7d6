"""Sigmoid masks: their losses and figures against PyTorch's, and their truth from boxes against known answers."""

import json
import math

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from tests.cli.head_models import SIGMOID, HeadTest, binary_loss, fused
from tests.cli.support import read_views

BCE = functional.binary_cross_entropy_with_logits
DRIVE = (36, 64)
# The first and last row and column of the synthetic car, truck and bus, worked out from each paper's formula.
CELLS = {
    "lift-splat": [(120, 128, 98, 102), (120, 128, 110, 114), (86, 114, 90, 94)],
    "cvt": [(72, 80, 98, 102), (72, 80, 86, 90), (86, 114, 106, 110)],
    "simple-bev": [(119, 127, 97, 101), (119, 127, 85, 89), (85, 113, 105, 109)],
}


def iou(one, other):
    return ((one & other).sum() / (one | other).sum()).item()


def painted(boxes):
    mask = torch.zeros(200, 200)
    for top, bottom, left, right in boxes:
        mask[top : bottom + 1, left : right + 1] = 1
    return mask


class MaskTest(HeadTest):
    def pixels(self, folder):
        return torch.from_numpy(read_views(folder)) / 255

    def test_the_loss_is_binary_cross_entropy_however_the_masks_come(self):
        def larger(maps):
            return functional.interpolate(maps, scale_factor=2, mode="bilinear")

        def by_view(net, x):
            return 5 * net.conv(x - 0.5)

        for name, (logits_of, output_of, card) in {
            "one logit": (lambda net, x: fused(net, x)[:, :1], lambda z: z, {}),
            "one probability": (lambda net, x: fused(net, x)[:, :1], torch.sigmoid, {}),
            "no axis for it": (lambda net, x: fused(net, x)[:, 0], lambda z: z, SIGMOID),
            "overlapping": (fused, lambda z: z, SIGMOID),
            "probabilities": (fused, torch.sigmoid, SIGMOID),
            "resized probabilities": (lambda net, x: larger(fused(net, x).sigmoid()).logit(), torch.sigmoid, SIGMOID),
            "probabilities in disguise": (fused, lambda z: 1 / (1 + (-z).exp()), SIGMOID),
            "said to be probabilities": (fused, lambda z: 1 / (1 + (-z).exp()), {**SIGMOID, "scores": "sigmoid"}),
            "logits beside probabilities": (fused, lambda z: torch.cat([z.sigmoid(), z], 1)[:, 5:], SIGMOID),
            "views first": (by_view, lambda z: z[None], SIGMOID),
            "views first, with no axis": (lambda net, x: by_view(net, x)[:, 0], lambda z: z[None], SIGMOID),
            "labels of an image": (lambda net, x: by_view(net, x)[:, :, 0, 0], lambda z: z, SIGMOID),
        }.items():
            with self.subTest(name):
                model, words = self.model(lambda net, x, f=logits_of, g=output_of: g(f(net, x)), {"output": card})
                self.assert_like_pytorch(
                    (*words, "--scene", self.scene()),
                    lambda x, model=model, f=logits_of: binary_loss(f(model, x)),
                    self.pixels(self.scene()),
                )

    def test_each_goal_has_its_loss(self):
        model, words = self.model(fused, {"output": {**SIGMOID, "threshold": 0.4, "classes": list("abcde")}})
        cut = math.log(0.4 / 0.6)
        for options, loss in {
            ("--loss", "bce"): lambda z: BCE(z, (z > cut).float()),
            ("--target", "c"): lambda z: functional.logsigmoid(z[:, 2]).mean(),
            ("--vanish", "b"): lambda z: -functional.logsigmoid(z[:, 1][z[:, 1] > cut]).mean(),
            ("--loss", "margin"): lambda z: -(z - cut).abs().mean(),
            ("--aim", "0:0,0,0.5,0.4"): lambda z: BCE(z, (z > cut).float(), reduction="none")[..., :10, :18].mean(),
        }.items():
            with self.subTest(options):
                given = *words, "--scene", self.scene(), *options
                self.assert_like_pytorch(given, lambda x, loss=loss: loss(model(x)), self.pixels(self.scene()))

    def test_iou_is_that_of_the_exported_images_at_the_threshold(self):
        model, words = self.model(lambda net, x: fused(net, x)[:, :1], {"output": {"threshold": 0.4}})
        scene = self.scene()
        clean = model(self.pixels(scene))[0, 0].sigmoid() > 0.4
        truth = clean ^ (torch.rand(clean.shape) < 0.2)
        Image.fromarray(truth.numpy()).save(scene / "Labels.PNG")
        result, _ = self.attack(*words, "--scene", scene, "--eps", "4/255")
        attacked = model(self.pixels(self.folder / "images"))[0, 0].sigmoid() > 0.4
        self.assertEqual(result["against"], "truth")
        self.assertAlmostEqual(result["clean_iou"], iou(clean, truth), 6)
        self.assertAlmostEqual(result["rounded_iou"], iou(attacked, truth), 6)
        self.assertAlmostEqual(result["rounded_iou_with_clean"], iou(attacked, clean), 6)
        self.assertLess(result["rounded_iou"], result["noise_iou"] - 0.1)
        self.assertNotIn("clean_accuracy", result)

    def test_a_class_that_vanishes_is_gone_and_the_attack_stops(self):
        model, words = self.model(lambda net, x: fused(net, x)[:, :2] - 3, {"output": SIGMOID})
        self.assertGreater((model(self.pixels(self.scene()))[:, 1] > 0).sum(), 0)
        given = *words, "--scene", self.scene(), "--vanish", 1, "--early-stop", "--steps", 200, "--eps", "40/255"
        result, delta = self.attack(*given, "--no-random-start", "--step-size", "1/255")
        self.assertLess(len(result["losses"]), 200)
        self.assertEqual((model(self.pixels(self.scene()) + torch.from_numpy(delta))[:, 1] > 0).sum(), 0)

    def test_an_images_one_logit_has_an_accuracy(self):
        for name, level in {"cat": 10, "dog": 200}.items():
            (folder := self.folder / "pets" / name).mkdir(parents=True)
            for place, grey in enumerate((level, level, 255 - level)):
                Image.new("RGB", (38, 27), (grey,) * 3).save(folder / f"{place}.png")
        card = {"cameras": list("abcdef")}
        _, words = self.model(lambda net, x: (x.mean((1, 2, 3))[:, None] - 0.5).sigmoid(), card)
        self.assertAlmostEqual(self.clean(*words, "--scene", self.folder / "pets")["clean_accuracy"], 2 / 3)
        self.recard(words, {**card, "output": {"threshold": 0.5, "classes": ["dog", "cat"]}})
        self.assertAlmostEqual(self.clean(*words, "--scene", self.folder / "pets")["clean_accuracy"], 2 / 3)

    def test_what_does_not_fit_is_refused_before_anything_is_written(self):
        _, words = self.model(fused, {"output": {**SIGMOID, "classes": ["car", "road"], "class_axis": 1}})
        words = *words, "--scene", self.scene()
        self.assert_refused_unwritten(words, "[1, 5, 25, 36] holds 5 masks", "name 2")
        self.recard(words, {})
        self.assert_refused_unwritten((*words, "--loss", "bce"), '{"output": {"activation": "sigmoid"}}')

    def answering(self, masks, **card):
        logits = (masks * 2 - 1)[None]
        return self.model(lambda net, x: logits * net.conv(x).mean().exp(), {"output": card}, DRIVE)[1]

    def edit_table(self, root, name, edit):
        rows = json.loads((table := root / "v1.0-mini" / f"{name}.json").read_text())
        for row in rows:
            edit(row)
        table.write_text(json.dumps(rows))

    def test_boxes_are_drawn_and_hidden_by_each_papers_rules(self):
        root, _ = self.drive()
        hide = {"a-vehicle.truck": "1"}
        self.edit_table(
            root, "sample_annotation", lambda row: row.update(visibility_token=hide.get(row["instance_token"], "4"))
        )
        for truth, (car, truck, bus) in CELLS.items():
            with self.subTest(truth):
                words = self.answering(painted([car, truck, bus])[None], truth=truth, classes=["vehicle"])
                self.assertEqual(self.clean(*words, "--scene", root)["clean_iou"], 1)
                words = self.answering(painted([car, bus])[None], truth=truth, classes=["vehicle"])
                expected = 190 / 235 if truth == "lift-splat" else 1
                self.assertAlmostEqual(self.clean(*words, "--scene", root)["clean_iou"], expected)

    def test_each_class_takes_its_own_boxes_and_one_without_boxes_is_left_out(self):
        root, _ = self.drive()
        names = {"vehicle.truck": "human.pedestrian.adult", "vehicle.bus": "vehicle.emergency.police"}
        self.edit_table(root, "category", lambda row: row.update(name=names.get(row["name"], row["name"])))
        for truth, count in (("lift-splat", 2), ("cvt", 1)):
            car, person, police = CELLS[truth]
            masks = torch.stack([torch.ones(200, 200), painted([car, police][:count]), painted([person])])
            words = self.answering(masks, truth=truth, classes=["road", "Vehicles", "pedestrian"])
            result = self.clean(*words, "--scene", root)
            self.assertEqual((result["clean_miou"], result["miou_classes"]), (1, 2))
            codes = [warning["code"] for warning in result["warnings"]]
            self.assertEqual("visibility-unknown" in codes, truth == "cvt")

    def test_a_grid_of_another_size_is_refused_with_the_card_that_fits(self):
        root, _ = self.drive()
        grid = {"frame": "ego", "axes": "yx", "range": [-50, -50, -5, 50, 50, 5]}
        mask = torch.zeros(1, 100, 100)
        mask[0, 49:52, 60:65] = 1
        words = *self.answering(mask, grid=grid, classes=["car"]), "--scene", root
        self.assert_refused_unwritten(words, "[1, 1, 200, 200]", "[1, 1, 100, 100]", '"metres_per_cell": 1}')
        self.recard(words, {"output": {"grid": grid, "classes": ["car"], "metres_per_cell": 1}})
        self.assertEqual(self.clean(*words)["clean_iou"], 1)

    def test_a_sweep_pools_the_cells_of_all_frames(self):
        model, words = self.model(lambda net, x: fused(net, x)[:, :1])
        both = either = 0
        for share, frame in zip((0.1, 0.9), sorted(self.frames(2).iterdir()), strict=True):
            truth = torch.rand(25, 36) < share
            Image.fromarray(truth.numpy().astype(np.uint8)).save(frame / "labels.png")
            said = model(self.pixels(frame))[0, 0] > 0
            both, either = both + (said & truth).sum().item(), either + (said | truth).sum().item()
        result = self.succeed("sweep", *words, "--scene", self.folder / "frames", "--steps", 1, "--out", self.project)
        self.assertAlmostEqual(result["clean_iou"], both / either)
