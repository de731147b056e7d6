"""The shapes that streets are built from, and where rays meet them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cached_property

import numpy as np

from tools.demo.rig import Floats, vector, yaw_matrix


class Label(IntEnum):
    TERRAIN = 0
    ROAD = 1
    MARKING = 2
    SIDEWALK = 3
    CAR = 4
    PEDESTRIAN = 5
    BUILDING = 6
    OTHER = 7  # sky, trees and poles: seen by the cameras, absent from the map


class Material(Enum):
    MATTE = auto()
    FACADE = auto()
    CAR_BODY = auto()
    CAR_CABIN = auto()
    WHEEL = auto()
    FOLIAGE = auto()


@dataclass
class Solid(ABC):
    centre: Floats
    half: Floats
    yaw: float
    colour: Floats
    material: Material = Material.MATTE
    label: Label = Label.OTHER

    @cached_property
    def rotation(self) -> Floats:
        return yaw_matrix(self.yaw)

    @cached_property
    def corners(self) -> Floats:
        signs = np.array([[x, y, z] for z in (-1, 1) for y in (-1, 1) for x in (-1, 1)], np.float32)
        return (signs * self.half) @ self.rotation.T + self.centre

    def to_local(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.rotation

    @abstractmethod
    def distances(self, origin: Floats, rays: Floats) -> Floats:
        """How far along each of [n, 3] local rays the surface lies; infinite for a miss."""

    @abstractmethod
    def normals(self, points: Floats) -> Floats:
        """Local unit normals at [n, 3] local surface points."""


@dataclass
class Block(Solid):
    """A box whose walls lean in by `lean` metres for each metre of height, along x and y."""

    lean: tuple[float, float] = (0.0, 0.0)

    @cached_property
    def planes(self) -> tuple[Floats, Floats]:
        along, across = self.lean
        normals = np.array(
            [[1, 0, along], [-1, 0, along], [0, 1, across], [0, -1, across], [0, 0, 1], [0, 0, -1]], np.float32
        )
        offsets = np.repeat(self.half - vector(along, across, 0) * self.half[2], 2)
        lengths = np.linalg.norm(normals, axis=1)
        return normals / lengths[:, None], offsets / lengths

    def distances(self, origin: Floats, rays: Floats) -> Floats:
        normals, offsets = self.planes
        slopes = normals @ rays.T
        slopes[slopes == 0] = 1e-9
        crossings = (offsets - normals @ origin)[:, None] / slopes
        enter = np.where(slopes < 0, crossings, -np.inf).max(0)
        leave = np.where(slopes > 0, crossings, np.inf).min(0)
        return np.where((enter > 0) & (enter <= leave), enter, np.inf)

    def normals(self, points: Floats) -> Floats:
        normals, offsets = self.planes
        nearest: Floats = normals[(points @ normals.T - offsets).argmax(1)]
        return nearest


class Ellipsoid(Solid):
    def distances(self, origin: Floats, rays: Floats) -> Floats:
        origin, rays = origin / self.half, rays / self.half
        square, half_linear = np.einsum("ij,ij->i", rays, rays), rays @ origin
        discriminant = half_linear**2 - square * (origin @ origin - 1)
        enter = (-half_linear - np.sqrt(np.maximum(discriminant, 0))) / square
        return np.where((discriminant > 0) & (enter > 0), enter, np.inf)

    def normals(self, points: Floats) -> Floats:
        slopes = points / self.half**2
        unit: Floats = slopes / np.linalg.norm(slopes, axis=1, keepdims=True)
        return unit
