"""Models and files that must get a warning or a clear refusal, and a few that other tests need."""

import torch
from torch import nn

from tests.models.handwritten import RIG, Between, Residual, SeveralOutputs
from tools.exporter.blindspot_export.ops import bev_pool_v2


@torch.library.custom_op("example::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


double.register_fake(torch.empty_like)


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def deep(activation, depth):
    layers = [layer for _ in range(depth) for layer in (nn.Conv2d(16, 16, 3, padding=1), activation())]
    return nn.Sequential(nn.Conv2d(3, 16, 3), *layers, nn.AdaptiveAvgPool2d(4), nn.Conv2d(16, 4, 1)).eval()


class WideSplat(nn.Module):
    """Its products, 6 x 920 pixels x 40 depths x 64 channels, would take 54 MiB."""

    def __init__(self):
        super().__init__()
        self.predict = nn.Conv2d(3, 40 + 64, 8, 8, (2, 0))

    def forward(self, images):
        predicted, points = self.predict(images)[None], torch.arange(6 * 40 * 920)
        depth, feat = predicted[:, :, :40].softmax(2), predicted[:, :, 40:].permute(0, 1, 3, 4, 2)
        ranks = points, points // (40 * 920) * 920 + points % 920, points * 7 % 4096
        return bev_pool_v2(depth, feat, *ranks, (1, 1, 64, 64, 64), None, None)[:, :, 0]


def write_all(folder, export):
    torch.manual_seed(0)
    for name, model in {
        "classifier": Residual().eval(),
        "several-outputs": SeveralOutputs().eval(),
        "dropout": Between(lambda x, layer: layer(x).sin() * x, nn.Dropout()),
        "probabilities": nn.Sequential(Residual(), nn.Softmax(1)).eval(),
        "blind-to-back": Between(lambda x: torch.cat([x[:3], x[3:4].detach(), x[4:]])),
        "non-finite": nn.Sequential(Lambda(lambda x: x + (x - x.detach()).sqrt() * (x > 0.5)), Residual()).eval(),
        "custom-operator": nn.Sequential(Residual(), Lambda(double)).eval(),
        "returns-classes": nn.Sequential(Residual(), Lambda(lambda x: x.argmax(1))).eval(),
    }.items():
        export(model, RIG, folder / f"{name}.pt2")
    export(Residual().eval(), (1, 6, 3, 32, 40), folder / "padded.pt2")
    export(deep(nn.ReLU, 12), (6, 3, 180, 320), folder / "deep-relu.pt2")
    export(deep(nn.SiLU, 12), (6, 3, 180, 320), folder / "deep-silu.pt2")
    export(WideSplat(), (6, 3, 180, 320), folder / "wide-splat.pt2")
    heavy = [nn.Conv2d(3, 1024, 9, 9), *(nn.Conv2d(1024, 1024, 1) for _ in range(24))]
    export(nn.Sequential(*heavy), RIG[1:], folder / "heavy-weights.pt2")

    images = torch.rand(RIG)
    torch.export.save(torch.export.export(Lambda(torch.add), (images, images + 1)), folder / "two-inputs.pt2")
    torch.save(Residual().state_dict(), folder / "checkpoint.pth")
