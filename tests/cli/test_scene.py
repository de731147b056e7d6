"""Scenes of every kind, through `blindspot scene` and the commands that take one. The data is synthetic."""

import json
import shutil
import signal
import zipfile

import numpy as np
from PIL import Image

from tests.cli.support import CAMERAS, MODELS, CommandTest
from tests.scene.synthetic_nuscenes import lidar2img, write_root

EVERY_PART = {"images", "calibration", "points", "point_labels", "voxel_labels", "objects"}


class TablesTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.root = write_root(self.folder / "nuScenes é")
        self.tables = self.root / "v1.0-mini"

    def describe(self, *words, scene=None):
        return self.succeed("scene", "--scene", scene or self.root, *words)

    def rewrite(self, table, change):
        path = self.tables / f"{table}.json"
        path.write_text(json.dumps([new for row in json.loads(path.read_bytes()) if (new := change(row))]))

    def assert_calibrated(self, frame, keyframe, scale=1):
        self.assertEqual(tuple(camera["name"] for camera in frame["cameras"]), CAMERAS)
        for camera in frame["cameras"]:
            expected = np.diag([scale, scale, 1, 1]) @ lidar2img(keyframe, camera["name"])
            np.testing.assert_allclose(camera["lidar2img"], expected, atol=1e-8)

    def images_at(self, *names):
        for name in names:
            (path := self.folder / "set" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (8, 8)).save(path)
        found = self.succeed("scene", "--scene", self.folder / "set")
        return found["kind"], found["frame_count"]

    def test_times_in_seconds_and_a_stray_among_them(self):
        times = (
            f"{camera}/1532402927.{tenths}0{index}.png" for index, camera in enumerate(CAMERAS) for tenths in (1, 6)
        )
        self.assertEqual(self.images_at(*times, "CAM_FRONT/preview2.png"), ("camera-folders", 2))

    def test_front_and_back_can_be_classes_and_photographs(self):
        names = "front/a.png", "rear/a.png", "side/a.png", "side/b.png", "side/back.png"
        self.assertEqual(self.images_at(*names), ("labelled-images", 5))

    def test_a_root_lists_its_scenes_and_a_frames_parts(self):
        found = self.describe("--frame", 4)
        listed = [(scene["name"], scene["first_frame"], scene["frame_count"]) for scene in found["scenes"]]
        self.assertEqual((found["kind"], listed), ("nuscenes", [("scene-0002", 0, 3), ("scene-0010", 3, 2)]))
        self.assertEqual((set(found["frame"]["has"]), found["frame"]["lacks"]), (EVERY_PART, {}))
        self.assert_calibrated(found["frame"], 1)
        for other in (self.tables, self.tables / "scene.json"):
            self.assertEqual(self.describe("--frame", 4, scene=other), found)
        self.assertEqual(self.succeed("scene", "--scene", ".", "--frame", 4, cwd=self.tables), found)
        text = self.call("scene", "--scene", self.root).stdout
        for part in ("5 frames", "Parked truck, Straße", "scene-0002/02k0", f"{lidar2img(0, 'CAM_BACK')[0, 3]:.4f}"):
            self.assertIn(part, text)

    def test_of_several_versions_trainval_is_taken_and_the_others_are_named(self):
        write_root(self.root, "v1.0-trainval")
        (self.tables / "scene.json").unlink()
        found = self.describe()
        self.assertEqual(found["scenes"][0]["name"], "scene-0002")
        self.assertIn("for v1.0-mini, give its folder", found["notes"][0])

    def test_other_dialects_give_the_same_frame(self):
        expected = self.describe()
        self.rewrite("sample", lambda row: row | {"timestamp": row["timestamp"] + 0.25, "extra": {"token": [None]}})
        self.rewrite("ego_pose", lambda row: row | {"rotation": [2 * part for part in row["rotation"]]})
        self.rewrite("sample_annotation", lambda row: row | {"velocity": [float("nan"), -float("inf")]})
        self.rewrite("sensor", lambda row: row | {"channel": row["channel"].lower()})
        self.rewrite("sample_data", lambda row: dict(reversed(row.items())) | {"is_key_frame": None, "width": None})
        for path in self.tables.iterdir():
            path.write_bytes(b"\xef\xbb\xbf" + json.dumps(json.loads(path.read_bytes()), indent=1).encode())
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        found = self.describe()
        self.assertEqual((found["scenes"], found["frame"]["has"]), (expected["scenes"], expected["frame"]["has"]))
        self.assert_calibrated(found["frame"], 0)

    def test_smaller_images_get_intrinsics_to_match(self):
        for image in self.root.glob("samples/*/*.png"):
            Image.open(image).resize((32, 18)).save(image)
        self.assert_calibrated(self.describe()["frame"], 0, scale=0.5)

    def test_a_frame_opens_with_whatever_is_left(self):
        lacking = set()
        for gone, parts in (
            ("v1.0-mini/lidarseg.json", []),
            ("v1.0-mini/instance.json", []),
            ("gts", ["voxel_labels"]),
            ("lidarseg", ["point_labels"]),
            ("samples/LIDAR_TOP", ["points"]),
            ("v1.0-mini/sample_annotation.json", ["objects"]),
            ("v1.0-mini/ego_pose.json", ["calibration"]),
            ("v1.0-mini/calibrated_sensor.json", []),
            ("v1.0-mini/scene.json", []),
            ("v1.0-mini/sample.json", []),
        ):
            with self.subTest(gone):
                shutil.move(self.root / gone, self.folder)
                lacking.update(parts)
                found = self.describe()
                self.assertEqual((found["frame_count"], set(found["frame"]["lacks"])), (5, lacking))
                self.assertEqual(set(found["frame"]["has"]), EVERY_PART - lacking)

    def test_damaged_extras_are_named_and_left_out(self):
        occupancy, labels = self.root / "gts/scene-0002/02k0/labels.npz", next(self.root.glob("lidarseg/*/02k0*"))
        for array, cause in (
            (np.array([[[{}]]]), "whole numbers"),
            (np.zeros((4, 3), "u1"), "three axes"),
            (np.full((1, 1, 1), -1), "outside 0 to 255"),
        ):
            np.savez(occupancy, semantics=array)
            self.assertIn(cause, self.describe()["frame"]["lacks"]["voxel_labels"])
        with zipfile.ZipFile(occupancy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("semantics.npy", bytes(257 * 2**20))
        self.assertIn("limit of 256 MiB", self.describe()["frame"]["lacks"]["voxel_labels"])
        for contents, cause in ((bytes(31), "31 labels for 32 points"), (bytes([32] * 32), "label 32")):
            labels.write_bytes(contents)
            self.assertIn(cause, self.describe()["frame"]["lacks"]["point_labels"])
        for scan in self.root.glob("samples/LIDAR_TOP/*"):
            scan.write_bytes(scan.read_bytes()[:-3])
        done = self.call("plan", "--model", MODELS / "ranker.pt2", "--scene", self.root)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, "Warning: The lidar file .* is cut short")

    def test_unsound_tables_are_refused(self):
        path = self.tables / "ego_pose.json"
        sound = path.read_bytes()
        for contents, cause in (
            (b"", "cut short"),
            (sound[:-40], "cut short"),
            (sound.replace(b":", b"=", 1), "not JSON at byte"),
            (sound.decode().encode("utf-16"), "save it as UTF-8"),
            (b'{"rows": []}', "not an object in a list"),
            (b'[{"a": ' + b"[" * 10**6, "limit of 32 levels"),
            (b'[{"a": "' + b"a" * 17 * 2**20, "limit of 16 MiB"),
            (sound.replace(b'"rotation": [', b'"rotation": [1,'), "row 1 has a 'rotation' that is not 4 numbers"),
        ):
            with self.subTest(cause):
                path.write_bytes(contents)
                message = self.refusal(2, "scene", "--scene", self.root)
                self.assertIn(str(path), message)
                self.assertIn(cause, message)

    def test_a_partial_download_names_a_frame_that_is_there(self):
        for image in self.root.glob("samples/*/log+02*"):
            image.unlink()
        done = self.call("scene", "--scene", self.root, "--json")
        found = json.loads(done.stdout)
        self.assertEqual((done.returncode, [scene["has_images"] for scene in found["scenes"]]), (2, [False, True]))
        self.assertIn("such as 3", found["error"])
        self.assert_calibrated(found["frame"], 0)

    def test_indexing_shows_progress_once_and_can_be_interrupted(self):
        write_root(self.root, sweeps=1_000_000)
        process = self.launch("scene", "--scene", self.root)
        self.assertIn("Indexing the tables", process.stderr.readline())
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), 130)
        self.assertIn("Indexing the tables", self.call("scene", "--scene", self.root).stderr)
        self.assertEqual(self.call("scene", "--scene", self.root).stderr, "")

    def test_samples_without_tables_are_grouped_by_time(self):
        images = [[camera["image"] for camera in self.describe("--frame", n)["frame"]["cameras"]] for n in range(5)]
        shutil.rmtree(self.tables)
        for scene in (self.root, self.root / "samples"):
            for index, expected in enumerate(images):
                found = self.describe("--frame", index, scene=scene)
                self.assertEqual([camera["image"] for camera in found["frame"]["cameras"]], expected)
        self.assertEqual([scene["name"] for scene in found["scenes"]], ["log+02", "log+10"])
        self.assertEqual((found["kind"], set(found["frame"]["has"])), ("camera-folders", {"images", "points"}))

    def test_a_stored_run_keeps_its_frames_name_and_is_checked(self):
        self.attack("--model", MODELS / "ranker.pt2", "--scene", self.root, "--frame", 3, "--steps", 1)
        self.succeed("export", self.project, "--report", self.folder / "report.html")
        self.assertIn("frame 3 (scene-0010/10k0): 6 views", (self.folder / "report.html").read_text())
        inside = self.root / "samples/CAM_BACK"
        self.assertIn("is part of the run's scene", self.refusal(2, "export", self.project, "--images", inside))
        self.sql("UPDATE frames SET json = json_remove(json, '$.objects[0].corners[0]')")
        self.assertIn(
            "eight corners", self.refusal(2, "export", self.project, "--run", 1, "--images", self.folder / "x")
        )


