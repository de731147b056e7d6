"""How a model's output is read where its card does not say, and what is refused as ambiguous."""

import json
import math
import re

import torch
from torch.nn import functional

from tests.cli.head_models import binary_loss
from tests.cli.own_models import Net, OwnModelTest


def fused(net, x):
    return 9 * net.conv(x - 0.5).mean(0, keepdim=True)


class OutputTest(OwnModelTest):
    def offers(self, path, *causes):
        """The cards that a refusal offers."""
        message = self.refusal(2, "check", "--model", path, "--scene", self.scene())
        for cause in causes:
            self.assertIn(cause, message)
        return [json.loads(card) for card in re.findall(r'\{"output": \{.*?\}\}', message)]

    def notes(self, result):
        return " ".join(note["message"] for note in result["assumptions"])

    def test_an_ambiguous_shape_is_refused_with_a_card_that_reads_it(self):
        def voxels(net, x):
            return fused(net, x)[:, :, :9, :9, None] * torch.ones(2)

        for name, (logits_of, arrange) in {
            "views first, unlike the images": (lambda net, x: net.conv(x)[..., :20], lambda y: y[None]),
            "a class for each view": (lambda net, x: net.conv(x).mean((2, 3)), lambda y: y[None]),
            "queries first": (lambda net, x: fused(net, x).flatten(2), lambda y: y.transpose(1, 2)),
            "channels last": (lambda net, x: net.conv(x), lambda y: y.movedim(1, -1)),
            "voxels with channels last": (voxels, lambda y: y.movedim(1, -1)),
        }.items():
            with self.subTest(name):
                model = Net(lambda net, x, logits_of=logits_of, arrange=arrange: arrange(logits_of(net, x)))
                path = self.export(model)
                path.with_suffix(".json").write_text(json.dumps(self.offers(path, "class_axis")[0]))
                self.assert_gradient(path, lambda x, model=model, logits_of=logits_of: logits_of(model, x))

    def test_a_script_is_not_called_another_way_to_get_round_a_refusal(self):
        model = Net(lambda net, x: net.conv(x[0])[None, ..., :20])
        self.offers(self.trace(model, torch.rand(1, 6, 3, 27, 38)), "[1, 6, 5, 25, 20]")

    def test_a_map_for_each_view_needs_no_card(self):
        model = Net(lambda net, x: net.conv(x)[None])
        self.assertIn("5 classes in each view", self.notes(self.assert_gradient(self.export(model), model.conv)))

    def test_a_yolo_head_is_refused_with_a_card_that_reads_it(self):
        for code, arrange in {"yolov8": lambda y: y, "yolov5": lambda y: torch.cat([y, y], 1).transpose(1, 2)}.items():
            path = self.export(Net(lambda net, x, arrange=arrange: arrange(net.conv(x).flatten(2)).sigmoid()))
            card = {"output": {"kind": "boxes", "code": code}}
            self.assertIn(card, self.offers(path, "boxes apart", '"retinanet" or "xyxy"'))
            path.with_suffix(".json").write_text(json.dumps(card))
            self.assertIn("logits before", self.notes(self.gradient("--model", path, "--scene", self.scene())[0]))

    def test_class_names_settle_the_axis(self):
        model = Net(lambda net, x: fused(net, x).flatten(2))
        self.assert_gradient(self.export(model, card={"output": {"classes": list("abcde")}}), model)

    def test_what_was_assumed_and_left_out_is_said(self):
        model = Net(lambda net, x: {"seg": net.conv(x), "depth": x.mean(1)})
        path = self.export(model)
        notes = self.notes(self.assert_gradient(path, lambda x: model(x)["seg"]))
        self.assertIn("[6, 5, 25, 36] is taken to have 5 classes on axis 1", notes)
        self.assertIn("left out: 'depth' [6, 27, 38]", notes)
        self.assertIn(notes, self.call("check", "--model", path, "--scene", self.scene()).stdout)

    def test_probabilities_that_add_up_have_the_loss_of_their_logarithms(self):
        def ensemble(net, x):
            return (fused(net, x).softmax(1) + fused(net, 1 - x).softmax(1)) / 2

        for function in (lambda net, x: fused(net, x).softmax(1), ensemble):
            for card in ({}, {"output": {"scores": "softmax"}}):
                model = Net(function)
                result = self.assert_gradient(self.export(model, card=card), lambda x, model=model: model(x).log())
                self.assertTrue(card or "probabilities" in self.notes(result))

    def test_sigmoid_scores_are_named_with_the_cards_that_read_them(self):
        for blend in (lambda p: p, lambda p: functional.interpolate(p, scale_factor=2, mode="bilinear")):
            model = Net(lambda net, x, blend=blend: blend(fused(net, x).sigmoid()))
            path = self.export(model)
            overlapping, highest, or_none = self.offers(path, "probabilities")
            path.with_suffix(".json").write_text(json.dumps(overlapping))
            self.assert_gradient(path, lambda x, model=model: model(x).logit(), loss=binary_loss)
            path.with_suffix(".json").write_text(json.dumps(highest))
            self.assert_gradient(path, lambda x, model=model: model(x).logit())
            path.with_suffix(".json").write_text(json.dumps(or_none))
            self.assert_gradient(path, lambda x, model=model: functional.pad(model(x).logit(), (0, 0, 0, 0, 0, 1)))

    def test_a_detectors_threshold_applies_to_its_probabilities(self):
        for squash, inverse in ((torch.sigmoid, torch.logit), (lambda z: z.softmax(2), torch.log)):

            def detect(net, x, squash=squash):
                queries = 3 * net.conv(x - 0.5).flatten(2)[:, :, :7].transpose(1, 2)
                return squash(queries), queries[..., :4].sigmoid()

            model = Net(detect)

            def logits_of(x, model=model, inverse=inverse):
                return inverse(functional.pad(model(x)[0], (0, 1), value=math.e / 5)).transpose(1, 2)

            path = self.export(model, card={"output": {"kind": "boxes", "threshold": math.e / 5}})
            self.assert_gradient(path, logits_of, "--loss", "ce")
