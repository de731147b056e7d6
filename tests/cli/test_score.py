"""`blindspot score`, against nuscenes-devkit."""

import copy
import json
import math
import os
import shutil
import unittest
from pathlib import Path

import numpy as np

from tests.cli.scoring import ScoringTest
from tests.scene.synthetic_drives import RACK, random_results, write_drives
from tools.benchmark import devkit

DATA = Path(os.environ.get("BLINDSPOT_TEST_DATA", ""))
MINI_TRAIN = {"scene-0061": 9, "scene-0553": 6, "scene-0655": 1, "scene-0757": 7}


class AgainstDevkit(ScoringTest):
    def test_random_results_over_several_scenes(self):
        for seed in range(4):
            with self.subTest(seed=seed):
                write_drives(self.root, MINI_TRAIN, seed=seed, has_images=False)
                ours = self.score(random_results(self.root, seed))
                self.assert_as_devkit(ours, "mini_train")
                self.assertEqual((ours["split"], ours["samples"], ours["map_classes"]), ("mini_train", 23, 9))
                self.assertEqual([ours["class_metrics"][name]["ap"] for name in ("truck", "trailer")], [0, 0])
                self.assertGreater(ours["map"], 0.1)

    def test_racks_and_the_order_of_tied_samples_both_count(self):
        write_drives(self.root, MINI_TRAIN, has_images=False)
        results = random_results(self.root, 0)
        first = self.score(results)["map"]
        results["results"] = dict(reversed(results["results"].items()))
        turned = self.score(results)
        self.assert_as_devkit(turned, "mini_train")
        self.assertGreater(abs(turned["map"] - first), 1e-4)
        table = self.root / "v1.0-mini/category.json"
        table.write_text(table.read_text().replace(f'"{RACK}"', '"animal"'))
        self.assertGreater(abs(self.score(results)["map"] - turned["map"]), 1e-4)

    def test_odd_boxes_that_the_devkit_takes(self):
        write_drives(self.root, has_images=False)
        results = random_results(self.root, 1)
        results["results"]["0916k1"] = []
        for index, box in enumerate(box for boxes in results["results"].values() for box in boxes):
            box["detection_score"] = [box["detection_score"] * 3, str(box["detection_score"]), 1][index % 3]
            box["num_pts"] = 0 if index % 7 == 0 else -1
        self.assert_as_devkit(self.score(results), "mini_val")


@unittest.skipUnless((DATA / "nuscenes-0061-boxes").is_dir(), "BLINDSPOT_TEST_DATA does not name the real boxes")
class RealBoxes(ScoringTest):
    def test_the_figures_are_the_devkits_with_and_without_velocities(self):
        given, tables = DATA / "nuscenes-0061-boxes", self.root / "v1.0-mini"
        tables.mkdir(parents=True)
        for table in (*(DATA / "nuscenes-0061/v1.0-test").iterdir(), *(given / "tables").iterdir()):
            shutil.copyfile(table, tables / table.name)
        results, expected = (
            self.read_json(given / f"{name}.json") for name in ("synthetic-results", "expected-metrics")
        )
        self.assert_figures(self.score(results), devkit.figures_of(expected["tables"]))

        # A sample one second later, which has no files, gives each box the velocity that it really had.
        samples, boxes = (self.read_json(tables / f"{name}.json") for name in ("sample", "sample_annotation"))
        own = next(sample for sample in samples if sample["token"] == boxes[0]["sample_token"])
        samples.append({**own, "token": "later", "timestamp": own["timestamp"] + 10**6})
        velocities = {tuple(box["translation"]): box["velocity"] for box in self.read_json(given / "boxes.json")}
        for box in list(boxes):
            if (velocity := velocities[tuple(box["translation"])]) and None not in velocity:
                there = list(np.add(box["translation"], [*velocity, 0]))
                boxes.append({**box, "token": f"after-{box['token']}", "sample_token": "later", "translation": there})
                box["next"] = boxes[-1]["token"]
        for name, rows in (("sample", samples), ("sample_annotation", boxes)):
            (tables / f"{name}.json").write_text(json.dumps(rows))
        self.assert_figures(self.score(results), devkit.figures_of(expected["with_velocity"]))


