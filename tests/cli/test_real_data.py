import json
import os
import unittest
from pathlib import Path

import numpy as np

from tests.cli.support import CommandTest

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
