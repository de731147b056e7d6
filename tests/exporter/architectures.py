"""Unrelated architectures from torchvision, timm and transformers, small and with seeded random weights."""

from collections.abc import Callable
from dataclasses import dataclass, field

import timm
import torch
import torchvision
import transformers
from torch import nn

VIEWS = 2
CLASSES = 7
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


@dataclass(frozen=True)
class Architecture:
    make: Callable[[], nn.Module]
    size: tuple[int, int]  # The height and width that the model takes. The card does not resize.
    output: dict = field(default_factory=dict)

    @property
    def card(self):
        return {"input": IMAGENET, "output": self.output}

    def example(self, views=VIEWS):
        """As the model sees them, after the card's steps."""
        pixels = torch.rand(views, 3, *self.size, generator=torch.Generator().manual_seed(1))
        return (pixels - torch.tensor(IMAGENET["mean"]).view(3, 1, 1)) / torch.tensor(IMAGENET["std"]).view(3, 1, 1)

    def build(self):
        """In eval mode and frozen. The same weights every time."""
        torch.manual_seed(0)
        model = self.make().eval().requires_grad_(False)
        # Libraries start heads, norms and layer scales at or near zero, which would hide whole branches.
        for parameter in model.parameters():
            if parameter.abs().max() < 1e-4:
                parameter.normal_(std=0.1)
        # Without fitted statistics, the signal dies away in a deep network.
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.train().momentum = 1.0
        model(self.example(views=8))
        return model.eval()


def segformer():
    config = transformers.SegformerConfig(
        depths=[1, 1, 1, 1],
        hidden_sizes=[8, 16, 32, 32],
        num_attention_heads=[1, 2, 2, 4],
        decoder_hidden_size=16,
        num_labels=CLASSES,
        initializer_range=0.2,
    )
    return transformers.SegformerForSemanticSegmentation(config)


def detr():
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16, 32, 32], depths=[1, 1, 1], layer_type="basic", out_features=["stage3"]
    )
    config = transformers.DetrConfig(
        backbone_config=backbone,
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        encoder_attention_heads=4,
        decoder_attention_heads=4,
        num_queries=5,
        num_labels=CLASSES,
        init_std=0.2,
    )
    return transformers.DetrForObjectDetection(config)


models = torchvision.models

ARCHITECTURES = {
    "resnet": Architecture(lambda: models.resnet18(num_classes=CLASSES), (64, 96)),
    "shufflenet": Architecture(lambda: models.shufflenet_v2_x0_5(num_classes=CLASSES), (64, 96)),
    "densenet": Architecture(lambda: models.DenseNet(8, (2, 2, 2), 16, num_classes=CLASSES), (64, 96)),
    "vit": Architecture(lambda: models.VisionTransformer(48, 8, 2, 4, 32, 64, num_classes=CLASSES), (48, 48)),
    "swin": Architecture(
        lambda: models.SwinTransformer([4, 4], 16, [2, 2], [2, 4], [4, 4], num_classes=CLASSES), (56, 72)
    ),
    "lraspp": Architecture(
        lambda: models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=CLASSES),
        (64, 96),
        {"logits": "out"},
    ),
    "efficientnet": Architecture(lambda: timm.create_model("tf_efficientnet_b0", num_classes=CLASSES), (65, 97)),
    "convnext": Architecture(
        lambda: timm.create_model("convnextv2_atto", depths=(1, 1, 2, 1), num_classes=CLASSES), (64, 96)
    ),
    "mixer": Architecture(
        lambda: timm.models.MlpMixer(CLASSES, img_size=48, patch_size=8, num_blocks=2, embed_dim=32), (48, 48)
    ),
    "segformer": Architecture(segformer, (64, 96), {"logits": "logits"}),
    "detr": Architecture(detr, (64, 96), {"kind": "boxes", "logits": "logits", "boxes": "pred_boxes"}),
}
