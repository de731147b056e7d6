"""A car or a pedestrian: its solids, its true box, and how it moves."""

from dataclasses import dataclass, replace

from tools.demo.rig import Floats, vector, yaw_matrix
from tools.demo.solids import Label, Solid


@dataclass(frozen=True)
class Actor:
    solids: list[Solid]
    position: Floats  # on the ground, below the box's centre
    size: Floats  # length, width and height
    is_parked: bool = False
    speed: float = 0.0  # along its heading

    @property
    def label(self) -> Label:
        return self.solids[0].label

    @property
    def yaw(self) -> float:
        return self.solids[0].yaw

    @property
    def centre(self) -> Floats:
        return self.position + vector(0, 0, self.size[2] / 2)

    @property
    def velocity(self) -> Floats:
        return yaw_matrix(self.yaw) @ vector(self.speed, 0, 0)

    def placed(self, position: Floats, yaw: float) -> "Actor":
        turn = yaw_matrix(yaw - self.yaw)
        solids = [
            replace(part, centre=turn @ (part.centre - self.position) + position, yaw=yaw) for part in self.solids
        ]
        return replace(self, solids=solids, position=position)

    def after(self, seconds: float) -> "Actor":
        return self.placed(self.position + self.velocity * seconds, self.yaw)
