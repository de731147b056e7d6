"""The whole model."""

from __future__ import annotations

from torch import Tensor, nn

from ..surround.backbone import FeaturePyramid, ResNet
from ..surround.rig import require_one_frame
from .aggregator import Aggregator
from .config import LEVELS, Config
from .encoder import Head
from .geometry import voxel_indices


class TPVFormer(nn.Module):
    """For inference on one frame: it has no dropout or GridMask, and starts in eval mode."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.img_backbone = ResNet(config.blocks, config.stem_width)
        self.img_neck = FeaturePyramid(config.stem_width, config.width, LEVELS)
        self.tpv_head = Head(config)
        self.tpv_aggregator = Aggregator(config)
        self.eval()

    def forward(
        self, images: Tensor, lidar2img: Tensor, points: Tensor | None = None
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Logits for the voxels, [1, classes, x, y, z], and with `points` also for those, [1, classes, n, 1, 1].

        images: [1, 6, 3, height, width], BGR from 0 to 255 less the mean, padded to multiples of 32.
        lidar2img: [1, 6, 4, 4], into the pixels of these images.
        points: [1, n, 3], in metres in the lidar's frame.
        """
        require_one_frame(images, lidar2img)
        levels = self.img_neck(self.img_backbone(images.flatten(0, 1)))
        planes = self.tpv_head(levels, lidar2img[0], int(images.shape[3]), int(images.shape[4]))
        indices = None if points is None else voxel_indices(self.config, points)
        logits: Tensor | tuple[Tensor, Tensor] = self.tpv_aggregator(planes, indices)
        return logits
