"""2D detectors: their decoding beside torchvision's, and their losses."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torchvision.models.detection import RetinaNet
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import batched_nms, box_iou, clip_boxes_to_image

from tests.cli import detector_models as models
from tests.cli.detector_models import NAMES, SIZE, YOLO, DetectorTest, corners_of

DETR = {"kind": "boxes", "classes": NAMES}


def suppressed(corners, scores, least, iou, one_class=False):
    """The corners and labels that are left of one image's anchors."""
    is_kept = (scores > least) & (scores == scores.amax(1, keepdim=True) if one_class else True)
    anchors, labels = is_kept.nonzero().T
    kept = batched_nms(corners[anchors], scores[anchors, labels], labels, iou)
    return corners[anchors[kept]], labels[kept]


def read_yolov8(output):
    return corners_of(output[:, :4].transpose(1, 2)), output[:, 4:].transpose(1, 2)


def read_yolov5(output):
    return corners_of(output[..., :4]), output[..., 4:5] * output[..., 5:]


class Pyramid(nn.Module):
    out_channels = 8

    def __init__(self):
        super().__init__()
        self.levels = nn.ModuleList(nn.Conv2d(3, 8, stride, stride) for stride in (2, 8))

    def forward(self, x):
        return {str(place): level(x) for place, level in enumerate(self.levels)}


class RetinaHeads(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, images):
        features = list(self.model.backbone(images).values())
        sizes = [images.shape[-2:]] * len(images)
        return {**self.model.head(features), "anchors": self.model.anchor_generator(ImageList(images, sizes), features)}


class DecodingTest(DetectorTest):
    """The reference's boxes are the truth, so AP is 1 only if we find each, and no other before it."""

    def test_yolo_is_scored_as_it_is_validated_and_shown_as_it_predicts(self):
        folder, pixels = self.photographs(4, (56, 80))
        seen = functional.pad(functional.interpolate(pixels, (30, 52), mode="bilinear")[..., 4:50], (0, 2, 0, 2))
        steps = {"resize": [30, 52], "crop": [0, 4, 30, 46], "pad_to": SIZE}
        for function, read, code, iou, shown_iou in (
            (models.yolov8, read_yolov8, "yolov8", 0.7, 0.7),
            (models.yolov5, read_yolov5, "yolov5", 0.6, 0.45),
        ):
            with self.subTest(code):
                model, words = self.detector(function, {**YOLO, "code": code}, 2, **steps)
                images = list(zip(*read(model(seen).detach()), strict=True))
                found = [suppressed(*image, 0.001, iou) for image in images]
                to_source = torch.tensor([80 / 52, 56 / 30] * 2)
                found = [
                    ((clip_boxes_to_image(b, (30, 46)) + torch.tensor([4, 0] * 2)) * to_source, c) for b, c in found
                ]
                self.annotate(folder, found, (56, 80))
                clean = self.swept(*words, "--scene", folder)["clean"]
                shown = sum(len(suppressed(*image, 0.25, shown_iou, one_class=True)[1]) for image in images)
                self.assertEqual((clean["ap"], clean["detections"]), (1, shown))

    def test_retinanet_finds_what_torchvision_finds(self):
        folder, pixels = self.photographs(2)
        anchors = AnchorGenerator(((6, 9), (16, 24)), ((0.5, 1, 2),) * 2)
        normal = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3, "size_divisible": 1}
        model = RetinaNet(Pyramid(), 3, *SIZE, anchor_generator=anchors, detections_per_img=200, **normal).eval()
        for layer in model.head.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.normal_(layer.weight, std=0.13)
        model.head.classification_head.cls_logits.bias.data.fill_(-1)
        output = {"kind": "boxes", "code": "retinanet", "logits": "cls_logits", "boxes": "bbox_regression"}
        card = {"cameras": ["a", "b"], "input": {"mean": [0.5], "std": [0.25]}}
        card["output"] = {**output, "classes": NAMES, "max_boxes": 200, "threshold": 0.06}
        found = model(list(pixels))
        self.annotate(folder, [(image["boxes"], image["labels"]) for image in found])
        path = self.export(RetinaHeads(model), torch.rand(2, 3, *SIZE), card=card)
        clean = self.swept("--model", path, "--scene", folder)["clean"]
        self.assertEqual((clean["ap"], clean["detections"]), (1, sum((one["scores"] > 0.06).sum() for one in found)))

    def test_detr_scores_every_query_by_its_likeliest_object(self):
        folder, pixels = self.photographs(2)
        model, words = self.detector(models.detr, DETR, 2)
        logits, boxes = model(pixels)
        self.annotate(
            folder, list(zip(corners_of(boxes) * torch.tensor([48, 32] * 2), logits[..., :3].argmax(2), strict=True))
        )
        for loss in ("detection", "ce"):
            clean = self.swept(*words, "--scene", folder, "--loss", loss)["clean"]
            self.assertEqual((clean["ap"], clean["detections"]), (1, (logits.argmax(2) < 3).sum()))

    def test_outputs_that_do_not_fit_the_code_are_refused(self):
        words = "--scene", self.photographs(1)[0]
        for function, card, cause in (
            (models.yolov5, {"code": "yolov8"}, "[1, 4 + classes, anchors]"),
            (models.yolov8, {"code": "yolov8", "classes": ["one"]}, "3 classes where the card names 1"),
            (models.xyxy, {"code": "retinanet"}, 'pick that output with "anchors"'),
            (models.raw_numbers, {"code": "yolov8"}, '"scores": "logits"'),
            (models.detr, {"nms": 0.5}, "suppresses nothing"),
        ):
            with self.subTest(cause):
                _, model = self.detector(function, {"kind": "boxes", **card})
                self.assertIn(cause, self.refusal(2, "attack", *model, *words, "--out", self.project))


