"""The recipe's card and its call of a detector, on configs and a detector that are made up in mmdetection3d's way."""

import unittest
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import nn

from blindspot import BlindspotError
from blindspot.mmdetection3d import card_of
from blindspot.mmdetection3d.detector import Detector
from blindspot.mmdetection3d.pipeline import require_same, run_steps
from blindspot_export import validate_card

LOAD, PAD = {"type": "LoadMultiViewImageFromFiles"}, {"type": "PadMultiViewImage", "size_divisor": 32}
NORMALISE = {"type": "NormalizeMultiviewImage", "mean": [1, 2, 3], "std": [4, 5, 6], "to_rgb": True}
HALVE = {"type": "RandomScaleImageMultiViewImage", "scales": [0.5]}


def config(*pipeline, head=None, **model):
    model["pts_bbox_head"] = {"num_query": 9, **(head or {})}
    return {"model": model, "data": {"test": {"pipeline": [LOAD, *pipeline]}}, "class_names": ["car", "bus"]}


def resize_and_crop(results, resample=Image.Resampling.BICUBIC, top=125):
    """To 100x400, and padded to 128x416, which `img_shape` does not count."""
    images = [Image.fromarray(one.astype(np.uint8)).resize((400, 225), resample) for one in results["img"]]
    results["img"] = [np.pad(np.array(one)[125:], ((0, 28), (0, 16), (0, 0))) for one in images]
    results["lidar2img"] = [np.array([[0.25, 0, 0, 0], [0, 0.25, -top, 0], [0, 0, 1, 0], [0, 0, 0, 1]])] * 6
    return {**results, "img_shape": [(100, 400, 3)] * 6}


class Head(nn.Module):
    def forward(self, images, metas, prev_bev):
        sums = images.sum() + metas[0]["can_bus"].sum() + metas[0]["lidar2img"][5][0, 0] + metas[0]["img_shape"][5][1]
        layers = torch.arange(3.0).view(3, 1, 1, 1) * sums
        return {"all_cls_scores": layers, "all_bbox_preds": -layers, "bev_embed": torch.tensor(prev_bev is not None)}


class Temporal(nn.Module):
    def __init__(self):
        super().__init__()
        self.pts_bbox_head = Head()

    def simple_test(self, img_metas, img=None, prev_bev=None):
        self.pts_bbox_head(img, img_metas, prev_bev)
        raise AssertionError("The boxes are decoded.")


class RecipeTest(unittest.TestCase):
    def test_the_card_follows_the_pipeline(self):
        wrapped = {"type": "MultiScaleFlipAug3D", "flip": False, "transforms": [HALVE, PAD, {"type": "Collect3D"}]}
        head = {"bev_h": 5, "bev_w": 4, "transformer": {"embed_dims": 8}}
        card = validate_card(card_of(config(NORMALISE, wrapped, head=head, video_test_mode=True), "0.17.1", "tiny"))
        steps = {"channels": "rgb", "scale": 255, "batch_axis": True, "mean": [1, 2, 3], "std": [4, 5, 6]}
        self.assertEqual(card["input"], {**steps, "resize": [450, 800], "pad_to": [480, 800]})
        self.assertEqual(card["arguments"][2:4], ["can_bus", {"from": "state", "output": "bev", "shape": [20, 1, 8]}])
        self.assertEqual((card["output"]["convention"], card["output"]["classes"]), ("mmdet3d-0", ["car", "bus"]))

        settings = {"H": 900, "W": 1600, "final_dim": (512, 1408), "bot_pct_lim": (0.0, 0.0)}
        crop = {"type": "ResizeCropFlipImage", "training": False, "data_aug_conf": settings}
        card = validate_card(card_of(config(crop, {**NORMALISE, "to_rgb": False}, PAD), "1.0.0rc6", "cropping"))
        shown = [card["input"][key] for key in ("resize", "crop", "pad_to", "channels")]
        self.assertEqual(shown, [[792, 1408], [280, 0, 512, 1408], [512, 1408], "bgr"])
        self.assertEqual((card["arguments"], card["output"]["convention"]), (["images", "lidar2img"], "mmdet3d-1"))

    def test_a_step_that_no_card_does_is_refused(self):
        for steps in ([{"type": "PhotoMetricDistortionMultiViewImage"}], [PAD, NORMALISE], [PAD, HALVE]):
            with self.assertRaisesRegex(BlindspotError, steps[-1]["type"]):
                card_of(config(*steps), "1.0", "")

    def test_the_card_must_give_what_the_pipeline_does(self):
        settings = {"H": 900, "W": 1600, "final_dim": (100, 400), "bot_pct_lim": (0.0, 0.0)}
        crop = {"type": "ResizeCropFlipImage", "training": False, "data_aug_conf": settings}
        steps = card_of(config(crop, PAD), "1.0", "")["input"]
        require_same(steps, run_steps([resize_and_crop]))
        for told, change in (("images", {"resample": Image.Resampling.BILINEAR}), ("matrices", {"top": 0})):
            with self.assertRaisesRegex(BlindspotError, "gives other " + told):
                require_same(steps, run_steps([partial(resize_and_crop, **change)]))

    def test_the_heads_last_layer_comes_back_with_its_gradient(self):
        model, images = (
            Detector(Temporal(), run_steps([resize_and_crop])),
            torch.zeros(1, 6, 3, 2, 7, requires_grad=True),
        )
        for has_history, total in ((0, 14 + 1 + 400), (1, 18 + 1 + 400)):
            matrices = torch.eye(4).expand(1, 6, 4, 4)
            outputs = model(images, matrices, torch.ones(1, 18), torch.ones(1), torch.tensor([[has_history]]))
            self.assertEqual((outputs["logits"].item(), outputs["bev"].item()), (2 * total, has_history))
            self.assertTrue(outputs["boxes"].requires_grad)
        self.assertFalse(model.detector.pts_bbox_head._forward_hooks)
