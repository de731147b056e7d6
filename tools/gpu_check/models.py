"""Small models that lean on each CUDA kernel, and a synthetic frame for the yardstick."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from tools.benchmark.resnet import ResNet

VIEWS = 6
SMALL = (45, 80)
# Yaw and focal length in pixels of cameras placed as nuScenes's are. The one at the back is wider.
CAMERAS = ((0, 1260), (-55, 1260), (55, 1260), (180, 800), (110, 1260), (-110, 1260))


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = ResNet((1, 1), classes=7)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.net(images.flatten(0, 1))
        return logits


class Fusion(nn.Module):
    """Deformable reads of each view, then attention across the views."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 16, 3, 2), nn.ReLU())
        self.places, self.weights = nn.Conv2d(16, 8, 3, 2), nn.Conv2d(16, 4, 3, 2)
        self.norm, self.classes = nn.LayerNorm(16), nn.Linear(16, 5)

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images[0])
        places = self.places(features).mul(9).flatten(2).transpose(1, 2).reshape(VIEWS, -1, 4, 2)
        weights = self.weights(features).flatten(2).transpose(1, 2).softmax(-1)
        read = (functional.grid_sample(features, places, align_corners=False) * weights[:, None]).sum(-1)
        tokens = self.norm(read.permute(2, 0, 1))
        logits: Tensor = self.classes(functional.scaled_dot_product_attention(tokens, tokens, tokens).mean(1))
        return logits.T[None]


class Blocks(nn.Module):
    """Those of EfficientNet, ConvNeXt and ViT, on views that never mix."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 16, 4, 4), nn.Conv2d(16, 16, 5, padding=2, groups=16), nn.SiLU())
        self.excite = nn.Conv2d(16, 16, 1)
        self.mix, self.classes = nn.Sequential(nn.LayerNorm(16), nn.Linear(16, 16), nn.GELU()), nn.Linear(16, 7)

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images[0])
        gated = features * self.excite(features.mean((2, 3), keepdim=True)).sigmoid()
        tokens = self.mix(gated.flatten(2).transpose(1, 2))[:, None]
        logits: Tensor = self.classes(functional.scaled_dot_product_attention(tokens, tokens, tokens)[:, 0, 0])
        return logits


def synthetic_lidar2img(height: int, width: int) -> Tensor:
    matrices = []
    for degrees, focal in CAMERAS:
        sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
        camera = torch.tensor([[cosine, sine, 0, 0], [0, 0, -1, -0.3], [-sine, cosine, 0, -0.5], [0, 0, 0, 1]])
        lens = torch.tensor([[focal, 0, width / 2, 0], [0, focal, height / 2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
        matrices.append(lens @ camera)
    return torch.stack(matrices)


def synthetic_levels(height: int, width: int) -> Tensor:
    """Noise, as bytes of [views, height, width, 3]."""
    return torch.randint(256, (VIEWS, height, width, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def as_images(levels: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    return levels.permute(0, 3, 1, 2).contiguous().to(dtype).div(255)[None]
