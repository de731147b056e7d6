"""The sizes of the three published models."""

from __future__ import annotations

from dataclasses import dataclass, replace

ANCHORS = 4  # Along the pillar above each cell.
CODE_SIZE = 10


@dataclass(frozen=True)
class Config:
    name: str
    size: tuple[int, int]  # The images' height and width, before padding.
    cells: tuple[int, int]  # Along x and y.
    levels: int = 1
    encoder_layers: int = 3
    decoder_layers: int = 6
    queries: int = 900
    width: int = 256
    heads: int = 8
    blocks: tuple[int, int, int, int] = (3, 4, 23, 3)
    stem_width: int = 64
    # FCOS3D's backbone takes BGR less its mean. The other, torchvision's, takes RGB divided by its deviation too.
    is_fcos3d: bool = True
    # Whether the car's motion also shifts where the present queries are read. The release that the checkpoints and the
    # paper's figures come from does that by mistake; since July 2023 the original shifts the history alone.
    shifts_both: bool = True
    # The history turns about this column and row. The original has base's centre here, whatever the grid.
    pivot: float = 100

    def reduced(self) -> Config:
        """A model for tests: every kind of layer, few of each, and no two axes of one length."""
        return replace(
            self,
            cells=(12, 10),
            pivot=7,
            encoder_layers=2,
            decoder_layers=2,
            queries=50,
            width=32,
            heads=4,
            blocks=(1, 1, 2, 1),
            stem_width=8,
        )


CONFIGS = {
    "tiny": Config("tiny", size=(450, 800), cells=(50, 50), blocks=(3, 4, 6, 3), is_fcos3d=False),
    "small": Config("small", size=(720, 1280), cells=(150, 150)),
    "base": Config("base", size=(900, 1600), cells=(200, 200), levels=4, encoder_layers=6),
}
