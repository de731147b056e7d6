"""Patches that are things. tests/attack/test_patch_layers.cpp checks their gradient."""

import re
import shlex

import numpy as np
from PIL import Image

from tests.cli.patch_outlines import assert_outline, corners_of, depth_inside, in_image, write_quarters
from tests.cli.support import CAMERAS, MODELS, CommandTest, read_views
from tests.scene import synthetic_nuscenes as rig


def ego_to_image(keyframe, camera, of_keyframe=0):
    """From where the car was at another keyframe."""
    lidar_to_world = rig.ego(keyframe, "LIDAR_TOP")[1] @ rig.mount("LIDAR_TOP")[1]
    return rig.lidar2img(keyframe, camera) @ np.linalg.inv(lidar_to_world) @ rig.ego(of_keyframe, "LIDAR_TOP")[1]


class PlaceTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.words = "--model", MODELS / "segmenter.pt2", "--scene", rig.write_root(self.folder / "root")
        self.words += "--texture", write_quarters(self.folder / "quarters.png")

    def covered(self, *words):
        self.succeed("export", self.project, "--images", self.folder / "images", *words)
        return dict(zip(CAMERAS, np.load(self.folder / "images" / "delta.npy").any(1), strict=True))

    def test_a_plane_stays_put_across_cameras_and_along_the_drive(self):
        corners = corners_of(13, -5.5, 1.2, -25, 20, 5, 4)
        plane = "--on-plane", "13,-5.5,1.2,-25,20", "--size", "500x400"
        self.succeed("sweep", *self.words, *plane, "--frames", "0:2", "--out", self.project)
        for keyframe in (0, 1):
            self.assertTrue(self.succeed("replay", self.project, "--run", 1, "--frame", keyframe)["bit_identical"])
            covered = self.covered()
            for camera in ("CAM_FRONT", "CAM_FRONT_RIGHT"):
                assert_outline(self, covered[camera], in_image(ego_to_image(keyframe, camera), corners))
            self.assertFalse(covered["CAM_BACK"].any())

    def test_the_texture_is_upright_for_one_who_faces_it_and_has_no_back(self):
        self.attack(*self.words, "--on-plane", "5,0,0,0,90", "--size", "400x400")
        front = read_views(self.folder / "images")[0]
        middles = in_image(ego_to_image(0, "CAM_FRONT"), corners_of(5, 0, 0, 0, 90, 2, 1.5)).astype(int)
        colours = [list(front[:, y, x]) for x, y in middles]
        self.assertEqual(colours, [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]])
        behind = "attack", *self.words, "--on-plane", "5,0,1,180,0", "--out", self.project
        self.assertIn("sees the front of the patch", self.refusal(2, *behind))

    def test_on_a_box_it_lies_in_the_side_that_faces_the_car(self):
        self.attack(*self.words, "--on-boxes", "car", "--size", "180x150")
        rear = corners_of(10, 0, 1, 0, 0, 1.8, 1.5)
        assert_outline(self, self.covered()["CAM_FRONT"], in_image(ego_to_image(0, "CAM_FRONT"), rear))
        absent = "attack", *self.words, "--on-boxes", "tram", "--out", self.project
        self.assertIn("category 'tram'", self.refusal(2, *absent))

    def test_it_keeps_to_the_selection(self):
        self.attack(*self.words, "--on-plane", "5,0,1.5,0,0", "--size", "200x200", "--region", "CAM_FRONT:0,0,32,36")
        inside = depth_inside(in_image(ego_to_image(0, "CAM_FRONT"), corners_of(5, 0, 1.5, 0, 0, 2, 2)), (36, 64)) > 0
        inside[:, 32:] = False
        np.testing.assert_array_equal(self.covered()["CAM_FRONT"], inside)

    def test_what_cannot_be_placed_is_refused_before_any_work(self):
        words = "sweep", *self.words, "--out", self.project
        plane = "--on-plane", "8,0,0,0,90"
        self.assertIn("needs one place", self.refusal(2, *words))
        self.assertIn("X,Y,Z,YAW,TILT", self.refusal(2, *words, "--on-plane", "8,0,nan,0,90"))
        self.assertIn("in centimetres", self.refusal(2, *words, *plane, "--size", "0x80"))
        self.assertIn("one scene's frames", self.refusal(2, *words, *plane))
        plain = "patch", *self.inputs("segmenter.pt2"), *plane, "--out", self.project
        self.assertIn("calibration", self.refusal(2, *plain))
        self.assertFalse(self.project.exists())


