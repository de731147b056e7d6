"""Casts rays from the rig into a street."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tools.demo import shading
from tools.demo.rig import CAMERAS, GRID_REACH, HEIGHT, WIDTH, Camera, Floats
from tools.demo.solids import Label, Solid
from tools.demo.street import Street

NEAR_PLANE = 0.2


@dataclass
class Frame:
    street: Street
    images: NDArray[np.uint8]  # [6, HEIGHT, WIDTH, 3], RGB
    pixel_labels: NDArray[np.uint8]  # [6, HEIGHT, WIDTH]
    map_labels: NDArray[np.uint8]  # [GRID_CELLS, GRID_CELLS]
    seen_pixels: Floats  # [actors], over all views
    whole_pixels: Floats  # [actors], if nothing hid them

    @property
    def is_scored(self) -> NDArray[np.bool_]:
        """For each actor, whether a camera sees it and its centre lies on the grid."""
        places = self.street.to_ego(np.stack([actor.position for actor in self.street.actors]))
        is_scored: NDArray[np.bool_] = (self.seen_pixels > 0) & (np.abs(places) < GRID_REACH).all(1)
        return is_scored


@cache
def _ego_rays(camera: Camera, samples: int) -> Floats:
    columns, rows = np.meshgrid(*((np.arange(n * samples) + 0.5) / samples for n in (WIDTH, HEIGHT)))
    rays = np.stack([columns, rows, np.ones_like(rows)], -1) @ np.linalg.inv(camera.intrinsics).T @ camera.rotation.T
    unit: Floats = (rays / np.linalg.norm(rays, axis=-1, keepdims=True)).astype(np.float32)
    return unit


def _screen_box(solid: Solid, street: Street, camera: Camera, samples: int) -> tuple[slice, slice] | None:
    corners = camera.project(street.to_ego(solid.corners))
    ahead, behind = corners[corners[:, 2] > NEAR_PLANE], corners[corners[:, 2] <= NEAR_PLANE]
    if len(ahead) == 0:
        return None
    if len(behind) > 0:
        spans = behind[None] - ahead[:, None]
        clipped = ahead[:, None] + spans * ((NEAR_PLANE - ahead[:, None, 2:]) / spans[..., 2:])
        ahead = np.concatenate([ahead, clipped.reshape(-1, 3)])
    pixels = (ahead[:, :2] / ahead[:, 2:]).clip(0, (WIDTH, HEIGHT)) * samples
    (left, top), (right, bottom) = np.floor(pixels.min(0)).astype(int), np.ceil(pixels.max(0)).astype(int)
    return (slice(top, bottom), slice(left, right)) if right > left and bottom > top else None


def _render_view(
    street: Street, camera: Camera, shadows: Floats, samples: int
) -> tuple[Floats, NDArray[np.uint8], Floats]:
    """The colours, the labels, and each actor's seen and whole pixels as [2, actors]."""
    origin = street.ego_rotation @ camera.position + street.ego
    rays = _ego_rays(camera, samples) @ street.ego_rotation.T
    depth = np.where(rays[..., 2] < -1e-3, origin[2] / np.maximum(-rays[..., 2], 1e-3), np.inf)
    colours, labels = np.zeros_like(rays), np.full(depth.shape, Label.OTHER, np.uint8)
    is_open = np.ones(depth.shape, bool)
    actor_of = {id(solid): index for index, actor in enumerate(street.actors) for solid in actor.solids}
    nearest_actor = np.full(depth.shape, -1, np.int16)
    silhouettes: defaultdict[int, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(depth.shape, bool))
    # Near solids first, so that few pixels are shaded twice.
    for solid in sorted(street.solids, key=lambda solid: float(np.linalg.norm(solid.centre - origin))):
        box = _screen_box(solid, street, camera, samples)
        if box is None:
            continue
        start, local_rays = solid.to_local(origin), rays[box] @ solid.rotation
        distances = solid.distances(start, local_rays.reshape(-1, 3)).reshape(local_rays.shape[:2])
        hit, actor = distances < depth[box], actor_of.get(id(solid), -1)
        if actor >= 0:
            silhouettes[actor][box] |= np.isfinite(distances)
        if hit.any():
            points = start + local_rays[hit] * distances[hit][:, None]
            colours[box][hit] = shading.haze(shading.surface(solid, points, rays[box][hit], street), distances[hit])
            depth[box][hit], labels[box][hit], is_open[box][hit] = distances[hit], solid.label, False
            nearest_actor[box][hit] = actor
    is_sky, is_ground = np.isinf(depth), is_open & np.isfinite(depth)
    x, y, _ = (origin + rays[is_ground] * depth[is_ground][:, None]).T
    colours[is_ground] = shading.haze(shading.ground(x, y, street, shadows), depth[is_ground])
    labels[is_ground] = street.ground_labels(x, y)
    colours[is_sky] = shading.sky(rays[is_sky], street)
    if samples > 1:
        colours = colours.reshape(HEIGHT, samples, WIDTH, samples, 3).mean((1, 3))
    rays_on_actors = np.zeros((2, len(street.actors)))
    for actor, silhouette in silhouettes.items():
        rays_on_actors[:, actor] = np.count_nonzero(nearest_actor == actor), np.count_nonzero(silhouette)
    return colours, labels[samples // 2 :: samples, samples // 2 :: samples], rays_on_actors / samples**2


def render(street: Street, samples: int) -> Frame:
    """What the rig sees, with samples * samples rays a pixel."""
    shadows = shading.shadow_map(street)
    colours, labels, pixels = zip(*(_render_view(street, camera, shadows, samples) for camera in CAMERAS), strict=True)
    images = (np.stack(colours).clip(0, 1) ** (1 / 2.2) * 255).round().astype(np.uint8)
    return Frame(street, images, np.stack(labels), street.birds_eye_labels(), *np.sum(pixels, 0))
