"""Where a patch must be seen, worked out from its corners alone."""

import numpy as np
from PIL import Image


def write_quarters(path):
    """Red at the top left, then green, blue and yellow, clockwise."""
    colours = np.array([[(255, 0, 0), (0, 255, 0)], [(255, 255, 0), (0, 0, 255)]], np.uint8)
    Image.fromarray(colours.repeat(64, 0).repeat(64, 1)).save(path)
    return path


def corners_of(x, y, z, yaw, tilt, width, height):
    """In the ego frame, clockwise from the top left, as columns."""
    yaw, tilt = np.radians([yaw, tilt])
    turned = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    tilted = np.array([[np.cos(tilt), 0, np.sin(tilt)], [0, 1, 0], [-np.sin(tilt), 0, np.cos(tilt)]])
    upright = np.array([[0, 0, 0, 0], [1, -1, -1, 1], [1, 1, -1, -1]]) * [[0], [width / 2], [height / 2]]
    return np.vstack([turned @ tilted @ upright + [[x], [y], [z]], np.ones(4)])


def in_image(to_image, corners):
    points = np.asarray(to_image) @ corners
    return (points[:2] / points[2]).T


def depth_inside(outline, shape):
    """How many pixels each pixel's centre lies inside a clockwise outline."""
    ys, xs = np.indices(shape) + 0.5
    edges = zip(outline, np.roll(outline, -1, 0) - outline, strict=True)
    return np.min([(dx * (ys - y) - dy * (xs - x)) / np.hypot(dx, dy) for (x, y), (dx, dy) in edges], 0)


def assert_outline(test, is_covered, outline):
    """Each edge, and so each corner, is right to a hundredth of a pixel."""
    depth = depth_inside(outline, is_covered.shape)
    test.assertGreater((depth > 0.01).sum(), 10)
    test.assertTrue(is_covered[depth > 0.01].all())
    test.assertFalse(is_covered[depth < -0.01].any())