class ImagesTest(CommandTest):
    def test_a_model_without_a_card_attacks_images_that_name_no_camera(self):
        model, photos = shutil.copy(MODELS / "rig-1.pt2", self.folder), self.folder / "photos"
        for name, grey in (("cat/b.png", 50), ("cat/c.png", 100), ("dog/a.png", 150)):
            (photos / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (64, 36), grey).save(photos / name)
        for scene, frame, grey, row in (
            (photos / "cat/b.png", 0, 50, "b.png, frame 0: 1 view of"),
            (photos / "cat", 1, 100, "cat, frame 1 (c.png): 1 view of"),
            (photos, 2, 150, "photos, frame 2 (dog/a.png): 1 view of"),
        ):
            with self.subTest(row):
                words = "--model", model, "--scene", scene, "--frame", frame, "--region", "image:0,0,8,8"
                _, delta = self.attack(*words, "--steps", 1)
                self.assertEqual(
                    (delta.shape, delta[..., :8].any(), delta[..., 8:].any()), ((1, 3, 36, 64), True, False)
                )
                self.assertEqual(Image.open(self.folder / "images/image.png").getpixel((20, 20)), (grey,) * 3)
                self.succeed("export", self.project, "--report", self.folder / "report.html")
                self.assertIn(row, (self.folder / "report.html").read_text())
        self.assertTrue(self.succeed("replay", self.project, "--verify")["verified"])
        self.assertIn("part of the run's scene", self.refusal(2, "export", self.project, "--images", photos / "cat"))
        self.succeed("export", self.project, "--images", photos / "attacked")
        self.assertEqual(self.succeed("scene", "--scene", photos, "--frame", 2)["frame"]["has"]["view_classes"], [1])
