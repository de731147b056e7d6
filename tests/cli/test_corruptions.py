"""RoboBEV's corruptions. The benchmark compares four of them with imagecorruptions itself, value by value."""

import colorsys
import csv

import numpy as np
import torch
from PIL import Image, ImageOps

from tests.cli.support import CAMERAS, MODELS, CommandTest, read_views
from tests.cli.templates import TemplateTest

# Of imagecorruptions 1.1.2 on the scene's CAM_BACK, in BGR after numpy.random.seed(1000003): the mean of each quarter.
THEIR_QUARTERS = {
    ("motion-blur", 1): [127.255, 124.83, 130.421, 124.98],
    ("fog", 2): [127.227, 116.996, 123.45, 117.511],
    ("snow", 3): [202.262, 194.975, 197.928, 201.053],
}


class PixelsTest(CommandTest):
    def corrupted(self, name, severity, *words, model="segmenter.pt2"):
        self.attack(*self.inputs(model, height=36, width=64), "--corruption", name, "--severity", severity, *words)
        return read_views(self.folder / "images")

    def clean(self):
        return read_views(self.scene(36, 64))

    def test_blur_fog_and_snow_are_those_of_imagecorruptions_under_the_same_seed(self):
        for (name, severity), means in THEIR_QUARTERS.items():
            with self.subTest(name):
                back = self.corrupted(name, severity, "--seed", 1)[CAMERAS.index("CAM_BACK")]
                np.testing.assert_allclose(back.reshape(3, 2, 18, 2, 32).mean((0, 2, 4)).flatten(), means, atol=0.02)

    def test_quantising_and_brightening_are_those_of_pillow_and_colorsys(self):
        front = self.clean()[0].transpose(1, 2, 0).astype(np.uint8)
        posterised = np.asarray(ImageOps.posterize(Image.fromarray(front), 3))
        np.testing.assert_array_equal(self.corrupted("colour-quantisation", 2)[0].transpose(1, 2, 0), posterised)
        hsv = [colorsys.rgb_to_hsv(*colour) for colour in front.reshape(-1, 3) / 255]
        bright = np.array([colorsys.hsv_to_rgb(hue, saturation, min(value + 0.5, 1)) for hue, saturation, value in hsv])
        np.testing.assert_array_equal(self.corrupted("bright", 3)[0].reshape(3, -1).T, np.floor(bright * 255 + 1e-6))

    def test_the_dark_has_the_mean_and_the_variance_of_its_photons_and_keeps_to_the_selection(self):
        dark, clean = self.corrupted("dark", 1, "--views", ",".join(CAMERAS[1:])), self.clean()
        np.testing.assert_array_equal(dark[0], clean[0])
        is_lit = clean[1:] > 160  # Where nothing is clamped.
        expected = 0.4 * (clean[1:][is_lit] / 255) ** 2
        scores = ((dark[1:][is_lit] + 0.5) / 255 - expected) / np.sqrt(expected / 120 + 0.018**2)
        np.testing.assert_allclose([scores.mean(), scores.std()], [0, 1], atol=0.03)

    def test_cameras_go_out_by_their_names_whatever_the_cards_order(self):
        names = np.array(sorted(CAMERAS))
        crashed = set(names[np.random.RandomState(5).uniform(0, 6, 4).astype(int)])
        lost = {name for rank, name in enumerate(names) if np.random.RandomState(5000015 + rank).uniform() < 4 / 6}
        for name, black in (("camera-crash", crashed), ("frame-lost", lost)):
            views = self.corrupted(name, 2, "--seed", 5)
            self.assertEqual({camera for camera, view in zip(CAMERAS, views, strict=True) if not view.any()}, black)

    def test_what_does_not_suit_is_refused_before_any_work(self):
        words = "sweep", "--model", MODELS / "rig-1.pt2", "--scene", self.scene(36, 64) / "CAM_BACK.png"
        words += "--out", self.project, "--corruption"
        self.assertIn("given one image", self.refusal(2, *words, "fog,camera-crash"))
        self.assertIn("must be all, or one of camera-crash", self.refusal(2, *words, "rain"))
        self.assertIn("--severity '4'", self.refusal(2, *words, "fog", "--severity", 4))
        self.assertFalse(self.project.exists())


class ScoresTest(TemplateTest):
    def sweep(self, model, *words):
        inputs = "--model", model, "--scene", self.labelled((2, 40))
        return self.succeed("sweep", *inputs, "--corruption", "all", *words, "--out", self.project)

    def test_resilience_and_errors_follow_from_the_figures_and_the_run_is_repeated(self):
        own = self.sweep(self.classifier())
        base = self.sweep(self.classifier("one class short", after=lambda z: z - torch.tensor([0, 0, 0, 1e4])))
        names = ["colour-quantisation", "dark", "bright", "motion-blur", "fog", "snow"]
        points = [(point["corruption"], point["severity"]) for point in own["curve"]]
        self.assertEqual(points, [(name, severity) for name in names for severity in (1, 2, 3)])
        means = [np.reshape([of["attacked"]["accuracy"] for of in run["curve"]], (6, 3)).mean(1) for run in (own, base)]
        self.assertAlmostEqual(own["mrr"], np.mean(means[0] / own["clean_accuracy"]))
        self.assertEqual(own["warnings"], [])

        table, report = self.folder / "table.csv", self.folder / "report.html"
        self.succeed("export", self.project, "--baseline", 2, "--corruption-table", table, "--report", report)
        errors = [float(row["mCE"]) for row in csv.DictReader(table.read_text().splitlines())]
        np.testing.assert_allclose(errors, [np.mean((1 - means[0]) / (1 - means[1])), 1])
        self.assertIn("Resilience rate", report.read_text())
        self.assertIn("bit-identical", self.call("replay", self.project, "--run", 1, "--verify").stdout)
        fog = "--corruption", "fog", "--severity", 2
        self.assertTrue(self.succeed("replay", self.project, "--run", 1, "--frame", 1, *fog)["bit_identical"])

        self.sweep(self.classifier(), "--seed", 1)
        self.assertIn("the same seed", self.refusal(2, "export", self.project, "--baseline", 2))