class Reading(ScoringTest):
    def setUp(self):
        super().setUp()
        write_drives(self.root, has_images=False)
        self.sound = random_results(self.root, 0)

    def refused(self, results, *words):
        self.results.write_text(results if isinstance(results, str) else json.dumps(results))
        return self.refusal(2, "score", "--scene", self.root, "--results", self.results, *words)

    def with_samples(self, **samples):
        return {"results": self.sound["results"] | samples}

    def test_a_bad_box_is_refused_by_name_and_place(self):
        for key, value, cause in (
            ("detection_name", "tram", "detection_name 'tram'"),
            ("attribute_name", "vehicle.flying", "attribute_name 'vehicle.flying'"),
            ("translation", [1, math.nan, 2], "NaN or null in its 'translation'"),
            ("rotation", [1, 0, None, 0], "NaN or null in its 'rotation'"),
            ("detection_score", math.nan, "NaN or null in its 'detection_score'"),
            ("detection_score", "high", "'detection_score' that is not a number"),
            ("velocity", [0, math.nan], "NaN or null in its 'velocity'"),
            ("velocity", [math.inf, 0], "infinity in its 'velocity'"),
            ("velocity", [0, 0, 0], "'velocity' that is not 2 numbers"),
            ("size", [1, 0, 1], "'size' that is not above 0"),
            ("sample_token", "0103k0", "sample_token of another, '0103k0'"),
            *((key, ..., f"no '{key}'") for key in self.sound["results"]["0916k1"][2]),
        ):
            with self.subTest(cause):
                results = copy.deepcopy(self.sound)
                box = results["results"]["0916k1"][2]
                box.pop(key) if value is ... else box.update({key: value})
                self.assertRegex(self.refused(results), rf"box 3 \(index 2\) of the sample '0916k1' has .*{cause}")

    def test_samples_must_be_those_of_the_split(self):
        box = self.sound["results"]["0103k1"][0]
        self.assertEqual(self.score(self.with_samples(**{"0103k1": [box] * 500}))["samples"], 7)
        text = json.dumps(self.sound)
        for results, cause in (
            (self.with_samples(**{"0103k1": [box] * 501}), "of the sample '0103k1' is more than the 500"),
            (self.with_samples(stranger=[]), "the sample 'stranger', which is not in the tables"),
            (self.with_samples(**{"0103k1": box}), "the sample '0103k1' is not a list of boxes"),
            (self.with_samples(**{"0103k1": [7]}), "of the sample '0103k1' is not an object"),
            (text.replace('"results": {', '"results": {"0103k1": [], '), "'0103k1' (frame 1, in scene-0103) twice"),
            ({"results": {"0103k0": []}}, "lacks the sample '0103k1' (frame 1, in scene-0103) and 5 more of the 7"),
            ({"results": {}}, "has no samples"),
            ({"results": []}, "'results' is not an object"),
            (self.sound["results"], "has no 'results'"),
            ([box], "not an object with 'meta' and 'results'"),
            (text[:-9], "is cut short"),
            (text.replace('"size":', '"size"', 1), "is not JSON at byte"),
        ):
            with self.subTest(cause):
                self.assertIn(cause, self.refused(results))

    def test_the_split_is_found_or_chosen_and_frames_take_a_part(self):
        write_drives(self.root, {"scene-0061": 2, "scene-0103": 4, "scene-0916": 3}, has_images=False)
        results = random_results(self.root, 0)
        self.assertEqual(self.score(results)["split"], "all")
        self.assertIn("in scene-0061), which is not in mini_val", self.refused(results, "--split", "mini_val"))
        train = self.score(results, "--split", "mini_train", "--frames", ":")
        self.assertIn("1 of the 8 scenes of mini_train", train["warnings"][0]["message"])
        part = self.score(results, "--frames", "2:")
        results["results"] = {token: boxes for token, boxes in results["results"].items() if token[:4] != "0061"}
        whole = self.score(results)
        self.assertEqual((whole["split"], whole["samples"], whole["warnings"]), ("mini_val", 7, []))
        self.assert_figures(part, whole)

    def test_a_file_as_editors_save_it_gives_the_same_figures(self):
        plain = self.score(self.sound)
        self.sound["about"] = {"results": [{"a": None}], "by": "Zoë"}
        text = json.dumps(dict(reversed(self.sound.items())), indent="\t", ensure_ascii=False)
        self.results.write_text(text + "\n\n", encoding="utf-8-sig", newline="\r\n")
        self.assertEqual(self.succeed("score", "--scene", self.root, "--results", self.results), plain)

    def test_the_summary_says_that_absent_classes_count_as_zero(self):
        figures = self.score(self.sound)
        text = self.call("score", "--scene", self.root, "--results", self.results).stdout
        self.assertIn(f"mAP {figures['map']:.3g}, NDS {figures['nds']:.3g} ({figures['map_classes']} of the 10", text)
        self.assertIn("absent classes count as zero), in 7 samples of the mini_val split", text)
        self.assertRegex(text, rf"\ncar +{figures['class_metrics']['car']['ap']:.3f} ")

    def test_a_scene_without_truth_is_refused(self):
        (self.root / "v1.0-mini/sample_annotation.json").write_text("[]")
        self.assertIn("have no annotations", self.refused(self.sound))
        shutil.rmtree(self.root)
        self.root = self.scene()
        self.assertIn("has no nuScenes tables", self.refused(self.sound))
