"""Small models with the blocks of EfficientNet, ConvNeXt, Swin and ViT, at sizes that leave part tiles."""

import torch
from torch import nn
from torch.nn import functional


class PerView(nn.Sequential):
    def forward(self, images):
        return super().forward(images[0])


class ChannelNorm(nn.LayerNorm):
    def __init__(self, channels):
        super().__init__(channels)
        nn.init.normal_(self.weight)
        nn.init.normal_(self.bias)

    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class SqueezeExcite(nn.Sequential):
    def __init__(self, channels):
        super().__init__(nn.Conv2d(channels, 5, 1), nn.SiLU(), nn.Conv2d(5, channels, 1), nn.Sigmoid())

    def forward(self, x):
        return x * super().forward(x.mean((2, 3), keepdim=True))


class InvertedBottleneck(nn.Module):
    def __init__(self, width, taps, approximate):
        super().__init__()
        self.spatial = nn.Conv2d(width, width, taps, padding=taps // 2, groups=width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(approximate), nn.Linear(4 * width, width)
        )
        self.scale = nn.Parameter(torch.randn(width, 1, 1))

    def forward(self, x):
        return x + self.scale * self.mix(self.spatial(x).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def depthwise_gates():
    def block(taps, stride, dilation=1):
        depthwise = nn.Conv2d(56, 56, taps, stride, taps // 2, dilation, groups=56, bias=False)
        return depthwise, nn.BatchNorm2d(56), nn.SiLU(inplace=True), SqueezeExcite(56), nn.Conv2d(56, 56, 1)

    return PerView(nn.Conv2d(3, 56, 1), *block(3, 1), *block(5, 2), *block(3, (1, 2), 2), nn.AdaptiveAvgPool2d(1))


def wide_depthwise():
    """More channels, rows and columns than one patch has, and padding from none to more than the filter reaches."""
    layers = (nn.Conv2d(104, 104, taps, padding=padding, groups=104) for taps, padding in ((5, (0, 6)), (7, (4, 1))))
    return PerView(nn.Conv2d(3, 104, 1), *layers, nn.Conv2d(104, 2, 1))


def inverted_bottlenecks():
    blocks = InvertedBottleneck(40, 7, "none"), InvertedBottleneck(40, 3, "tanh")
    return PerView(nn.Conv2d(3, 40, 2, 2), ChannelNorm(40), *blocks, nn.Conv2d(40, 4, 2, 2))


class WindowAttention(nn.Module):
    """On [views, 32, 12, 18], in windows of 3x3, with a bias for each pair of places and a mask for each window."""

    def __init__(self, shift):
        super().__init__()
        self.shift, self.project = shift, nn.Linear(32, 96)
        self.bias = nn.Parameter(torch.randn(1, 2, 9, 9))
        self.register_buffer("mask", torch.where(torch.rand(24, 1, 9, 9) < 0.3, -100.0, 0.0))

    def forward(self, x):
        windows = x.roll((self.shift,) * 2, (2, 3)).reshape(-1, 32, 4, 3, 6, 3).permute(0, 2, 4, 3, 5, 1)
        query, key, value = self.project(windows.reshape(-1, 9, 32)).unflatten(2, (3, 2, 16)).permute(2, 0, 3, 1, 4)
        scores = (query * 0.25) @ key.transpose(-2, -1) + self.bias
        if self.shift:
            scores = (scores.view(-1, 24, 2, 9, 9) + self.mask[None]).view(-1, 2, 9, 9)
        attended = (scores.softmax(-1) @ value).transpose(1, 2).reshape(windows.shape)
        return x + attended.permute(0, 5, 1, 3, 2, 4).reshape(x.shape)


class MovedRows(nn.Module):
    """Linear layers among the moves of Swin's windows, and among others that only look like them."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Conv2d(3, 8, 1, (2, 3))
        self.layers = nn.ModuleList(nn.Linear(8, 8, bias=place != 2) for place in range(6))
        self.scales = nn.ParameterList([torch.randn(8), torch.randn(8, 1)])

    def forward(self, images):
        x = self.embed(images[0])[:, :, :8, :10].permute(0, 2, 3, 1)
        windows = functional.pad(x.roll((-1, -1), (1, 2)), (0, 0, 0, 2, 0, 1)).reshape(-1, 3, 3, 4, 3, 8)
        mixed = self.layers[0](windows.transpose(2, 3).reshape(-1, 9, 8)).softmax(1)
        merged = self.layers[1](mixed).reshape(-1, 3, 4, 3, 3, 8).transpose(2, 3).reshape(-1, 9, 12, 8)
        x = x + merged[:, :8, :10].roll((1, 1), (1, 2))
        x = x.tanh() + self.layers[2](functional.pad(x, (0, 0, 1, -1)).roll(3, 1))
        x = functional.pad(self.layers[3](x.tanh().roll(1, 3)), (0, 0, -1, 1)).roll(1, 1).tanh()
        x = self.layers[4](functional.pad(x.roll(1, 1), (0, 0, 0, 1), value=0.5)) * self.scales[0]
        return self.layers[5](x[:, :, :8].tanh()) * self.scales[1]


class ClassToken(nn.Module):
    """Two layers of attention over more tokens than one tile holds. Only the first token is read."""

    def __init__(self):
        super().__init__()
        self.embed, self.token = nn.Conv2d(3, 48, (1, 2), (1, 2)), nn.Parameter(torch.randn(1, 1, 48))
        self.projections = nn.ModuleList(nn.Linear(48, 144) for _ in range(2))
        self.mix = nn.Sequential(nn.LayerNorm(48, elementwise_affine=False), nn.Linear(48, 48), nn.GELU())

    def forward(self, images):
        patches = self.embed(4 * images[0]).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(len(patches), -1, -1), patches], 1)
        for project in self.projections:
            query, key, value = project(x).unflatten(2, (3, 2, 24)).permute(2, 0, 3, 1, 4)
            x = x + functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            x = x + self.mix(x)
        return x[:, 0]


MODELS = {
    "depthwise-gates": depthwise_gates,
    "wide-depthwise": wide_depthwise,
    "inverted-bottlenecks": inverted_bottlenecks,
    "window-attention": lambda: PerView(nn.Conv2d(3, 32, 4, 2), WindowAttention(0), WindowAttention(1)),
    "moved-rows": MovedRows,
    "class-token": ClassToken,
}
