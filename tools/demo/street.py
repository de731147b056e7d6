"""Lays out a random street along x, and labels it from above."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tools.demo import props
from tools.demo.actor import Actor
from tools.demo.rig import Floats, grid_points, vector, yaw_matrix
from tools.demo.solids import Label, Material, Solid

LANE, REACH, CROSS_HALF_WIDTH, PEDESTRIAN_RADIUS = 3.5, 75.0, 3.8, 0.45


class Street:
    """Everything follows from the seed."""

    def __init__(self, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.lanes = int(rng.integers(1, 3))
        self.has_parking = self.lanes == 1 and rng.random() < 0.7
        self.half_width = self.lanes * LANE + (2.3 if self.has_parking else 0.5)
        self.sidewalk = rng.uniform(2.2, 3.6)
        self.junction = rng.uniform(-26, 26) if rng.random() < 0.6 else 1e4
        self.dash_phase = rng.uniform(0, 6)
        self.ego = vector(0, -(int(rng.integers(self.lanes)) + 0.5) * LANE + rng.normal(0, 0.3), 0)
        self.ego_yaw = rng.normal(0, 0.12)
        self.sun = yaw_matrix(rng.uniform(0, 2 * np.pi)) @ vector(rng.uniform(0.45, 0.9), 0, 1)
        self.sun /= np.linalg.norm(self.sun)
        self.scenery: list[Solid] = []
        self.actors: list[Actor] = []
        self._taken = [(0.0, float(self.ego[1]))]
        for side in (-1, 1):
            self._add_buildings(side)
            self._add_furniture(side)
            self._add_cars(side)
        self._add_pedestrians()

    @property
    def ego_rotation(self) -> Floats:
        return yaw_matrix(self.ego_yaw)

    @property
    def ego2global(self) -> Floats:
        pose = np.eye(4, dtype=np.float32)
        pose[:3, :3], pose[:3, 3] = self.ego_rotation, self.ego
        return pose

    @property
    def solids(self) -> list[Solid]:
        return self.scenery + [solid for actor in self.actors for solid in actor.solids]

    def to_ego(self, points: Floats) -> Floats:
        return (points - self.ego) @ self.ego_rotation

    def ground_labels(self, x: Floats, y: Floats) -> NDArray[np.uint8]:
        across, from_junction = np.abs(y), np.abs(x - self.junction)
        beyond_kerb = self.distance_beyond_kerb(x, y)
        labels = np.where(beyond_kerb < self.sidewalk, Label.SIDEWALK, Label.TERRAIN).astype(np.uint8)
        labels[beyond_kerb < 0] = Label.ROAD
        lines = across < 0.19
        dashed = (x + self.dash_phase) % 6 < 3
        if self.lanes == 2 or self.has_parking:
            lines |= (np.abs(across - LANE) < 0.15) & (dashed | self.has_parking)
        zebra = (np.abs(from_junction - CROSS_HALF_WIDTH - 2.5) < 1.5) & ((across + 0.35) % 1.4 < 0.7)
        painted = (lines & (from_junction > CROSS_HALF_WIDTH + 5)) | zebra
        labels[painted & (beyond_kerb < -0.3)] = Label.MARKING
        return labels

    def distance_beyond_kerb(self, x: Floats, y: Floats) -> Floats:
        distance: Floats = np.minimum(np.abs(y) - self.half_width, np.abs(x - self.junction) - CROSS_HALF_WIDTH)
        return distance

    def birds_eye_labels(self) -> NDArray[np.uint8]:
        points = grid_points() @ self.ego_rotation.T + self.ego
        labels = self.ground_labels(points[..., 0], points[..., 1])
        for solid in self.solids:
            if solid.material in (Material.CAR_BODY, Material.FACADE):
                labels[(np.abs(solid.to_local(points)) < solid.half)[..., :2].all(-1)] = solid.label
        for actor in self.actors:
            if actor.label == Label.PEDESTRIAN:
                labels[np.linalg.norm(points - actor.position, axis=-1) < PEDESTRIAN_RADIUS] = Label.PEDESTRIAN
        return labels

    def _spots(self, least_gap: float, most_gap: float, junction_clearance: float) -> Iterator[float]:
        x = -REACH + self.rng.uniform(0, most_gap)
        while x < REACH:
            if abs(x - self.junction) > CROSS_HALF_WIDTH + junction_clearance:
                yield x
            x += self.rng.uniform(least_gap, most_gap)

    def _add_buildings(self, side: int) -> None:
        rng, x = self.rng, -1.6 * REACH
        verge = rng.uniform(1.5, 4) if rng.random() < 0.7 else 0.0
        corner = CROSS_HALF_WIDTH + self.sidewalk
        while x < 1.6 * REACH:
            end = x + rng.uniform(8, 16)
            if x < self.junction + corner and end > self.junction - corner:
                end = self.junction - corner
                following = self.junction + corner
            else:
                following = end + (rng.uniform(3, 9) if rng.random() < 0.3 else 0.0)
            if end - x > 4:
                y = self.half_width + self.sidewalk + verge * rng.uniform(0.7, 1.2) + 7
                self.scenery += props.building(rng, (x + end) / 2, side * y, (end - x) / 2, 7)
            x = following

    def _add_furniture(self, side: int) -> None:
        for x in self._spots(8, 24, 1):
            self.scenery += props.tree(self.rng, x, side * (self.half_width + 0.8))
        for x in self._spots(22, 26, 1):
            self.scenery += props.street_lamp(x, side * (self.half_width + 0.4), -side * np.pi / 2)

    def _add_cars(self, side: int) -> None:
        heading = 0 if side < 0 else np.pi
        for lane in range(self.lanes):
            for x in self._spots(6.5, 30, -CROSS_HALF_WIDTH):
                self._add_car(x, side * (lane + 0.5) * LANE + self.rng.normal(0, 0.2), heading)
        if self.has_parking:
            for x in self._spots(5.4, 16, 7):
                self._add_car(x, side * (self.half_width - 1.1), heading, is_parked=True)
        if abs(self.junction) < REACH:
            self._add_car(self.junction - side * 1.9, side * (self.half_width + self.rng.uniform(3, 10)), -side * 1.57)

    def _add_car(self, x: float, y: float, heading: float, is_parked: bool = False) -> None:
        if abs(x) > 6.5 or abs(y - self.ego[1]) > 2.9:
            self._taken.append((x, y))
            self.actors.append(props.car(self.rng, x, y, heading + self.rng.normal(0, 0.03), is_parked))

    def _add_pedestrians(self) -> None:
        rng = self.rng
        for _ in range(int(rng.integers(8, 16))):
            x = rng.uniform(-22, 22)
            y = int(rng.choice([-1, 1])) * (self.half_width + rng.uniform(0.5, self.sidewalk - 0.5))
            if rng.random() < 0.2:
                y = rng.uniform(-self.half_width, self.half_width)
            if all(abs(x - car_x) > 3.2 or abs(y - car_y) > 1.7 for car_x, car_y in self._taken):
                self.actors.append(props.pedestrian(rng, x, y))