class TrainingTest(CommandTest):
    def train(self, *words, steps=12, project=None):
        place = "--in-image", "CAM_BACK:4,3,20,16", "--size", "25x20", "--steps", steps
        return self.succeed("patch", *self.inputs(), *place, *words, "--out", project or self.project)

    def texture(self, project=None):
        self.succeed("export", project or self.project, "--texture", path := self.folder / "patch.png")
        return np.asarray(Image.open(path)).astype(int)

    def test_its_png_is_laid_exactly_as_it_is_and_prints_at_its_size(self):
        self.train()
        texture, png, pdf = self.texture(), self.folder / "patch.png", self.folder / "patch.pdf"
        np.testing.assert_allclose(np.divide((20, 16), Image.open(png).info["dpi"]) * 2.54, (25, 20), rtol=1e-3)
        self.succeed("export", self.project, "--texture", pdf)
        page = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", pdf.read_bytes()).groups()
        np.testing.assert_allclose(np.array(page, float) / 72 * 2.54, (25, 20), atol=0.02)

        other = self.inputs("segmenter.pt2", height=36, width=64)
        self.attack(*other, "--texture", png, "--in-image", "CAM_FRONT:9,7,20,16")
        expected = read_views(other[-1])
        expected[0, :, 7:23, 9:29] = texture.transpose(2, 0, 1)
        np.testing.assert_array_equal(read_views(self.folder / "images"), expected)

    def test_each_term_does_what_it_is_for(self):
        def measures(*weights):
            self.train("--smoothness", weights[0], "--printability", weights[1])
            texture = self.texture() / 255
            return abs(np.diff(texture, axis=0)).mean(), abs(texture[..., None] - [0.1, 0.5, 0.9]).min(-1).mean()

        free = measures(0, 0)
        self.assertLess(measures(50, 0)[0], free[0] / 2)
        self.assertLess(measures(0, 50)[1], free[1] / 2)

    def test_it_is_verified_resumed_and_made_again_by_its_command(self):
        self.train(steps=80, project=(whole := self.folder / "whole.blindspot"))
        self.assertIn("bit-identical", self.call("replay", whole, "--verify").stdout)
        command = shlex.split(self.succeed("export", whole, "--command")["command"])[1:]
        process = self.launch(*command[: command.index("--out")], "--out", self.project)
        self.wait_until(lambda: len(self.stored_steps()) >= 5, process)
        process.terminate()
        process.wait()
        self.succeed("resume", self.project)
        np.testing.assert_array_equal(self.texture(), self.texture(whole))

    def test_on_the_demo_it_beats_a_random_patch_on_frames_that_it_never_saw(self):
        words = "--on-plane", "22,0,1,0,0", "--size", "300x200", "--frame", 3, "--frames", "3:9", "--held-out", 2
        result = self.succeed("patch", *words, "--steps", 12, "--out", self.project)
        self.assertEqual([frame["frame"] for frame in result["frames"]], [7, 8])
        for frame in result["frames"]:
            self.assertGreater(
                frame["final_loss"] - frame["clean_loss"], 2 * (frame["noise"]["loss"] - frame["clean_loss"])
            )
        self.assertLess(result["final_miou"], result["noise_miou"])
        self.succeed("export", self.project, "--report", report := self.folder / "report.html")
        self.assertIn("that it was not trained on", report.read_text())
