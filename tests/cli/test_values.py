"""Depth and trajectories: their losses against PyTorch's, and their figures against a scorer in NumPy."""

import numpy as np
import torch
from torch.nn import functional

from tests.cli.head_models import DEPTH, TRAJECTORY, HeadTest, depths, waypoints
from tests.cli.support import CAMERAS, read_views
from tests.scene import synthetic_nuscenes as synthetic

DRIVE = (synthetic.HEIGHT, synthetic.WIDTH)


def depth_errors(pairs):
    """Means over the images, from pairs of predicted and true depths."""
    rows = [
        (
            np.mean(abs(said - true) / true),
            np.sqrt(np.mean((said - true) ** 2)),
            np.mean(np.maximum(said / true, true / said) < 1.25),
        )
        for said, true in pairs
    ]
    return dict(zip(("abs_rel", "rmse", "delta1"), np.mean(rows, 0), strict=True))


def at_image_size(maps):
    return functional.interpolate(maps.double(), DRIVE, mode="bilinear")[:, 0]


class DepthTest(HeadTest):
    def scan(self):
        """The drive with a cloud of points, and each view's depth map from it, with 0 where no point falls."""
        root, pixels = self.drive()
        points = np.random.default_rng(1).uniform(-1, 1, (3000, 5)).astype("<f4") * np.float32([70, 70, 6, 1, 1])
        points.tofile(sorted((root / "samples" / "LIDAR_TOP").iterdir())[0])
        maps = np.zeros((6, *DRIVE))
        for view, camera in enumerate(CAMERAS):
            scaled = np.c_[points[:, :3], np.ones(len(points))] @ synthetic.lidar2img(0, camera).T
            for across, down, depth, _ in sorted(scaled.tolist(), key=lambda point: -point[2]):
                if depth > 0 and 0 <= across / depth < DRIVE[1] and 0 <= down / depth < DRIVE[0]:
                    maps[view, int(down / depth), int(across / depth)] = depth
        return root, pixels, torch.from_numpy(maps * (maps >= 0.1) * (maps <= 80))

    def assert_figures(self, result, expected, prefix, suffix=""):
        for key, value in expected.items():
            self.assertAlmostEqual(result[prefix + key + suffix], value, delta=1e-5 * value, msg=key)

    def test_the_loss_and_the_figures_against_lidar(self):
        root, pixels, lidar = self.scan()
        for encoding, encode in {"metres": lambda d: d, "inverse": torch.reciprocal, "log": torch.log}.items():
            with self.subTest(encoding):
                card = {"output": {**DEPTH, "encoding": encoding}}
                model, words = self.model(lambda net, x, f=encode: f(4 * depths(net, x))[None], card, DRIVE)

                def said(x, model=model, decode=torch.exp if encoding == "log" else encode):
                    return decode(at_image_size(model(x)[0])).clamp(0.1, 80)

                def loss_of(x, said=said):
                    return ((said(x) - lidar).abs()[lidar > 0] / lidar[lidar > 0]).mean()

                self.assert_like_pytorch((*words, "--scene", root), loss_of, pixels)
                result, _ = self.attack(*words, "--scene", root)
                attacked = said(torch.from_numpy(read_views(self.folder / "images")) / 255).detach()
                pairs = [
                    (one[true > 0].numpy(), true[true > 0].numpy()) for one, true in zip(attacked, lidar, strict=True)
                ]
                self.assert_figures(result, depth_errors(pairs), "rounded_")
                self.assertGreater(result["rounded_abs_rel"], result["noise_abs_rel"])

    def test_a_depth_without_a_scale_is_aligned_in_each_image(self):
        root, pixels, lidar = self.scan()

        def by_median(inverse, true):
            return np.median(true) / np.median(1 / inverse) / inverse

        def by_least_squares(inverse, true):
            return 1 / np.polyval(np.polyfit(inverse, 1 / true, 1), inverse).clip(1 / 80)

        for align, aligned in {"median": by_median, "least-squares": by_least_squares}.items():
            card = {"output": {**DEPTH, "encoding": "inverse", "align": align}}
            model, words = self.model(lambda net, x: 100 * depths(net, x), card, DRIVE)
            views = zip(at_image_size(model(pixels)).detach().numpy(), lidar.numpy(), strict=True)
            pairs = [(aligned(one[true > 0], true[true > 0]).clip(0.1, 80), true[true > 0]) for one, true in views]
            result = self.clean(*words, "--scene", root)
            self.assert_figures(result, depth_errors(pairs), "clean_")
            self.assertNotIn("final_rmse_to_clean", result)

    def test_it_is_pushed_the_chosen_way_and_scored_against_the_clean_depth(self):
        model, words = self.model(depths, {"output": DEPTH})
        words = *words, "--scene", self.scene()
        pixels = torch.from_numpy(read_views(self.scene())) / 255
        clean = model(pixels).detach()
        self.assert_like_pytorch(words, lambda x: (model(x) / clean).mean() - 1, pixels)
        for way, sign in {"farther": 1, "nearer": -1}.items():
            pushed = *words, "--push", way
            self.assert_like_pytorch(pushed, lambda x, sign=sign: sign * (model(x) / clean).log().mean(), pixels)
            result, delta = self.attack(*pushed, "--eps", "40/255")
            attacked = model(pixels + torch.from_numpy(delta)).detach()
            self.assert_figures(
                result, depth_errors(zip(attacked.numpy(), clean.numpy(), strict=True)), "final_", "_to_clean"
            )
            self.assertGreater(result["final_depth_ratio"] ** sign, 1.05)
        aimed = *words, "--push", "farther", "--aim", "2:0,0,0.5,0.4"
        self.assert_like_pytorch(aimed, lambda x: (model(x) / clean).log()[2, :, :10, :18].mean(), pixels)

    def test_what_does_not_fit_is_refused_before_anything_is_written(self):
        _, words = self.model(depths, {"output": DEPTH})
        words = *words, "--scene", self.scene()
        self.assert_refused_unwritten((*words, "--push", "left"), "farther or nearer")
        self.assert_refused_unwritten((*words, "--vanish", 0), "--push")
        self.assert_refused_unwritten((*words, "--against", "truth"), "no lidar")
        self.recard(words, {"output": TRAJECTORY})
        self.assert_refused_unwritten(words, "[6, 1, 25, 36]", "[1, waypoints, 2]")
        _, other = self.model(lambda net, x: net.conv(x), {"output": DEPTH})
        self.assert_refused_unwritten((*other, *words[2:]), "[6, 5, 25, 36]", "[6, 1, height, width]")

    def test_a_depth_that_is_read_as_a_mask_is_pointed_out(self):
        _, words = self.model(depths)
        (warning,) = self.clean(*words, "--scene", self.scene())["warnings"]
        self.assertIn('{"output": {"kind": "depth"}}', warning["message"])


