"""A classifier whose robust accuracy is known, and ways to hide its gradient that leave that as it is.

An image is grey plus its class's template of signs, some levels deep. The templates are orthogonal, and the logits are
the products with them. So an image stands exactly if it is deeper than eps, and falls only if nearly all of its 768
values move the right way once it is nearly as deep.
"""

import numpy as np
import torch
from PIL import Image
from torch import nn

from tests.cli.own_models import OwnModelTest

CLASSES, SIDE, BATCH, EPS = 4, 16, 4, "16/255"
SIGNS = torch.tensor([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]])
MIXER = np.random.default_rng(0)
TEMPLATES = SIGNS.repeat(1, 3 * SIDE * SIDE // 4)[:, MIXER.permutation(3 * SIDE * SIDE)].float()
TEMPLATES *= torch.from_numpy(MIXER.choice([-1, 1], 3 * SIDE * SIDE))


class Templates(nn.Module):
    def __init__(self, before=lambda x: x, after=lambda z: z):
        super().__init__()
        self.before, self.after = before, after
        self.register_buffer("templates", TEMPLATES)

    def forward(self, images):
        return self.after((self.before(images) - 128 / 255).flatten(1) @ self.templates.T / 20)


class TemplateTest(OwnModelTest):
    def labelled(self, depths):
        """An image of each class at each depth."""
        root = self.folder / f"depths {depths}"
        for label, template in enumerate(TEMPLATES.view(CLASSES, 3, SIDE, SIDE).permute(0, 2, 3, 1).numpy()):
            (root / str(label)).mkdir(parents=True, exist_ok=True)
            for depth in depths:
                Image.fromarray((128 + depth * template).astype(np.uint8)).save(root / str(label) / f"{depth:02}.png")
        return root

    def classifier(self, name="model", **ways):
        card = {"cameras": [f"slot{index}" for index in range(BATCH)], "name": name}
        path = self.saved(f"{name}.pt", card)
        torch.jit.trace(Templates(**ways), torch.rand(BATCH, 3, SIDE, SIDE), check_trace=False).save(path)
        return path

    def evaluate(self, model, depths, *words):
        inputs = "--model", model, "--scene", self.labelled(depths)
        return self.succeed("evaluate", *inputs, "--eps", EPS, *words, "--out", self.project)
