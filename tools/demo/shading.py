"""Procedural textures and daylight. Colours are linear light, as [n, 3]."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tools.demo.rig import Floats, vector
from tools.demo.solids import Ellipsoid, Label, Material, Solid
from tools.demo.street import Street

HORIZON, ZENITH = vector(0.72, 0.8, 0.9), vector(0.1, 0.28, 0.75)
SUNLIGHT, SKYLIGHT, GLASS = vector(0.95, 0.85, 0.68), vector(0.4, 0.45, 0.56), vector(0.02, 0.035, 0.055)
NOISE_CELLS, SHADOW_CELLS, SHADOW_CELLS_PER_METRE = 512, 1024, 10


def _tiling_noise() -> Floats:
    """Fractal noise with zero mean and unit deviation."""
    frequencies = np.fft.fftfreq(NOISE_CELLS)
    radius = np.hypot(*np.meshgrid(frequencies, frequencies)) + 0.008
    white = np.random.default_rng(0).normal(size=radius.shape)
    field = np.fft.ifft2(np.fft.fft2(white) / radius**1.7).real
    noise: Floats = ((field - field.mean()) / field.std()).astype(np.float32)
    return noise


NOISE = _tiling_noise()


def noise(u: Floats, v: Floats, cells_per_unit: float) -> Floats:
    rows, columns = (np.floor(t * cells_per_unit).astype(np.int32) & (NOISE_CELLS - 1) for t in (u, v))
    values: Floats = NOISE[rows, columns]
    return values


def mix(start: Floats, end: Floats, share: Floats) -> Floats:
    return start + (end - start) * share[:, None]


def haze(colours: Floats, distances: Floats) -> Floats:
    return mix(colours, HORIZON, 1 - np.exp(-((distances / 260) ** 1.5)))


def sky(rays: Floats, street: Street) -> Floats:
    up = np.maximum(rays[:, 2], 0)
    clear = mix(HORIZON, ZENITH, np.minimum(up * 2.4, 1) ** 0.7)
    cover = noise(rays[:, 0] / (up + 0.18) + street.dash_phase * 3, rays[:, 1] / (up + 0.18), 70)
    return mix(clear, vector(0.95, 0.95, 0.96), ((cover - 0.3) * 0.7).clip(0, 1) * np.minimum(up * 9, 1))


def shadow_map(street: Street) -> Floats:
    """From above: the share of sunlight, and of skylight, that reaches the ground."""
    sun, ambient = (Image.new("L", (SHADOW_CELLS, SHADOW_CELLS), 255) for _ in range(2))
    faces = ((0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5))
    for solid in street.solids:
        cast = solid.corners - solid.corners[:, 2:] * street.sun / street.sun[2]
        cells = cast[:, :2] * SHADOW_CELLS_PER_METRE + SHADOW_CELLS / 2
        if isinstance(solid, Ellipsoid):
            centre, reach = cells.mean(0), 0.36 * np.ptp(cells, axis=0)
            ImageDraw.Draw(sun).ellipse([*(centre - reach), *(centre + reach)], fill=0)
            continue
        for face in faces:
            ImageDraw.Draw(sun).polygon(cells[list(face)].flatten().tolist(), fill=0)
        if solid.material in (Material.CAR_BODY, Material.FACADE):
            footprint = solid.corners[list(faces[0]), :2] * SHADOW_CELLS_PER_METRE + SHADOW_CELLS / 2
            ImageDraw.Draw(ambient).polygon(footprint.flatten().tolist(), fill=40)
    layers = (sun.filter(ImageFilter.GaussianBlur(1)), ambient.filter(ImageFilter.GaussianBlur(2.5)))
    return np.stack([np.asarray(layer, np.float32).T / np.float32(255) for layer in layers], -1)


def _light_on_ground(x: Floats, y: Floats, shadows: Floats) -> Floats:
    u, v = ((t * SHADOW_CELLS_PER_METRE + SHADOW_CELLS / 2).clip(0, SHADOW_CELLS - 2) for t in (x, y))
    row, column = u.astype(np.int32), v.astype(np.int32)
    near = mix(shadows[row, column], shadows[row, column + 1], v % 1)
    far = mix(shadows[row + 1, column], shadows[row + 1, column + 1], v % 1)
    return mix(near, far, u % 1)


def ground(x: Floats, y: Floats, street: Street, shadows: Floats) -> Floats:
    labels = street.ground_labels(x, y)
    albedos = np.array([[0.1, 0.19, 0.04], [0.095, 0.095, 0.1], [0.72, 0.72, 0.68], [0.4, 0.37, 0.33]], np.float32)
    roughness = vector(0.17, 0.06, 0.06, 0.04)[labels]
    tone = 1 + roughness * (noise(x, y, 9) + noise(y, x, 260))
    beyond_kerb = street.distance_beyond_kerb(x, y)
    is_paved = labels == Label.SIDEWALK
    tone[is_paved & ((x % 0.9 < 0.04) | (y % 0.9 < 0.04))] *= 0.72
    tone[is_paved & (beyond_kerb < 0.3)] = 1.3
    tone[is_paved & (beyond_kerb < 0.12)] = 0.55
    light = _light_on_ground(x, y, shadows)
    colours: Floats = albedos[labels] * tone[:, None]
    lit: Floats = colours * (light[:, :1] * street.sun[2] * SUNLIGHT + light[:, 1:] * SKYLIGHT)
    return lit


def _facade(solid: Solid, points: Floats, normals: Floats, albedo: Floats, gloss: Floats) -> None:
    faces_x = np.abs(normals[:, 0]) > 0.5
    half = np.where(faces_x, solid.half[1], solid.half[0])
    along, height = np.where(faces_x, points[:, 1], points[:, 0]) + half, points[:, 2] + solid.half[2]
    bay = along * np.round(half / 1.3) / (2 * half)
    sideways, upward = np.abs(bay % 1 - 0.5), np.abs(height % 3.2 - 1.75)
    albedo *= (1 + 0.04 * noise(along, height, 14) + 0.04 * noise(height * 3, along, 90))[:, None]
    albedo[(height < 0.5) | (height % 3.2 < 0.1)] *= 0.62
    half_window = np.where(height < 3.2, 0.36, 0.22)
    albedo[(sideways < half_window + 0.035) & (upward < 0.9)] = vector(0.7, 0.69, 0.66)
    is_pane = (sideways < half_window) & (sideways > 0.012) & (upward < 0.81)
    albedo[is_pane] = GLASS
    gloss[is_pane] = (0.11 + 0.05 * noise(np.floor(bay), height // 3.2, 97))[is_pane].clip(0.03)


def _car_body(solid: Solid, points: Floats, normals: Floats, albedo: Floats, gloss: Floats) -> None:
    x, across, z = points[:, 0], np.abs(points[:, 1]) / solid.half[1], points[:, 2]
    is_end, is_side = np.abs(normals[:, 0]) > 0.7, np.abs(normals[:, 1]) > 0.7
    gloss[:] = 0.03
    albedo *= (0.85 + 0.5 * z)[:, None]
    albedo[is_side & (np.abs((x + 0.7) % 0.9) < 0.02) & (np.abs(x) < 1.2)] *= 0.35
    is_arch = is_side & (np.hypot(np.abs(x) - 0.62 * solid.half[0], z + 0.25) < 0.42)
    is_trim = is_arch | (z < -0.24) | (is_end & (x > 0) & (across < 0.45) & (np.abs(z - 0.1) < 0.08))
    albedo[is_trim], gloss[is_trim] = 0.012, 0
    is_lamp = is_end & (np.abs(across - 0.72) < 0.17) & (np.abs(z - 0.14) < 0.07)
    albedo[is_lamp & (x > 0)], albedo[is_lamp & (x < 0)] = vector(1.3, 1.3, 1.2), vector(0.9, 0.01, 0.01)
    albedo[is_end & (across < 0.27) & (np.abs(z + 0.1) < 0.055)] = 0.85


def _car_cabin(solid: Solid, points: Floats, normals: Floats, albedo: Floats, gloss: Floats) -> None:
    x, y, z = np.abs(points).T
    is_screen = (np.abs(normals[:, 0]) > 0.5) & (y < solid.half[1] - 0.17 - 0.3 * points[:, 2])
    is_window = (np.abs(normals[:, 1]) > 0.5) & (x > 0.05) & (x < solid.half[0] - 0.42 - points[:, 2])
    is_glass = (is_screen | is_window) & (z < 0.21)
    albedo[is_glass] = GLASS
    gloss[:] = np.where(is_glass, 0.08, 0.04)


def surface(solid: Solid, points: Floats, rays: Floats, street: Street) -> Floats:
    """The colour of `solid` at its local `points`, seen along the street-space `rays`."""
    normals = solid.normals(points)
    albedo, gloss = np.tile(solid.colour, (len(points), 1)), np.zeros(len(points), np.float32)
    match solid.material:
        case Material.FACADE:
            _facade(solid, points, normals, albedo, gloss)
        case Material.CAR_BODY:
            _car_body(solid, points, normals, albedo, gloss)
        case Material.CAR_CABIN:
            _car_cabin(solid, points, normals, albedo, gloss)
        case Material.WHEEL:
            albedo[:] = np.where(np.hypot(points[:, 0], points[:, 2]) < 0.19, 0.4, 0.012)[:, None]
        case Material.FOLIAGE:
            albedo *= np.exp(0.45 * noise(points[:, 0] + points[:, 1], points[:, 2] + solid.centre[0], 190))[:, None]
    normals = normals @ solid.rotation.T
    light = np.maximum(normals @ street.sun, 0)[:, None] * SUNLIGHT + (1.1 + 0.25 * normals[:, 2:]) * SKYLIGHT
    mirrored_up = rays[:, 2] - 2 * np.einsum("ij,ij->i", rays, normals) * normals[:, 2]
    return mix(albedo * light, mix(HORIZON, ZENITH, np.abs(mirrored_up)), gloss)
