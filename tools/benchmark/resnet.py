"""ResNet with bottlenecks, for where there is no torchvision. A seed gives it the weights that torchvision's gets."""

from collections.abc import Sequence

from torch import Tensor, nn

RESNET_101 = (3, 4, 23, 3)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = 4 * width
        shortcut = None
        if inputs != outputs:
            shortcut = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv3, self.bn3 = nn.Conv2d(width, outputs, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = shortcut

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())).relu_()
        wide: Tensor = self.bn3(self.conv3(narrow))
        return wide.add_(x if self.downsample is None else self.downsample(x)).relu_()


class ResNet(nn.Module):
    def __init__(self, depths: Sequence[int], classes: int = 1000) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        )
        self.stages = nn.ModuleList()
        channels = 64
        for index, depth in enumerate(depths):
            width = 64 << index
            first = Bottleneck(channels, width, 2 if index else 1)
            channels = 4 * width
            self.stages.append(nn.Sequential(first, *(Bottleneck(channels, width, 1) for _ in range(depth - 1))))
        self.classify = nn.Linear(channels, classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, images: Tensor) -> Tensor:
        features = self.stem(images)
        for stage in self.stages:
            features = stage(features)
        logits: Tensor = self.classify(features.mean((2, 3)))
        return logits
