"""A pretrained ResNet-18 at nuScenes' full size, for the tests of the command line and of the window.

real_frame.py export MODEL
real_frame.py confirm SCENE IMAGES     fails unless PyTorch sees every view's class changed, within 8/255
"""

import sys
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image


class Classifier(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.net = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
        self.mean, self.std = (torch.tensor(self.net.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))

    def forward(self, images):
        return self.net((images - self.mean) / self.std)


def export(path):
    torch.export.save(torch.export.export(Classifier(), (torch.zeros(6, 3, 900, 1600),)), path)


@torch.no_grad()
def confirm(scene, images):
    model, sources = Classifier(), sorted(Path(scene).glob("*.jpg"))
    assert len(sources) == 6
    for source in sources:
        files = (source, Path(images) / f"{source.stem}.png")
        pair = torch.from_numpy(np.stack([np.asarray(Image.open(file)) for file in files])).permute(0, 3, 1, 2).float()
        before, after = model(pair / 255).argmax(1).tolist()
        print(f"{source.stem}: class {before} became {after}")
        assert (pair[0] - pair[1]).abs().max() <= 8
        assert before != after


if __name__ == "__main__":
    {"export": export, "confirm": confirm}[sys.argv[1]](*sys.argv[2:])
