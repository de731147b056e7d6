"""Cars, pedestrians, trees, lamps and buildings, each made of solids."""

import numpy as np
from numpy.random import Generator

from tools.demo.actor import Actor
from tools.demo.rig import Floats, vector, yaw_matrix
from tools.demo.solids import Block, Ellipsoid, Label, Material, Solid

PAINTS = (0xB3202A, 0x1F4E9C, 0xEDEDED, 0x202226, 0x9AA0A8, 0xE3B023, 0x23664A, 0xD9631E, 0x4FA3C7, 0x5C626B)
WALLS = (0xB5654A, 0xE0CDA9, 0xC9C4BB, 0x8E9BA8, 0xD9A566, 0x964B3C, 0xEEE6D8, 0xA9B8A0, 0xC98F7E)
CLOTHES = (0xD6334B, 0x2B6CD4, 0xF2C230, 0xF0F0F0, 0x2E9E6B, 0x8A3FC2, 0xF07A22, 0x30343C)
TROUSERS = (0x22304F, 0x1C1C20, 0x5B4A36, 0x3D5A85)
SKINS = (0xF0C5A0, 0xC68A5E, 0x7A4E32)
PEDESTRIAN_SIZE = vector(0.7, 0.7, 1.78)


def pick_colour(rng: Generator, palette: tuple[int, ...]) -> Floats:
    """One of the palette's colours, varied a little, in linear light."""
    packed = palette[rng.integers(len(palette))]
    srgb = vector(packed >> 16, packed >> 8 & 255, packed & 255) / 255 * rng.uniform(0.94, 1.06, 3)
    linear: Floats = (srgb.clip(0, 1) ** 2.2).astype(np.float32)
    return linear


def placed(parts: list[Solid], x: float, y: float, yaw: float, label: Label) -> list[Solid]:
    for part in parts:
        part.centre = yaw_matrix(yaw) @ part.centre + vector(x, y, 0)
        part.yaw, part.label = yaw, label
    return parts


def car(rng: Generator, x: float, y: float, yaw: float, is_parked: bool) -> Actor:
    length, width, paint = rng.uniform(2.05, 2.35), rng.uniform(0.88, 0.96), pick_colour(rng, PAINTS)
    is_estate = rng.random() < 0.35
    cabin_centre = vector(-0.5 if is_estate else -0.2, 0, 1.2)
    cabin_half = vector(length * (0.76 if is_estate else 0.62), width - 0.05, 0.26)
    parts: list[Solid] = [
        Block(vector(0, 0, 0.59), vector(length, width, 0.35), 0, paint, Material.CAR_BODY, lean=(0.16, 0.06)),
        Block(cabin_centre, cabin_half, 0, paint, Material.CAR_CABIN, lean=(0.8 if is_estate else 1.1, 0.3)),
    ]
    for along in (-0.62 * length, 0.62 * length):
        for across in (0.04 - width, width - 0.04):
            parts.append(Ellipsoid(vector(along, across, 0.34), vector(0.35, 0.11, 0.35), 0, paint, Material.WHEEL))
    size = vector(2 * length, 2 * width, cabin_centre[2] + cabin_half[2])
    return Actor(placed(parts, x, y, yaw, Label.CAR), vector(x, y, 0), size, is_parked)


def pedestrian(rng: Generator, x: float, y: float) -> Actor:
    shirt, trousers, skin = pick_colour(rng, CLOTHES), pick_colour(rng, TROUSERS), pick_colour(rng, SKINS)
    stride = rng.uniform(0, 0.14)
    parts: list[Solid] = [
        Ellipsoid(vector(0, 0, 1.17), vector(0.16, 0.23, 0.38), 0, shirt),
        Ellipsoid(vector(0.01, 0, 1.63), vector(0.11, 0.1, 0.13), 0, skin),
        Ellipsoid(vector(-0.02, 0, 1.68), vector(0.115, 0.11, 0.1), 0, trousers * np.float32(0.4)),
    ]
    for side in (-1, 1):
        parts.append(Ellipsoid(vector(side * stride, side * 0.1, 0.48), vector(0.1, 0.1, 0.52), 0, trousers))
        parts.append(Ellipsoid(vector(-side * stride, side * 0.26, 1.12), vector(0.07, 0.06, 0.33), 0, shirt))
    return Actor(placed(parts, x, y, rng.uniform(0, 2 * np.pi), Label.PEDESTRIAN), vector(x, y, 0), PEDESTRIAN_SIZE)


def tree(rng: Generator, x: float, y: float) -> list[Solid]:
    height, leaves = rng.uniform(3.6, 5), pick_colour(rng, (0x4C8233, 0x6A9637, 0x3B7040))
    parts: list[Solid] = [Block(vector(0, 0, height / 2), vector(0.13, 0.13, height / 2), 0, vector(0.1, 0.06, 0.03))]
    for _ in range(6):
        centre = vector(rng.normal(0, 0.6), rng.normal(0, 0.6), height + rng.normal(0, 0.5))
        parts.append(Ellipsoid(centre, vector(*rng.uniform(0.7, 1.2, 3)), 0, leaves, Material.FOLIAGE))
    return placed(parts, x, y, rng.uniform(0, np.pi), Label.OTHER)


def street_lamp(x: float, y: float, yaw: float) -> list[Solid]:
    steel = vector(0.09, 0.1, 0.11)
    parts: list[Solid] = [
        Block(vector(0, 0, 3), vector(0.06, 0.06, 3), 0, steel),
        Block(vector(0.7, 0, 6), vector(0.8, 0.08, 0.05), 0, steel),
    ]
    return placed(parts, x, y, yaw, Label.OTHER)


def building(rng: Generator, x: float, y: float, half_length: float, half_depth: float) -> list[Solid]:
    height, wall = 3.2 * int(rng.integers(1, 5)) + 0.6, pick_colour(rng, WALLS)
    parts: list[Solid] = [
        Block(vector(0, 0, height / 2), vector(half_length, half_depth, height / 2), 0, wall, Material.FACADE),
        Block(vector(0, 0, height), vector(half_length + 0.2, half_depth + 0.2, 0.15), 0, wall * np.float32(0.5)),
    ]
    return placed(parts, x, y, 0, Label.BUILDING)
