"""Objects, their gradients, and attacks on one of them, on models whose answers are known."""

import shlex
import tempfile
from pathlib import Path

import numpy as np

from tests.cli.known_objects import PATCH, write_all
from tests.cli.support import CommandTest


class KnownTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.models = Path(folder.name)
        cls.drive = write_all(cls.models)

    def on(self, model):
        return "--model", self.models / f"{model}.pt", "--scene", self.drive

    def run_on(self, model, *words):
        return self.succeed("attack", *self.on(model), *words, "--out", self.project)

    @staticmethod
    def by_name(result):
        return {row["name"]: row for row in result["objects"]}

    def fates(self, result):
        return {name: row["fate"] for name, row in self.by_name(result).items()}


class Objects(KnownTest):
    def test_a_detector_lists_its_boxes_with_distances_and_cameras(self):
        objects = self.by_name(self.succeed("objects", *self.on("detector")))
        self.assertEqual(list(objects), ["bus 1", "car 1", "truck 1"])
        car = objects["car 1"]
        self.assertAlmostEqual(car["distance"], 12, places=4)
        self.assertAlmostEqual(car["clean_score"], 1 / (1 + np.exp(-2.9)), places=4)
        # Its near face is 10 m from a camera at 1.5 m with a focal length of 48, and 2 m wide and high.
        np.testing.assert_allclose(car["cameras"].pop("CAM_FRONT"), [27.2, 15.6, 9.6, 9.6], atol=0.5)
        self.assertEqual(car["cameras"], {})
        self.assertEqual(set(objects["truck 1"]["cameras"]), {"CAM_FRONT", "CAM_FRONT_LEFT"})

    def test_a_map_lists_the_data_sets_boxes_or_else_its_parts(self):
        for model, names in (
            ("map", ["bus 1", "car 1", "truck 1"]),
            ("volume", ["bus 1", "car 1", "truck 1"]),
            ("unnamed", ["class3 1", "class1 1", "class2 1"]),
        ):
            with self.subTest(model):
                objects = self.succeed("objects", *self.on(model))["objects"]
                self.assertEqual([row["name"] for row in objects], names)
                self.assertEqual([row["clean_score"] for row in objects], [1, 1, 1])
                self.assertAlmostEqual(objects[1]["distance"], 12, delta=0.01)

    def test_an_objects_gradient_is_its_own_alone(self):
        for model, name in (("detector", "car:1"), ("flat", "car 1"), ("volume", "car:1"), ("unnamed", "class1:1")):
            with self.subTest(model):
                result, gradient = self.gradient(*self.on(model), "--object", name)
                shares = result["gradient_shares"]
                self.assertAlmostEqual(shares["CAM_FRONT"] / shares["CAM_BACK"], 3, places=4)
                self.assertAlmostEqual(sum(shares.values()), 1)
                self.assertTrue((gradient[0][(..., *PATCH)] < 0).all())
                self.assertEqual(np.count_nonzero(gradient[[0, 2]]), 3 * 64)
                self.assertNotIn("zero-gradient", [warning["code"] for warning in result["warnings"]])

    def test_each_goal_is_met_and_told(self):
        for model in ("detector", "flat"):
            for goal, fate, became in (
                (("--goal", "vanish"), "lost", None),
                (("--target", "truck"), "lost", 1),
                (("--goal", "class"), "lost", 1),
                (("--goal", "move"), *(("moved", None) if model == "detector" else ("lost", 0))),
            ):
                with self.subTest(model=model, goal=goal):
                    objects = self.by_name(self.run_on(model, "--object", "car:1", *goal))
                    self.assertEqual((objects["car 1"]["fate"], objects["car 1"]["became"]), (fate, became))
                    self.assertEqual((objects["truck 1"]["fate"], objects["bus 1"]["fate"]), ("kept", "kept"))
        stored = self.succeed("objects", self.project, "--run", 4)
        self.assertAlmostEqual(self.by_name(stored)["car 1"]["moved_metres"], 0.3 * 8, places=3)

    def test_the_table_counts_as_the_figures_do(self):
        for model in ("detector", "flat"):
            result = self.run_on(model)
            fates = list(self.fates(result).values())
            self.assertEqual(fates.count("lost"), result["final_detections_lost"])
            self.assertEqual(fates.count("invented"), result["final_detections_gained"])
            self.assertGreaterEqual(fates.count("lost"), 2)

    def test_its_own_pixels_all_others_and_its_strongest(self):
        def changed(pixels):
            _, delta = self.attack(*self.on("detector"), "--object", "car:1", "--pixels", pixels)
            return np.abs(delta).max(1) > 0

        own, others = changed("own"), changed("others")
        self.assertEqual(np.argwhere(own).min(0).tolist(), [0, 15, 27])
        self.assertEqual(np.argwhere(own).max(0).tolist(), [0, 25, 36])
        np.testing.assert_array_equal(own, ~others)
        strongest = changed(f"strongest:{64 / own.size}")
        self.assertTrue(strongest[0][PATCH].all())
        self.assertEqual(strongest.sum(), 64)

    def test_the_copied_command_repeats_the_run(self):
        first = self.run_on(
            "detector",
            "--object",
            "car:1",
            "--target",
            "truck",
            "--pixels",
            "others",
            "--smallest-eps",
            "--eps",
            "20/255",
        )
        command = shlex.split(self.succeed("export", self.project, "--command")["command"])
        again = self.succeed(*command[1:], cwd=self.folder)
        self.assertEqual(again["trials"], first["trials"])
        self.assertIsNotNone(first["smallest_eps"])

    def test_what_makes_no_sense_is_refused(self):
        for model, words, cause in (
            ("detector", ("--object", "car:2"), "bus 1, car 1, truck 1"),
            ("detector", ("--object", "car:1", "--goal", "fly"), "vanish, class or move"),
            ("detector", ("--object", "car:1", "--target", "car"), "has already"),
            ("detector", ("--object", "car:1", "--loss", "invent"), "excludes"),
            ("detector", ("--object", "car:1", "--pixels", "own", "--views", "CAM_BACK"), "selects the pixels itself"),
            ("detector", ("--object", "all"), "--smallest-eps"),
            ("detector", ("--patch", "--smallest-eps"), "no eps"),
            ("map", ("--object", "car:1", "--goal", "move"), "detector's box"),
        ):
            with self.subTest(words):
                self.assertIn(cause, self.refusal(2, "attack", *self.on(model), *words, "--out", self.project))
                self.assertFalse(self.project.exists())