class TrajectoryTest(HeadTest):
    def test_it_is_pushed_the_chosen_way_in_either_frame(self):
        pixels = torch.from_numpy(read_views(self.scene())) / 255

        def as_lidar_offsets(path):
            steps = torch.diff(path, dim=1, prepend=torch.zeros(1, 1, 2))
            return torch.stack([-steps[..., 1], steps[..., 0]], -1)

        of_offsets = {"kind": "trajectory", "frame": "lidar", "encoding": "offsets"}
        for card, encode in ((TRAJECTORY, lambda path: path), (of_offsets, as_lidar_offsets)):
            model, words = self.model(lambda net, x, f=encode: f(waypoints(net, x)), {"output": card})
            clean = waypoints(model, pixels).detach()
            for way, (axis, sign) in {"farther": (0, 1), "nearer": (0, -1), "left": (1, 1), "right": (1, -1)}.items():
                with self.subTest(frame=card["frame"], way=way):
                    given = *words, "--scene", self.scene(), "--push", way

                    def loss_of(x, model=model, clean=clean, axis=axis, sign=sign):
                        return sign * (waypoints(model, x) - clean)[..., axis].mean()

                    self.assert_like_pytorch(given, loss_of, pixels)
            result, delta = self.attack(*words, "--scene", self.scene())
            apart = (waypoints(model, pixels + torch.from_numpy(delta)) - clean).norm(dim=-1)[0].tolist()
            self.assertAlmostEqual(result["final_loss"], np.mean(apart), 4)
            for second in (1, 2, 3):
                self.assertAlmostEqual(result[f"final_l2_{second}s_to_clean"], apart[2 * second - 1], 4)

    def test_it_is_scored_against_the_drive_as_far_as_the_scene_goes(self):
        root, pixels = self.drive()
        model, words = self.model(waypoints, {"output": TRAJECTORY}, DRIVE)
        poses = [synthetic.ego(keyframe, "LIDAR_TOP")[1] for keyframe in range(3)]
        driven = torch.from_numpy(np.stack([(np.linalg.inv(poses[0]) @ pose)[:2, 3] for pose in poses[1:]]))
        words = *words, "--scene", root
        result = self.assert_like_pytorch(words, lambda x: (model(x)[0, :2] - driven).norm(dim=-1).mean(), pixels)
        self.assertAlmostEqual(result["clean_l2_1s"], (model(pixels)[0, 1] - driven[1]).norm().item(), 5)
        self.assertNotIn("clean_l2_2s", result)
        self.assertEqual(self.clean(*words, "--frame", 2)["against"], "clean")
