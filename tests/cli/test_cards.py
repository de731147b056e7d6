"""A card's steps in front of a model and behind it, against the same steps in PyTorch."""

import itertools
import json
import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tests.cli.own_models import IMAGES, Net, OwnModelTest


class CardTest(OwnModelTest):
    def test_every_input_step(self):
        model = Net(lambda net, x: net.conv(x[0].permute(0, 3, 1, 2)))
        mean, std = torch.tensor([1.0, 2, 3]), torch.tensor([50.0, 60, 70])
        for mode, antialias in itertools.product(("bilinear", "bicubic"), (False, True)):
            steps = {"resize": [20, 25], "antialias": antialias, "crop": [3, 1, 15, 22], "channels": "bgr"}
            steps |= {"scale": 255, "mean": mean.tolist(), "std": std.tolist(), "pad_to": [16, 24]}
            steps |= {"interpolation": mode}

            def logits_of(x, mode=mode, antialias=antialias):
                x = functional.interpolate(x, (20, 25), mode=mode, antialias=antialias).clamp(0, 1)[..., 3:18, 1:23]
                return model.conv(
                    functional.pad((x.flip(1) * 255 - mean[:, None, None]) / std[:, None, None], (0, 2, 0, 1))
                )

            card = {"input": {**steps, "layout": "channels-last"}}
            for path in self.both(model, torch.rand(1, 6, 16, 24, 3), card=card):
                self.assert_gradient(path, logits_of)

    def test_what_a_crop_leaves_out_has_no_gradient(self):
        path = self.export(nn.Conv2d(3, 4, 1), torch.rand(6, 3, 21, 30), card={"input": {"crop": [21, 30]}})
        _, gradient = self.gradient("--model", path, "--scene", self.scene())
        self.assertEqual(np.count_nonzero(gradient), np.count_nonzero(gradient[..., 3:24, 4:34]))
        self.assertEqual(np.count_nonzero(gradient), 6 * 3 * 21 * 30)

    def test_a_card_inside_the_file_yields_to_one_beside_it(self):
        model, extra = nn.Conv2d(3, 4, 1), {"blindspot.json": json.dumps({"input": {"scale": 3}})}
        exported, traced = self.folder / "inside.pt2", self.folder / "within.pt"
        torch.export.save(torch.export.export(model, (torch.rand(IMAGES),)), exported, extra_files=extra)
        torch.jit.trace(model, torch.rand(IMAGES)).save(traced, _extra_files=extra)
        for path in (exported, traced):
            self.assert_gradient(path, lambda x: model(3 * x))
            path.with_suffix(".json").write_text('{"input": {"scale": 5}}')
            self.assert_gradient(path, lambda x: model(5 * x))

    def test_class_axes(self):
        conv = nn.Conv2d(3, 5, 3)
        for axis, arrange in ((-1, lambda y: y.permute(0, 2, 3, 1)), (2, lambda y: y[None])):
            model = Net(lambda net, x, arrange=arrange: arrange(net.conv(x)))
            model.conv = conv
            self.assert_gradient(self.export(model, card={"output": {"class_axis": axis}}), conv)

    def test_a_detector_with_sigmoid_scores(self):
        def detect(net, x):
            queries = net.conv(x).flatten(2)[:, :, :7].transpose(1, 2)
            return {"boxes": queries[..., :4].sigmoid(), "scores": queries[None]}

        model = Net(detect)
        card = {"output": {"kind": "boxes", "logits": "scores", "boxes": "boxes", "threshold": 0.6}}

        def logits_of(x):
            return functional.pad(model(x)["scores"][0], (0, 1), value=math.log(0.6 / 0.4)).transpose(1, 2)

        for path in self.both(model, card=card):
            self.assert_gradient(path, logits_of, "--loss", "ce")

    def test_a_loss_of_the_models_own(self):
        model = Net(lambda net, x: net.conv(x).square().mean())
        self.assert_refused(self.export(model), '"loss"')
        path = self.export(model, card={"output": {"kind": "loss"}})
        self.assert_gradient(path, model, loss=lambda value: value)
        result, _ = self.attack("--model", path, "--scene", self.scene(), "--steps", 3)
        self.assertGreater(result["final_loss"], result["clean_loss"])
        self.succeed("replay", self.project, "--verify")
        self.succeed("export", self.project, "--report", report := self.folder / "report.html")
        self.assertIn("own loss from", report.read_text())
        self.assertNotIn("nan%", report.read_text())

    def test_a_mismatch_names_its_mend(self):
        convolve = Net(lambda net, x, *_: net.conv(x))
        resizes = Net(lambda net, x: net.conv(functional.interpolate(x.permute(0, 3, 1, 2), (9000, 9000))))
        self.assert_refused(self.trace(resizes, torch.rand(0, 27, 38, 3)), 'input.layout to "channels-last"')
        self.assert_refused(self.export(resizes, torch.rand(6, 27, 38, 3)), 'input.layout to "channels-last"')
        self.assert_refused(self.export(convolve, torch.rand(4, 3, 27, 38)), '"cameras"')
        self.assert_refused(self.export(convolve, torch.rand(6, 3, 20, 20)), "input.resize")
        self.assert_refused(self.export(convolve, card={"input": {"crop": [30, 30]}}), "crop of 30x30")
        inputs = torch.rand(IMAGES), torch.rand(6, 4, 4)
        self.assert_refused(self.export(convolve, *inputs), '"arguments"')
        for argument, cause in (("lidar2img", "no calibration"), ({"constant": [1, 2]}, "takes [6, 4, 4]")):
            self.assert_refused(self.export(convolve, *inputs, card={"arguments": ["images", argument]}), cause)
