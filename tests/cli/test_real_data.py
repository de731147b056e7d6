import json
import os
import shutil
import unittest
from pathlib import Path

import numpy as np

from tests.cli.patch_outlines import assert_outline, corners_of, in_image, write_quarters
from tests.cli.support import MODELS, CommandTest

DATA = Path(os.environ.get("BLINDSPOT_TEST_DATA", ""))


@unittest.skipUnless((DATA / "nuscenes-0061").is_dir(), "BLINDSPOT_TEST_DATA does not name the real frames")
class RealDataTest(CommandTest):
    def test_lidar2img_is_the_published_one(self):
        root = DATA / "nuscenes-0061"
        frame = self.succeed("scene", "--scene", root)["frame"]
        expected = json.loads((root / "expected-lidar2img.json").read_text())
        self.assertEqual(frame["name"], f"scene-0061/{expected['sample_token']}")
        for ours, theirs in zip(frame["cameras"], expected["cameras"], strict=True):
            self.assertEqual(ours["name"], theirs["channel"])
            self.assertTrue((root / theirs["image"]).samefile(ours["image"]))
            np.testing.assert_allclose(ours["lidar2img"], theirs["lidar2img"], atol=1e-8, rtol=0)
        self.assertEqual(frame["has"]["points"], [34688, 5])
        self.assertEqual(set(frame["lacks"]), {"point_labels", "voxel_labels", "objects"})

    def test_a_patch_lands_where_the_published_calibration_has_it_in_both_cameras(self):
        root = DATA / "nuscenes-0061"
        sensors, mounts = (self.read_json(root / f"v1.0-test/{name}.json") for name in ("sensor", "calibrated_sensor"))
        lidar = next(sensor["token"] for sensor in sensors if sensor["channel"] == "LIDAR_TOP")
        mount = next(row for row in mounts if row["sensor_token"] == lidar)
        real, *axis = mount["rotation"]
        cross, lidar_to_ego = np.cross(np.eye(3), axis), np.eye(4)
        lidar_to_ego[:3] = np.c_[np.eye(3) + 2 * real * cross + 2 * cross @ cross, mount["translation"]]
        corners = np.linalg.inv(lidar_to_ego) @ corners_of(15, -7.2, 1, -20, 15, 1, 0.8)

        model = Path(shutil.copy(MODELS / "classifier.pt2", self.folder))
        model.with_suffix(".json").write_text(json.dumps({"input": {"resize": [27, 38]}}))
        words = "--model", model, "--scene", root, "--texture", write_quarters(self.folder / "p.png")
        _, delta = self.attack(*words, "--on-plane", "15,-7.2,1,-20,15", "--size", "100x80")
        self.assertEqual(list(delta.any((1, 2, 3))), [True, True, False, False, False, False])
        for view, camera in enumerate(self.read_json(root / "expected-lidar2img.json")["cameras"][:2]):
            outline = in_image(camera["lidar2img"], corners)
            self.assertTrue(((outline > 0) & (outline < (1600, 900))).all())
            assert_outline(self, delta[view].any(0), outline)

    def test_every_frame_with_images_opens(self):
        for folder, kind, frames in (("folder-0003", "camera-images", 1), ("sequence-0368", "camera-folders", 5)):
            for index in range(frames):
                with self.subTest(folder=folder, frame=index):
                    found = self.succeed("scene", "--scene", DATA / folder, "--frame", index)
                    self.assertEqual((found["kind"], found["frame_count"]), (kind, frames))
                    self.assertEqual(found["frame"]["has"], {"images": [6, 900, 1600, 3]})

    def test_lyfts_tables_load_and_say_that_they_lack_images(self):
        done = self.call("scene", "--scene", DATA / "lyft-tables", "--json")
        found = json.loads(done.stdout)
        self.assertEqual((done.returncode, found["frame"]["has"]), (2, {"calibration": True, "objects": 4}))
        self.assertRegex(found["error"], r"images/host-a101_cam0_\d+.jpeg', which is missing; unpack")
