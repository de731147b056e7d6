"""Views of different sizes, grey models, and calibration and arguments as the field's models take them."""

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from tests.cli.head_models import HeadTest
from tests.cli.own_models import Net, plain_loss
from tests.cli.support import CAMERAS, read_views
from tests.scene import synthetic_nuscenes as synthetic

RESIZE = {"input": {"resize": [27, 38]}}


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 5, 3)

    def forward(self, batch: dict[str, torch.Tensor], poses: tuple[torch.Tensor, list[torch.Tensor]]):
        gain = batch["lens"].mean((1, 2)) / 9 + poses[0][:, 0, 2] - 2 * poses[1][0][:, 2] + poses[1][1]
        return self.conv(batch["image"]) * gain[:, None, None, None]


class ViewSizeTest(HeadTest):
    def rig(self):
        scene = self.scene()
        Image.open(scene / "CAM_BACK.png").resize((20, 44)).save(scene / "CAM_FRONT.png")
        images = [torch.tensor(np.asarray(Image.open(scene / f"{camera}.png"))) for camera in CAMERAS]
        return scene, [image.permute(2, 0, 1) / 255 for image in images]

    def test_each_view_is_resized_by_itself_and_has_its_own_gradient(self):
        scene, images = self.rig()
        model, words = self.model(lambda net, x: net.conv(x), RESIZE)

        def loss_of(canvas):
            views = [one[None, :, : own.shape[1], : own.shape[2]] for one, own in zip(canvas, images, strict=True)]
            return plain_loss(
                model(torch.cat([functional.interpolate(one, (27, 38), mode="bilinear") for one in views]))
            )

        canvas = torch.stack([functional.pad(one, (0, 38 - one.shape[2], 0, 44 - one.shape[1])) for one in images])
        self.assert_like_pytorch((*words, "--scene", scene), loss_of, canvas)

    def test_each_view_is_attacked_and_exported_at_its_own_size(self):
        scene, images = self.rig()
        _, words = self.model(lambda net, x: net.conv(x).mean((2, 3)), RESIZE)
        result, delta = self.attack(*words, "--scene", scene)
        for camera, image, change in zip(CAMERAS, images, delta, strict=True):
            exported = np.asarray(Image.open(self.folder / "images" / f"{camera}.png")).transpose(2, 0, 1)
            self.assertEqual(exported.shape, image.shape)
            self.assertEqual(abs(exported - (image * 255).round().numpy()).max(), 8)
            self.assertFalse(change[:, image.shape[1] :].any() or change[:, :, image.shape[2] :].any())
        values = sum(image.numel() for image in images)
        self.assertAlmostEqual(result["final_psnr"], 10 * np.log10(values / np.square(delta, dtype=float).sum()), 5)
        self.assertTrue(self.succeed("replay", self.project, "--verify")["runs"][0]["bit_identical"])
        self.succeed("export", self.project, "--report", self.folder / "report.html")
        self.assertIn("20\u00d744 and 38\u00d727", (self.folder / "report.html").read_text())

    def test_views_of_different_sizes_are_still_run_apart(self):
        _, words = self.model(lambda net, x: x.mean((2, 3)) - torch.tensor([0, 0.01, 0.5]), RESIZE)
        scene = self.rig()[0]
        Image.new("RGB", (20, 44), "red").save(scene / "CAM_FRONT.png")
        result = self.succeed("attack", *words, "--scene", scene, "--early-stop", "--out", self.project)
        self.assertEqual((result["attacked_views"][0], result["attacked_views"][-1]), (6, 1))

    def test_regions_and_masks_are_of_their_own_view(self):
        scene, _ = self.rig()
        words = *self.model(lambda net, x: net.conv(x), RESIZE)[1], "--scene", scene
        self.assert_refused_unwritten((*words, "--region", "CAM_FRONT:0,0,30,9"), "20x44")
        mask = np.zeros((44, 20), np.uint8)
        mask[40:, :5] = 255
        Image.fromarray(mask).save(self.folder / "mask.png")
        _, delta = self.attack(*words, "--mask", f"CAM_FRONT:{self.folder / 'mask.png'}")
        np.testing.assert_array_equal(np.argwhere(delta.any(1))[:, 1:], np.argwhere(mask))

    def test_without_a_resize_the_card_that_would_do_is_named(self):
        words = *self.model(lambda net, x: net.conv(x))[1], "--scene", self.rig()[0]
        self.assert_refused_unwritten(words, "20x44", "38x27", '{"input": {"resize": [27, 38]}}')


