"""The loss, and on request its pixel gradient, that eager PyTorch gives for TPVFormer on the real keyframe."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from blindspot_export.surround.rig import BGR_MEAN, FULL_SIZE, padded
from blindspot_export.tpvformer import CONFIGS, TPVFormer, randomise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", choices=list(CONFIGS))
    parser.add_argument("scene", type=Path)
    parser.add_argument("--size", type=int, nargs=2, default=FULL_SIZE)
    parser.add_argument("--cells", type=int, nargs=3)
    parser.add_argument("--gradient", type=Path)
    options = parser.parse_args()
    config = CONFIGS[options.config]
    x, y, z = options.cells or config.cells
    model = randomise(TPVFormer(replace(config, cells=(x, y, z)))).requires_grad_(False)

    cameras = json.loads((options.scene / "expected-lidar2img.json").read_text())["cameras"]
    views = np.stack([np.asarray(Image.open(options.scene / camera["image"])) for camera in cameras])
    pixels = (torch.from_numpy(views).permute(0, 3, 1, 2) / 255).requires_grad_(options.gradient is not None)
    height, width = options.size
    images = functional.interpolate(pixels, (height, width), mode="bilinear").flip(1) * 255
    images = images - torch.tensor(BGR_MEAN).view(3, 1, 1)
    images = functional.pad(images, (0, padded(options.size)[1] - width, 0, padded(options.size)[0] - height))
    scale = np.diag([width / FULL_SIZE[1], height / FULL_SIZE[0], 1, 1])
    lidar2img = torch.tensor(scale @ np.array([camera["lidar2img"] for camera in cameras])).float()
    points = np.fromfile(next((options.scene / "samples/LIDAR_TOP").iterdir()), "<f4").reshape(1, -1, 5)[..., :3]

    logits = model(images[None], lidar2img[None], torch.from_numpy(points))[options.config == "lidarseg"]
    loss = functional.cross_entropy(logits.double(), logits.argmax(1))
    if options.gradient:
        np.save(options.gradient, torch.autograd.grad(loss, pixels)[0].numpy())
    print(json.dumps({"loss": loss.item()}))


if __name__ == "__main__":
    main()
