"""Sets a street in motion: the ego drives through it, among traffic that never collides."""

import copy
import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tools.demo.actor import Actor
from tools.demo.rig import Floats, vector, yaw_matrix
from tools.demo.solids import Label
from tools.demo.street import Street

KEYFRAME_SECONDS = 0.5
EGO_REACH, CLEARANCE, TRIES = vector(2.6, 1.0), 0.2, 12


def _set_off(actor: Actor, street: Street, rng: Generator) -> Actor:
    """The actor with a random speed. Pedestrians walk along the sidewalk, or across the road."""
    if actor.is_parked or rng.random() < (0.15 if actor.label == Label.CAR else 0.35):
        return actor
    if actor.label == Label.CAR:
        return replace(actor, speed=rng.uniform(1, 7))
    is_crossing = abs(actor.position[1]) < street.half_width
    heading = np.pi * (int(rng.integers(2)) + is_crossing / 2) + rng.normal(0, 0.08)
    return replace(actor.placed(actor.position, heading), speed=rng.uniform(0.8, 1.7))


def _traffic(street: Street, ego_path: Floats, times: Floats, rng: Generator) -> list[Actor]:
    """Each actor takes the first speed that keeps it clear of those before it, and is left out if none does."""
    actors, paths, reaches = [], [ego_path], [EGO_REACH]
    for still in sorted(street.actors, key=lambda actor: not actor.is_parked):
        for _ in range(TRIES):
            actor = _set_off(still, street, rng)
            path = (actor.position + times[:, None] * actor.velocity)[:, :2]
            reach = (np.abs(yaw_matrix(actor.yaw)) @ actor.size / 2)[:2]
            gaps = np.abs(np.stack(paths) - path) - np.stack(reaches)[:, None] - reach
            if gaps.max(-1).min() > CLEARANCE:
                actors.append(actor)
                paths.append(path)
                reaches.append(reach)
                break
    return actors


def drive(seed: int, keyframes: int) -> list[Street]:
    """The street of that seed at each keyframe, with the same actors in each. Halfway, it is as it was laid out."""
    street, rng = Street(seed), np.random.default_rng([seed, 1])
    times = (np.arange(keyframes, dtype=np.float32) - (keyframes - 1) / 2) * KEYFRAME_SECONDS
    speed, turn_rate = rng.uniform(1, 6), rng.normal(0, 0.06)

    def ego_at(seconds: float) -> Floats:
        chord = street.ego_yaw + turn_rate * seconds / 2
        return street.ego + vector(math.cos(chord), math.sin(chord), 0) * (speed * seconds)

    # Between keyframes too, or a car could pass through a pedestrian unnoticed.
    moments = np.linspace(times[0], times[-1], 4 * keyframes)
    actors = _traffic(street, np.stack([ego_at(float(seconds))[:2] for seconds in moments]), moments, rng)
    streets = []
    for seconds in times.tolist():
        now = copy.copy(street)
        now.ego, now.ego_yaw = ego_at(seconds), street.ego_yaw + turn_rate * seconds
        now.actors = [actor.after(seconds) for actor in actors]
        streets.append(now)
    return streets
