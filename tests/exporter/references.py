"""Slow, plain ways to compute what the package computes, which share no code with it."""

import math


def bilinear(image, x, y):
    """Reads [rows, columns, channels] at a place in pixels, whose centres are whole numbers. Zero outside."""
    total = image.new_zeros(image.shape[-1])
    left, top = math.floor(x.item()), math.floor(y.item())
    for row in (top, top + 1):
        for column in (left, left + 1):
            if 0 <= row < image.shape[0] and 0 <= column < image.shape[1]:
                total = total + image[row, column] * (1 - abs(x - column)) * (1 - abs(y - row))
    return total


def deformable_read(maps, places, weights):
    """For one query and head: `places` are [maps, points, 2] from 0 to 1, and `weights` [maps, points]."""
    return sum(
        weight * bilinear(image, x * image.shape[1] - 0.5, y * image.shape[0] - 0.5)
        for image, its_places, its_weights in zip(maps, places, weights, strict=True)
        for (x, y), weight in zip(its_places, its_weights, strict=True)
    )
