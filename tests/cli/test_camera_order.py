"""Arrays that are stored by view, under a card that has its cameras in another order."""

import json
import shutil

import numpy as np

from tests.cli.support import CAMERAS, MODELS, CommandTest

ORDER = [3, 0, 5, 1, 2, 4]


class CameraOrderTest(CommandTest):
    def setUp(self):
        super().setUp()
        model = shutil.copy(MODELS / "classifier.pt2", self.folder / "other.pt2")
        model.with_suffix(".json").write_text(json.dumps({"cameras": [CAMERAS[view] for view in ORDER]}))
        self.other = "--model", model, "--scene", self.scene()

    def notes(self):
        """Of the newest run."""
        return self.sql(
            "SELECT json_extract(json, '$.message') FROM events"
            " WHERE json_extract(json, '$.code') = 'camera-order-assumed' AND run_id = (SELECT max(id) FROM runs)"
        )

    def exported(self):
        _, delta = self.attack(*self.inputs(), "--steps", 1, "--views", "CAM_FRONT,CAM_BACK")
        return delta, (self.folder / "images").rename(self.folder / "first") / "delta.npy"

    def test_each_camera_gets_its_own_view_of_an_overlay(self):
        delta, overlay = self.exported()
        _, applied = self.attack(*self.other, "--overlay", overlay)
        np.testing.assert_allclose(applied, delta[ORDER], atol=1e-7)
        self.assertEqual(self.notes(), [])

    def test_each_camera_gets_its_own_view_of_a_vector(self):
        def product(*words):
            self.succeed("mean-gradient", *self.other, *words, "--out", self.folder / "product.npz")
            return np.load(self.folder / "product.npz")["hvp.pixels"]

        _, gradient = self.gradient(*self.inputs())
        self.succeed("mean-gradient", *self.inputs(), "--out", self.folder / "mean.npz")
        np.save(self.folder / "by hand.npy", gradient[ORDER])
        expected = product("--hvp", self.folder / "by hand.npy", "--project", self.project)
        self.assertIn("The vector", self.notes()[0][0])
        for name in ("gradient", "mean.npz"):
            self.assertLess(
                np.linalg.norm(product("--hvp", self.folder / name) - expected), 1e-4 * np.linalg.norm(expected)
            )

    def test_without_a_list_the_cards_order_is_taken_and_said_once(self):
        delta, overlay = self.exported()
        np.save(bare := self.folder / "bare.npy", delta[ORDER])
        _, applied = self.attack(*self.other, "--overlay", bare)
        np.testing.assert_allclose(applied, delta[ORDER], atol=1e-7)
        self.assertIn("in the card's order: CAM_BACK, CAM_FRONT,", self.notes()[0][0])

        shards = self.folder / "shards"
        for index, path in enumerate((bare, shutil.copy(bare, overlay.with_name("copy.npy")))):
            devices = "--device", "cpu,cpu" if index else "cpu"
            self.succeed("sweep", *self.other, "--overlay", path, "--shard", f"{index}/2", *devices, "--out", shards)
        self.succeed("merge", shards, "--out", self.project)
        self.assertEqual(len(self.notes()), 1)

    def test_a_list_is_matched_by_name_or_refused_with_the_cause(self):
        delta, overlay = self.exported()
        listed = overlay.with_name("delta.npy.cameras.json")
        self.assertEqual(self.read_json(listed), {"cameras": list(CAMERAS)})
        for text, cause in (
            (json.dumps({"cameras": [*CAMERAS[:5], "roof"]}), "not the model's 'CAM_BACK_RIGHT'"),
            (json.dumps({"cameras": CAMERAS[:5]}), "names 5 cameras, but its array has 6 views"),
            ("{}", 'has no "cameras"'),
            ("CAM_FRONT", "is not valid JSON"),
        ):
            listed.write_text(text)
            self.assertIn(cause, self.refusal(2, "attack", *self.other, "--overlay", overlay, "--out", self.project))

        np.save(overlay, np.concatenate([np.full_like(delta[:1], 0.5), delta]))
        listed.write_text(json.dumps({"cameras": ["roof", *(name[4:].lower() for name in CAMERAS)]}))
        np.testing.assert_allclose(self.attack(*self.other, "--overlay", overlay)[1], delta[ORDER], atol=1e-7)
