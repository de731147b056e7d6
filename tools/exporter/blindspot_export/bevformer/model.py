"""The whole model."""

from __future__ import annotations

from torch import Tensor, nn

from ..surround.backbone import FeaturePyramid, ResNet
from ..surround.rig import require_one_frame
from .config import Config
from .head import Head


class BEVFormer(nn.Module):
    """For inference on one frame: it has no dropout or GridMask, remembers nothing itself, and starts in eval mode."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.img_backbone = ResNet(config.blocks, config.stem_width, config.is_fcos3d)
        self.img_neck = FeaturePyramid(config.stem_width, config.width, config.levels)
        self.pts_bbox_head = Head(config)
        self.eval()

    def forward(
        self, images: Tensor, lidar2img: Tensor, can_bus: Tensor, prev_bev: Tensor, has_history: Tensor
    ) -> dict[str, Tensor]:
        """Returns logits [1, queries, 10], boxes [1, queries, 10] in DETR3D's code, and bev [1, cells, channels].

        images: [1, 6, 3, height, width], normalised as make_card() says, and padded to multiples of 32.
        lidar2img: [1, 6, 4, 4], into the pixels of these images.
        can_bus: [1, 18], with the position and the last angle less those of the frame before, or 0 without history.
        prev_bev: the bev of the frame before. It does not count if has_history, [1, 1], is 0.
        """
        require_one_frame(images, lidar2img)
        head = self.pts_bbox_head
        history = head.history(can_bus, prev_bev, has_history)
        levels = self.img_neck(self.img_backbone(images.flatten(0, 1)))
        bev = head.encode(levels, lidar2img[0], (int(images.shape[3]), int(images.shape[4])), history)
        logits, boxes = head.decode(bev)
        return {"logits": logits[None], "boxes": boxes[None], "bev": bev[None]}
