"""A reduced BEVFormer, through the program, on a synthetic drive whose earlier frames make its history."""

import os
from dataclasses import replace

import numpy as np
import torch
from PIL import Image

from blindspot_export.bevformer import CONFIGS, BEVFormer, randomise
from blindspot_export.bevformer.__main__ import main
from tests.cli.own_models import OwnModelTest
from tests.cli.support import CAMERAS
from tests.exporter.support import run_command
from tests.scene import synthetic_drives as drives
from tests.scene.synthetic_nuscenes import HEIGHT, WIDTH, ego, lidar2img
from tools.benchmark.eager_bevformer import box_class_loss, can_bus, model_input

SCENE = "scene-0103"


def pixels_of(root, keyframe):
    files = (root / "samples" / camera / f"{drives.sample_token(SCENE, keyframe)}.png" for camera in CAMERAS)
    return torch.from_numpy(np.stack([np.asarray(Image.open(file)) for file in files])).permute(0, 3, 1, 2) / 255


def outputs_of(model, root, keyframe, pixels):
    """After the scene's earlier frames, each of which hands its map on to the next."""
    if keyframe == 0:
        previous = torch.zeros_like(model.pts_bbox_head.bev_embedding.weight)
    else:
        previous = outputs_of(model, root, keyframe - 1, pixels_of(root, keyframe - 1))["bev"]
    matrices = torch.tensor(np.stack([lidar2img(keyframe, camera) for camera in CAMERAS])).float()
    poses = (ego(each, "LIDAR_TOP")[0] for each in (keyframe, max(keyframe - 1, 0)))
    signals, has_history = can_bus(*poses, drives.can_bus(keyframe)), torch.tensor([[float(keyframe > 0)]])
    return model(model_input(model.config, pixels)[None], matrices[None], signals, previous, has_history)


class InBlindspot(OwnModelTest):
    def test_the_gradient_is_pytorchs_with_and_without_history(self):
        root = drives.write_drives(self.folder / "root", {SCENE: 3})
        profile = self.folder / "profile"
        for name, format, keyframes in (("base", "torchscript", (0, 2)), ("tiny", "pt2", (1,))):
            config, path = replace(CONFIGS[name].reduced(), size=(HEIGHT, WIDTH)), self.folder / name
            model = randomise(BEVFormer(config)).requires_grad_(False)
            words = "--random-weights", "--reduced", "--size", *config.size, "--format", format, "--check", "none"
            self.assertEqual(run_command(main, name, *words, "--out", path)[0], 0)
            for keyframe in keyframes:
                with self.subTest(name, keyframe=keyframe):
                    pixels = pixels_of(root, keyframe).requires_grad_()
                    loss = box_class_loss(outputs_of(model, root, keyframe, pixels)["logits"])
                    (expected,) = torch.autograd.grad(loss, pixels)
                    inputs = "--model", path, "--scene", root, "--frame", keyframe
                    words = *inputs, "--loss", "box-class", "--against", "clean"
                    result, gradient = self.gradient(*words, env=os.environ | {"BLINDSPOT_PROFILE": str(profile)})
                    self.assertEqual(result["warnings"], [])
                    self.assertAlmostEqual(result["clean_loss"], loss.item(), delta=1e-5 * loss.item())
                    self.assertLess(np.linalg.norm(gradient - expected.numpy()), 1e-3 * expected.norm().item())
                    # Every read that the pixels affect is fused.
                    self.assertIn("backward sample_sum", profile.read_text())
                    self.assertNotIn("backward grid_sampler", profile.read_text())