class GreyTest(HeadTest):
    def test_a_grey_model_needs_no_card_in_either_format(self):
        model = nn.Conv2d(1, 4, 3)
        pixels = torch.from_numpy(read_views(self.scene())) / 255

        def luma(x):
            return torch.einsum("vchw,c->vhw", x, torch.tensor([0.299, 0.587, 0.114]))[:, None]

        for card, mean in (({}, 0), ({"input": {"mean": 0.4}}, 0.4)):
            for path in self.both(model, torch.rand(6, 1, 27, 38), card=card):
                words = "--model", path, "--scene", self.scene()
                self.assert_like_pytorch(words, lambda x, mean=mean: plain_loss(model(luma(x) - mean)), pixels)


class ArgumentTest(HeadTest):
    def test_each_matrix_is_as_the_papers_loaders_make_it(self):
        root, _ = self.drive()
        Image.new("RGB", (32, 72)).save(sorted((root / "samples/CAM_BACK").iterdir())[0])
        mounts = np.stack([synthetic.mount(camera)[1] for camera in CAMERAS])
        lens = np.stack([np.eye(4)] * 6)
        lens[:, :3, :3] = synthetic.INTRINSICS
        source = lens[:, :3, :3].copy()
        source[3, :2] *= [[0.5], [2]]
        lens[:, :2] *= 0.5
        lens[:, :2, 2] -= [3, 2]
        scales = np.stack([np.diag([1, 0.25, 1] if view == 3 else [0.5, 0.5, 1]) for view in range(6)])
        at_lidar = synthetic.ego(0, "LIDAR_TOP")[1]
        to_world = np.stack([synthetic.ego(0, camera)[1] for camera in CAMERAS]) @ mounts
        matrices = {
            "cam2ego_static.rotation": mounts[:, :3, :3],
            "cam2ego_static.translation": mounts[:, :3, 3],
            "ego2cam_static": np.linalg.inv(mounts),
            "cam2first": np.linalg.inv(mounts[0]) @ mounts,
            "level2cam": np.linalg.inv(to_world) @ at_lidar,
            "cam2img": lens,
            "source_intrinsics": source,
            "source2img.rotation": scales,
            "source2img.translation": np.array([[-3, -2, 0]] * 6),
        }
        for name, matrix in matrices.items():
            with self.subTest(name):
                wanted = torch.tensor(matrix).float()
                model = Net(lambda net, x, given, wanted=wanted: (given - wanted).abs().max() + 0 * x.sum())
                steps = {"resize": [18, 32], "crop": [2, 3, 14, 20]}
                card = {"input": steps, "arguments": ["images", name], "output": {"kind": "loss"}}
                path = self.export(model, torch.rand(6, 3, 14, 20), torch.rand_like(wanted), card=card)
                self.assertLess(self.gradient("--model", path, "--scene", root)[0]["clean_loss"], 1e-5)

    def test_arguments_are_nested_as_the_model_takes_them(self):
        root, pixels = self.drive()
        mounts = torch.tensor(np.stack([synthetic.mount(camera)[1] for camera in CAMERAS])).float()
        lens = torch.tensor([synthetic.INTRINSICS] * 6).float()
        poses = mounts[:, :3, :3].clone(), [mounts[:, :3, 3].clone(), torch.full((6,), 2.0)]
        entries = ["cam2ego_static.rotation", ["cam2ego_static.translation", {"constant": 2, "shape": [6]}]]
        card = {"input": {"batch_axis": False}, "arguments": [{"image": "images", "lens": "intrinsics"}, entries]}
        model, example = Nested(), ({"lens": lens, "image": pixels.contiguous()}, poses)
        for path in (self.export(model, *example, card=card), self.script(model, card)):
            words = "--model", path, "--scene", root
            self.assert_like_pytorch(words, lambda x: plain_loss(model({"image": x, "lens": lens}, poses)), pixels)
            self.succeed("attack", *words, "--steps", 1, "--out", self.project)
            self.assertTrue(self.succeed("replay", self.project, "--verify")["runs"][-1]["bit_identical"])
            self.recard(words, {**card, "arguments": [{"img": "images", "lens": "intrinsics"}, entries]})
            self.assert_refused_unwritten(words, "image")
        self.recard(words, {})
        self.assert_refused_unwritten(words, "Dict[str, Tensor]", '[{"image": "images"}]')
