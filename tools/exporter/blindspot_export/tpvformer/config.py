"""The sizes of the two published models."""

from __future__ import annotations

from dataclasses import dataclass, replace

LEVELS = 4


@dataclass(frozen=True)
class Config:
    name: str
    cells: tuple[int, int, int]  # Along x, y and z, which the paper calls W, H and Z.
    width: int
    classes: int
    # Whether all planes attend to each other. Otherwise the top plane attends to itself, and the others to nothing.
    hybrid: bool
    layers_with_images: int = 3
    layers_without_images: int = 0
    heads: int = 8
    anchors: tuple[int, int, int] = (4, 32, 32)  # Along the pillar behind each query of the hw, zh and wz planes.
    points_per_anchor: int = 2
    hybrid_anchors: int = 16
    blocks: tuple[int, int, int, int] = (3, 4, 23, 3)
    stem_width: int = 64

    def reduced(self) -> Config:
        """A model for tests: every kind of layer, few of each, and no two axes of one length."""
        return replace(
            self,
            cells=(12, 10, 4),
            width=32,
            layers_with_images=2,
            layers_without_images=min(self.layers_without_images, 1),
            heads=4,
            anchors=(2, 4, 4),
            hybrid_anchors=3,
            blocks=(1, 1, 2, 1),
            stem_width=8,
        )


CONFIGS = {
    "occupancy": Config("occupancy", cells=(100, 100, 8), width=256, classes=18, hybrid=False),
    "lidarseg": Config("lidarseg", cells=(200, 200, 16), width=128, classes=17, hybrid=True, layers_without_images=2),
}
