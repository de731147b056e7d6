"""A small segmenter with instance norm for full-size nuScenes frames, and eager PyTorch's view of an attack on it.

export MODEL             writes the model
compare SCENE FOLDER     prints how far FOLDER's gradient.npz and delta.npy are from eager float64 autograd, as JSON
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

CAMERAS = "CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT", "CAM_BACK", "CAM_BACK_LEFT", "CAM_BACK_RIGHT"


def make_model():
    """Smooth, and with few cells in its output, so that rounding decides no tie."""
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 8, 4, 4), nn.InstanceNorm2d(8, affine=True), nn.SiLU(), nn.Conv2d(8, 4, 25, 25)
    return nn.Sequential(*layers).eval().requires_grad_(False)


def compare(scene, folder):
    images = [Image.open(next((scene / "samples" / camera).glob("*.jpg"))) for camera in CAMERAS]
    pixels = (torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).contiguous().double() / 255).requires_grad_()
    model = make_model().double()
    logits = model(pixels)
    classes = logits.argmax(1)
    (expected,) = torch.autograd.grad(nn.functional.cross_entropy(logits, classes), pixels)
    gradient = torch.from_numpy(np.load(folder / "gradient.npz")["pixels"])
    delta = torch.from_numpy(np.load(folder / "delta.npy"))
    return {
        "gradient_error": ((gradient - expected).norm() / expected.norm()).item(),
        "wrong_signs": ((delta * expected < 0).sum() / delta.count_nonzero()).item(),
        "attacked_loss": nn.functional.cross_entropy(model(pixels.detach() + delta), classes).item(),
    }


if sys.argv[1] == "export":
    torch.export.save(torch.export.export(make_model(), (torch.rand(6, 3, 900, 1600),)), sys.argv[2])
else:
    print(json.dumps(compare(Path(sys.argv[2]), Path(sys.argv[3]))))
