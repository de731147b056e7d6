"""Exports DETR, with its trained weights from the Hugging Face hub, for six street views."""

from __future__ import annotations

import argparse
import sys
from typing import Any, Sequence

import torch
from torch import Tensor, nn

from . import ExportError, Report, export
from .commands import make_parser, positive, run


class Detector(nn.Module):
    def __init__(self, detr: nn.Module) -> None:
        super().__init__()
        self.detr = detr

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        found = self.detr(pixel_values=images)
        return found.logits, found.pred_boxes


def use_plain_batch_norms(model: nn.Module) -> None:
    """DETR's frozen ones export as a product and a sum. Blindspot folds PyTorch's own into the convolutions."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child).__name__ == "DetrFrozenBatchNorm2d":
                statistics = child.state_dict()
                plain = nn.BatchNorm2d(len(statistics["weight"])).eval()
                plain.load_state_dict({**statistics, "num_batches_tracked": torch.tensor(0)})
                setattr(parent, name, plain)


def download(name: str) -> Any:
    try:
        from transformers import DetrForObjectDetection

        return DetrForObjectDetection.from_pretrained(name, use_safetensors=True)
    except ImportError as error:
        raise ExportError("DETR needs two more packages: pip install transformers timm") from error
    except (OSError, ValueError) as error:
        raise ExportError(f"cannot load {name!r}: {str(error).strip().splitlines()[0]}") from error


def export_detr(options: argparse.Namespace) -> Report:
    detr = download(options.model)
    use_plain_batch_norms(detr)
    labels = detr.config.id2label
    card = {
        "name": options.model,
        "input": {"resize": options.size, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
        "output": {"kind": "boxes", "classes": [*(labels[index] for index in range(len(labels))), "no object"]},
    }
    images = torch.zeros(options.views, 3, *options.size)
    return export(Detector(detr), images, options.out, card, format=options.format, check=options.check)


def main(words: Sequence[str] | None = None) -> int:
    parser = make_parser("detr", __doc__, check="gradient")
    parser.add_argument("--model", default="facebook/detr-resnet-50", help="a name on the hub, or a folder")
    parser.add_argument(
        "--size", type=positive, nargs=2, default=[450, 800], metavar=("H", "W"), help="resize the images to this"
    )
    parser.add_argument("--views", type=positive, default=6, help="how many cameras")
    options = parser.parse_args(words)
    return run(lambda: export_detr(options))


if __name__ == "__main__":
    sys.exit(main())
