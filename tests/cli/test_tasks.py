"""Calibration and lidar as a model's inputs, and its answers scored against a data set's labels."""

import numpy as np
import torch
from PIL import Image
from torch.export import Dim

from tests.cli.own_models import Net, OwnModelTest
from tests.cli.support import CAMERAS
from tests.scene import synthetic_nuscenes as synthetic

VIEWS = (6, 3, synthetic.HEIGHT, synthetic.WIDTH)
# The lidarseg class of each of the synthetic sweep's 32 points.
POINT_CLASSES = [0, 0, 7, 7, 7, 0, 7, 0, 0, 1, 0, 0, 8, 0, 2, 3, 3, 4, 5, 0, 0, 6, 9, 10, 11, 12, 13, 14, 15, 0, 16, 0]


def answering(classes, count):
    """A model that is sure of these classes, whatever it sees."""
    logits = torch.nn.functional.one_hot(torch.as_tensor(classes), count).movedim(-1, 0)[None].float()
    return Net(lambda net, x: logits * net.conv(x).mean().exp())


class TaskTest(OwnModelTest):
    def setUp(self):
        super().setUp()
        self.root = synthetic.write_root(self.folder / "root")

    def clean(self, model, **card):
        path = self.export(model, torch.rand(VIEWS), card={"output": card})
        return self.succeed("attack", "--model", path, "--scene", self.root, "--steps", 1, "--out", self.project)

    def pixels(self):
        images = [sorted((self.root / "samples" / camera).iterdir())[0] for camera in CAMERAS]
        return torch.from_numpy(np.stack([Image.open(image) for image in images])).permute(0, 3, 1, 2) / 255

    def test_each_matrix_follows_the_cards_resize_and_crop(self):
        change = np.array([[0.5, 0, -3, 0], [0, 0.5, -2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
        lidar2img = change @ np.stack([synthetic.lidar2img(0, camera) for camera in CAMERAS])
        intrinsics = np.eye(4)
        intrinsics[:3, :3] = synthetic.INTRINSICS
        lidar2cam, lidar2ego = np.linalg.inv(change @ intrinsics) @ lidar2img, synthetic.mount("LIDAR_TOP")[1]
        matrices = {
            "lidar2img": lidar2img,
            "ego2img": lidar2img @ np.linalg.inv(lidar2ego),
            "intrinsics": np.stack(6 * [(change @ intrinsics)[:3, :3]]),
            "lidar2cam": lidar2cam,
            "cam2lidar": np.linalg.inv(lidar2cam),
            "cam2ego": lidar2ego @ np.linalg.inv(lidar2cam),
            "lidar2ego": lidar2ego,
        }
        for name, matrix in matrices.items():
            with self.subTest(name):
                given, mix = torch.tensor(matrix).float(), torch.randn(matrix.size, 5) / np.abs(matrix).max()
                model = Net(lambda net, x, m, mix=mix: net.conv(x) * (m.flatten() @ mix)[:, None, None])
                card = {"input": {"resize": [18, 32], "crop": [2, 3, 14, 20]}, "arguments": ["images", name]}
                path = self.export(model, torch.rand(6, 3, 14, 20), torch.rand_like(given), card=card)

                def logits_of(x, model=model, given=given):
                    return model(torch.nn.functional.interpolate(x, (18, 32), mode="bilinear")[..., 2:16, 3:23], given)

                self.assert_gradient(path, logits_of, scene=self.root, pixels=self.pixels())

    def test_any_number_of_points_with_their_intensity(self):
        mix = torch.randn(4, 5) / 100
        model = Net(lambda net, x, points: (points @ mix) * net.conv(x).mean((0, 2, 3)))
        card = {"arguments": ["images", {"from": "points", "columns": 4}], "output": {"kind": "points"}}
        inputs, points = (torch.rand(VIEWS), torch.rand(9, 4)), torch.arange(160.0).view(32, 5)[:, :4]
        exported = self.export(model, *inputs, card=card, dynamic_shapes=((None, {0: Dim.DYNAMIC}),))
        for path in (exported, self.trace(model, *inputs, card=card)):
            self.assert_gradient(
                path, lambda x: model(x, points), scene=self.root, pixels=self.pixels(), warned=["labels-unused"]
            )
        batched = Net(lambda net, x, points: model(x, points)[None])
        batched.model = model
        path = self.trace(batched, *inputs, card=card)
        self.assert_gradient(
            path, lambda x: model(x, points), scene=self.root, pixels=self.pixels(), warned=["labels-unused"]
        )
        self.assert_refused(self.export(model, *inputs, card=card), "dynamic number of points", scene=self.root)

    def test_points_are_scored_without_the_ignored_class(self):
        # Everything ignored is called a car, and so is the one barrier: the barrier scores 0 and the car a half.
        said = [4 if label in (0, 1) else label for label in POINT_CLASSES]
        self.assertAlmostEqual(self.clean(answering(said, 17), kind="points")["clean_miou"], 14.5 / 16, places=6)
        self.succeed("export", self.project, "--report", self.folder / "points.html")

    def test_voxels_are_scored_in_occ3ds_order_where_a_camera_sees_them(self):
        classes = np.arange(24).reshape(4, 3, 2) % 18
        said = np.where(classes == 7, 3, classes)
        grid = {"frame": "ego", "axes": "zyx", "range": [-4, -3, 0, 4, 3, 2]}
        self.assertEqual(self.clean(answering(said, 18))["clean_miou"], 1)
        self.assertEqual(self.clean(answering(said.T.copy(), 18), grid=grid)["clean_miou"], 1)
        self.assertLess(self.clean(answering(said.T[:, ::-1].copy(), 18), grid=grid)["clean_miou"], 0.5)

    def test_voxels_in_the_lidars_frame_are_scored_at_the_points(self):
        # Point n lies at (5n, 5n + 1, 5n + 2).
        said = np.zeros((32, 33, 1), np.int64)
        said[np.arange(32), np.arange(32) + 1, 0] = POINT_CLASSES
        grid = {"frame": "lidar", "range": [-1, -6, -1, 159, 159, 200]}
        self.assertEqual(self.clean(answering(said, 17), grid=grid)["clean_miou"], 1)

    def test_points_outside_the_grid_are_scored_at_the_nearest_voxel(self):
        # Points 16 to 31 lie beyond the grid, and point 15 in its last voxel, whose class 3 is that of point 16 alone.
        said = np.zeros((16, 17, 1), np.int64)
        said[np.arange(16), np.arange(16) + 1, 0] = POINT_CLASSES[:16]
        result = self.clean(answering(said, 17), grid={"frame": "lidar", "range": [-1, -6, -1, 79, 79, 200]})
        labels, answers = np.array(POINT_CLASSES), np.array(POINT_CLASSES)[np.arange(32).clip(max=15)]
        self.assertAlmostEqual(result["clean_accuracy"], (labels == answers)[labels > 0].mean())

    def test_miou_leaves_out_void_and_empty_space_whatever_the_card_says(self):
        # The one barrier is called void, or empty, and scores 0. Nothing else is wrong.
        for wrong, card in ((0, {"ignored_label": 255}), (17, {"empty_class": 17})):
            said = [wrong if label == 1 else label for label in POINT_CLASSES]
            result = self.clean(answering(said, 18), kind="points", **card)
            self.assertEqual((result["clean_miou"], result["miou_classes"]), (15 / 16, 16))
        # Occ3D's free space is class 17, and the class that no camera sees is not there.
        classes = np.arange(24).reshape(4, 3, 2) % 18
        result = self.clean(answering(np.where(classes == 16, 17, classes), 18))
        self.assertEqual((result["clean_miou"], result["miou_classes"]), (15 / 16, 16))