class Comparing(KnownTest):
    def test_two_models_on_one_frame(self):
        for model in ("detector", "sturdy"):
            self.run_on(model, "--object", "car:1", "--eps", "4/255", "--name", f"<{model}>")
        runs = self.succeed("runs", self.project)["runs"]
        self.assertEqual([(run["name"], run["eps"]) for run in runs], [("<detector>", 4 / 255), ("<sturdy>", 4 / 255)])
        compared = self.succeed("compare", self.project, "--run", 1, "--with", 2)
        self.assertEqual([row["name"] for row in compared["settings"] if row["differs"]], ["Model"])
        (car,) = (row for row in compared["objects"] if row["differs"])
        self.assertEqual(car["name"], "car 1")
        self.assertEqual([text.split(",")[0] for text in car["values"]], ["lost", "kept"])

    def test_the_worst_frame_comes_first_and_is_rebuilt(self):
        words = *self.on("map"), "--vanish", "car", "--eps", "1/255,2/255"
        sweep = self.succeed("sweep", *words, "--out", self.project)
        # Only in the darker frame does the car go, with 8 of the 1,600 cells.
        self.assertEqual(sweep["worst_frames"][0], {"frame": 1, "damage": 8 / 1600})
        self.assertEqual([frame["damage"] for frame in sweep["worst_frames"][1:]], [0, 0])
        rebuilt = self.succeed("replay", self.project, "--frame", 1, "--eps", "1/255")
        self.assertEqual((rebuilt["run"], rebuilt["bit_identical"], self.fates(rebuilt)["car 1"]), (2, True, "lost"))
        self.assertIn("has not scored frame 7", self.refusal(2, "replay", self.project, "--frame", 7))

    def test_a_held_out_frame_is_rebuilt_with_the_universal_perturbation(self):
        self.succeed("universal", *self.on("map"), "--held-out", 1, "--steps", 3, "--out", self.project)
        (frame,) = self.succeed("export", self.project, "--command")["frames"]
        rebuilt = self.succeed("replay", self.project, "--frame", 2)
        self.assertAlmostEqual(rebuilt["final_loss"], frame["final_loss"], delta=1e-4 * frame["final_loss"])
