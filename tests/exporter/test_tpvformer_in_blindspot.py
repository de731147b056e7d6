"""A reduced TPVFormer, through the program, on a data root whose calibration changes from frame to frame."""

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from blindspot_export.surround.rig import BGR_MEAN
from blindspot_export.tpvformer import CONFIGS, TPVFormer, randomise
from blindspot_export.tpvformer.__main__ import main
from tests.cli.own_models import OwnModelTest
from tests.cli.support import CAMERAS
from tests.exporter.support import run_command
from tests.scene import synthetic_nuscenes as synthetic


class InBlindspot(OwnModelTest):
    def test_both_configs_have_pytorchs_gradient(self):
        root, size = synthetic.write_root(self.folder / "root"), (synthetic.HEIGHT, synthetic.WIDTH)
        views = np.random.default_rng(0).integers(0, 256, (6, *size, 3), np.uint8)
        for camera, view in zip(CAMERAS, views, strict=True):
            Image.fromarray(view).save(sorted((root / "samples" / camera).iterdir())[0])
        lidar2img = torch.tensor(np.stack([synthetic.lidar2img(0, camera) for camera in CAMERAS])).float()
        points = torch.arange(160.0).view(1, 32, 5)[..., :3]
        for config, format in (("occupancy", "torchscript"), ("lidarseg", "pt2")):
            with self.subTest(config):
                model, path = randomise(TPVFormer(CONFIGS[config].reduced())), self.folder / config
                words = "--random-weights", "--reduced", "--size", *size, "--format", format, "--check", "none"
                self.assertEqual(run_command(main, config, *words, "--out", path)[0], 0)

                def logits_of(pixels, model=model, config=config):
                    images = functional.pad(pixels.flip(1) * 255 - torch.tensor(BGR_MEAN).view(3, 1, 1), (0, 0, 0, 28))
                    return model(images[None], lidar2img[None], points)[config == "lidarseg"]

                pixels = torch.from_numpy(views).permute(0, 3, 1, 2) / 255
                self.assert_gradient(path, logits_of, scene=root, pixels=pixels, tolerance=1e-3)
                attack = "--model", path, "--scene", root, "--steps", 1, "--out", self.project
                swept = self.succeed("sweep", *attack, "--frames", "1:3")["frames"]
                self.assertEqual(swept[1]["final_loss"], self.succeed("attack", *attack, "--frame", 2)["final_loss"])
