"""The six-camera rig and the bird's-eye grid. Ego axes are x forward, y left, z up, in metres."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

WIDTH, HEIGHT = 640, 360
GRID_CELLS, CELL_METRES = 128, 0.25
GRID_REACH = GRID_CELLS * CELL_METRES / 2


def vector(*values: float) -> Floats:
    return np.array(values, np.float32)


def yaw_matrix(yaw: float) -> Floats:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], np.float32)


@dataclass(frozen=True)
class Camera:
    """A pinhole camera on the roof. Its axes are x right, y down, z forward."""

    name: str
    yaw_degrees: float
    field_of_view_degrees: float

    @property
    def position(self) -> Floats:
        return yaw_matrix(math.radians(self.yaw_degrees)) @ vector(0.4, 0, 1.9)

    @property
    def rotation(self) -> Floats:
        """Camera axes to ego axes."""
        cos, sin = math.cos(math.radians(4)), math.sin(math.radians(4))
        tilted_down = np.array([[0, -sin, cos], [-1, 0, 0], [0, -cos, -sin]], np.float32)
        return yaw_matrix(math.radians(self.yaw_degrees)) @ tilted_down

    @property
    def intrinsics(self) -> Floats:
        focal = WIDTH / 2 / math.tan(math.radians(self.field_of_view_degrees) / 2)
        return np.array([[focal, 0, WIDTH / 2], [0, focal, HEIGHT / 2], [0, 0, 1]], np.float32)

    def project(self, ego_points: Floats) -> Floats:
        """[..., 3] points to (column * depth, row * depth, depth)."""
        return (ego_points - self.position) @ self.rotation @ self.intrinsics.T


CAMERAS = (
    Camera("CAM_FRONT", 0, 72),
    Camera("CAM_FRONT_RIGHT", -55, 72),
    Camera("CAM_FRONT_LEFT", 55, 72),
    Camera("CAM_BACK", 180, 90),
    Camera("CAM_BACK_LEFT", 110, 72),
    Camera("CAM_BACK_RIGHT", -110, 72),
)
# The rig is symmetric: in a mirrored street, camera i sees what camera MIRRORED[i] saw.
MIRRORED = (0, 2, 1, 3, 5, 4)


def grid_points(height: float = 0.0) -> Floats:
    """Cell centres as [rows, columns, 3]. Forward is up and left is left, as on a map."""
    ticks = (GRID_CELLS / 2 - 0.5 - np.arange(GRID_CELLS, dtype=np.float32)) * CELL_METRES
    x, y = np.meshgrid(ticks, ticks, indexing="ij")
    return np.stack([x, y, np.full_like(x, height)], -1)