class LossTest(DetectorTest):
    def test_saturated_sigmoids_keep_their_gradient(self):
        folder, pixels = self.photographs(1)

        def of_both(raw):
            logs = functional.logsigmoid(raw[:, 4:5]) + functional.logsigmoid(raw[:, 5:])
            return torch.log(-torch.expm1(logs))

        for function, code, terms_of in (
            (models.yolov8, "yolov8", lambda raw: functional.logsigmoid(-raw[:, 5:])),
            (models.yolov5, "yolov5", of_both),
            (models.yolov5_in_place, "yolov5", of_both),
        ):
            with self.subTest(function.__name__):
                model, words = self.detector(lambda net, x, f=function: f(net, x, 25), {**YOLO, "code": code})
                self.assertEqual(model(pixels)[0].eq(1).sum(), 24 * (3 if code == "yolov8" else 4))
                count = self.clean(*words, "--scene", folder)["clean_detections"]

                def loss_of(x, model=model, terms_of=terms_of, count=count):
                    return terms_of(models.raw_numbers(model, x).double() + 25).sum() / count

                self.assert_like_pytorch((*words, "--scene", folder, "--loss", "vanish"), loss_of, pixels)

    def test_box_place_and_box_class_are_taken_over_the_box_that_matches(self):
        folder, pixels = self.photographs(1)
        model, words = self.detector(lambda net, x: [part[:, 7:9] for part in models.detr(net, x)], DETR)
        logits, boxes = (part[0].detach() for part in model(pixels))
        query, label = divmod(logits.softmax(1)[:, :3].argmax().item(), 3)
        true = boxes[query] * torch.tensor([1.05, 0.97, 1.1, 0.9])
        self.assertLess(box_iou(corners_of(true[None]), corners_of(boxes[1 - query, None])), 0.3)
        self.annotate(folder, [(corners_of(true[None]) * torch.tensor([48, 32] * 2), torch.tensor([label]))])

        def centre(x):
            return ((model(x)[1][0, query] - true)[:2] / true[2:]).abs().sum()

        def size(x):
            return (model(x)[1][0, query] / true)[2:].log().abs().sum()

        def odds(x):
            return model(x)[0][0, query].softmax(0)[:3].logit()

        for options, loss_of in {
            ("box-place",): lambda x: centre(x) + size(x),
            ("box-place", "--box-parts", "size"): size,
            ("box-class",): lambda x: functional.cross_entropy(odds(x), torch.tensor(label)),
        }.items():
            with self.subTest(options):
                self.assert_like_pytorch((*words, "--scene", folder, "--loss", *options), loss_of, pixels)

    def test_each_loss_does_what_its_name_says(self):
        folder, pixels = self.photographs(2)
        for function, card in ((models.detr, DETR), (models.xyxy, {**YOLO, "code": "xyxy"})):
            model, words = self.detector(function, card, 2)
            scores, boxes = (part.detach() for part in model(pixels))
            if card is DETR:
                scores, corners = scores.softmax(2)[..., :3], corners_of(boxes) * torch.tensor([48, 32] * 2)
            else:
                scores, corners = scores.sigmoid(), clip_boxes_to_image(boxes, SIZE)
            self.annotate(folder, [suppressed(*image, 0.5, 0.6) for image in zip(corners, scores, strict=True)])

            def attacked(*options, words=(*words, "--scene", folder, "--eps", "32/255", "--step-size", "8/255")):
                result = self.succeed("attack", *words, *options, "--out", self.project)
                self.assertGreater(result["final_loss"], max(result["clean_loss"], result["noise_loss"]), options)
                self.succeed("export", self.project, "--figures", self.folder / "figures.json")
                run = self.read_json(self.folder / "figures.json")["runs"][-1]
                return result, *(np.array(run[stage]["class_cells"][:3]) for stage in ("clean", "rounded"))

            with self.subTest(function.__name__):
                for options in ((), ("--against", "clean"), ("--loss", "box-class"), ("--loss", "box-place")):
                    result, _, _ = attacked(*options)
                    self.assertLess(result["final_ap"], result["noise_ap"] / 2, options)
                _, before, after = attacked("--loss", "vanish")
                self.assertLess(after.sum(), before.sum() / 4)
                _, before, after = attacked("--vanish", "car")
                self.assertTrue(after[1] < before[1] / 4 and after[::2].sum() > before[::2].sum() / 2, (before, after))
                for loss in ("invent", "detection"):
                    _, before, after = attacked("--loss", loss, "--target", "dog")
                    self.assertGreater(after[2], before[2] + 2, loss)

    def test_a_view_outside_the_aim_and_a_filler_get_no_gradient(self):
        folder, _ = self.photographs(2)
        _, words = self.detector(models.yolov8, YOLO, 3)
        self.annotate(folder, [(torch.tensor([[4.0, 4, 20, 20]]), torch.tensor([1]))] * 2)
        for options, expected in {(): [True, True, False], ("--aim", "1:0,0,0.5,1"): [False, True, False]}.items():
            _, gradient = self.gradient(*words, "--scene", folder, *options)
            self.assertEqual([view.any() for view in gradient], expected)

    def test_an_image_without_boxes_is_scored_and_wrong_options_are_refused(self):
        folder, _ = self.photographs(1)
        words = *self.detector(models.yolov8, YOLO)[1], "--scene", folder
        self.assert_refused_unwritten((*words, "--against", "truth"), "COCO annotations")
        self.assert_refused_unwritten((*words, "--loss", "dlr"), "no loss dlr")
        self.assert_refused_unwritten((*words, "--loss", "box-place", "--box-parts", "angle"), "no angle")
        self.annotate(folder, [(torch.zeros(0, 4), torch.zeros(0))])
        result = self.succeed("attack", *words, "--out", self.project)
        self.assertGreater(result["final_detections"], result["clean_detections"] - result["final_detections_lost"])
        self.assertGreater(result["final_loss"], result["noise_loss"])
        idle = self.succeed("attack", *words, "--loss", "box-place", "--out", self.project)
        self.assertIn("nothing-to-attack", [warning["code"] for warning in idle["warnings"]])
        self.assertTrue(math.isfinite(idle["final_loss"]))
