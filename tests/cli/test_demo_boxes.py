"""The demo's trained box head: each loss does what its name says, and noise of the same size does not."""

import numpy as np
import torch

from tests.cli.support import DEMO, CommandTest, read_views
from tools.demo.box_head import first_arguments

STREETS = DEMO / "synthetic-streets"


class DemoBoxesTest(CommandTest):
    def attack_boxes(self, loss):
        """The figures, and the metres from each true box (a row) to each that is shown after the attack."""
        result = self.succeed("attack", "--heads", "boxes", "--loss", loss, "--out", self.project)
        self.assertGreater(result["clean_map"], 0.18)  # Two of the ten classes are there.
        self.assertGreater(result["noise_map"], 0.9 * result["clean_map"])
        self.assertLessEqual(result["noise_detections_lost"] + result["noise_detections_gained"], 1)
        self.assertGreater(result["final_loss"], result["noise_loss"])

        self.succeed("export", self.project, "--results", self.folder / "r.json", "--images", self.folder / "images")
        threshold = self.read_json(DEMO / "model.json")["heads"][1]["threshold"]
        found = self.read_json(self.folder / "r.json")["results"]["frame-0"]
        shown = np.reshape([box["translation"][:2] for box in found if box["detection_score"] >= threshold], (-1, 2))
        rows = self.read_json(STREETS / "v1.0-demo/sample_annotation.json")
        true = [row["translation"][:2] for row in rows if row["sample_token"] == "frame-0" and row["num_lidar_pts"]]
        self.assertEqual(len(true), 10)
        return result, np.linalg.norm(np.array(true)[:, None] - shown, axis=-1)

    def missed(self, metres):
        return (metres > 2).all(1).sum()

    def false(self, metres):
        return (metres > 2).all(0).sum()

    def test_detection_loses_true_boxes_and_adds_false_ones(self):
        result, metres = self.attack_boxes("detection")
        self.assertLess(result["final_map"], result["noise_map"] / 2)
        self.assertGreaterEqual(self.missed(metres), 5)
        self.assertGreaterEqual(self.false(metres), 5)

    def test_vanish_leaves_few_boxes(self):
        _, metres = self.attack_boxes("vanish")
        self.assertGreaterEqual(self.missed(metres), 6)
        self.assertLess(self.false(metres), self.missed(metres))

    def test_invent_adds_boxes_and_leaves_the_true_ones(self):
        _, metres = self.attack_boxes("invent")
        self.assertGreaterEqual(self.false(metres), 8)
        self.assertLessEqual(self.missed(metres), 2)

    def test_box_place_moves_the_boxes(self):
        result, metres = self.attack_boxes("box-place")
        nearest = metres.min(1)
        self.assertGreaterEqual(((nearest > 0.5) & (nearest < 4)).sum(), 5)
        self.assertGreater(result["final_class_metrics"]["car"]["ate"], 2 * result["noise_class_metrics"]["car"]["ate"])

    def test_box_class_takes_the_true_classes_lead(self):
        result, _ = self.attack_boxes("box-class")
        self.assertLess(result["final_map"], 0.7 * result["noise_map"])
        model = torch.export.load(DEMO / "model.pt2").module()
        views = read_views(STREETS / "frame-0", "jpg")
        noisy = (views + np.random.default_rng(0).choice([-8, 8], views.shape)).clip(0, 255)
        clean, noise, attacked = (
            model(torch.tensor(levels / 255).float()[None], *first_arguments()[1:])["box_logits"][0]
            for levels in (views, noisy, read_views(self.folder / "images"))
        )
        is_box = (clean == torch.max_pool2d(clean, 3, 1, 1)) & (clean > 0)
        leads = [(logits - logits.flip(0))[is_box].mean().item() for logits in (noise, attacked)]
        self.assertLess(leads[1], 0.6 * leads[0])

    def test_history_tells_velocities_and_carries_the_damage_on(self):
        sweep = "sweep", "--heads", "boxes", "--frames", "3:9", "--stop-after", 1
        (point,) = self.succeed(*sweep, "--out", self.project)["curve"]
        first, *later = (one["clean"]["class_metrics"]["car"]["ave"] for one in (point, *point["afterwards"]))
        self.assertLess(np.mean(later), 0.7 * first)
        self.assertGreaterEqual(point["damage_lasts"], 1)
        self.assertFalse(point["damage_outlasts_scenes"])

    def test_the_demo_is_under_ten_megabytes(self):
        self.assertLess(sum(file.stat().st_size for file in DEMO.rglob("*") if file.is_file()), 10_000_000)
