"""nuScenes' official splits, on synthetic tables that have real scenes' names."""

import hashlib
import json
import os
import shlex
import subprocess

from tests.cli.support import MODELS, CommandTest
from tests.scene.synthetic_nuscenes import write_root

# Frames 0 and 1 are of train, 2 and 3 of val, 4 of train, and 5 to 7 of val.
TRAINVAL = {"scene-0001": (2, ""), "scene-0003": (2, ""), "scene-0004": (1, "An arrival"), "scene-0012": (3, "")}
VAL = [2, 3, 5, 6, 7]
# From the devkit's splits.py: how many scenes, and how the SHA-256 of their sorted names, joined by spaces, begins.
OFFICIAL = {
    "train": (700, "10b2148caad20bbd"),
    "val": (150, "d3693b41245bb2a3"),
    "test": (150, "bd0a56fac042147b"),
    "mini_train": (8, "495168bc114d0864"),
    "mini_val": (2, "f6a4a1c573ec4c6c"),
}


def numbers(result):
    return [frame["frame"] for frame in result["frames"]]


class SplitTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.root = write_root(self.folder / "root", "v1.0-trainval", scenes=TRAINVAL)
        self.words = "--model", MODELS / "ranker.pt2", "--scene", self.root

    def stored_split(self):
        return self.sql("SELECT json_extract(spec, '$.split') FROM runs ORDER BY id")[-1][0]

    def taken(self, *words, command="sweep"):
        result = self.succeed(command, *self.words, "--steps", 1, *words, "--out", self.project)
        return numbers(result), self.stored_split()

    def listing(self, version, names, *words):
        """Of tables that have a keyframe for each of these scenes, and no images."""
        tables = {
            "scene": [{"token": name, "name": name} for name in names],
            "sample": [{"token": name, "scene_token": name} for name in names],
            "sample_data": [{"sample_token": name, "filename": "samples/CAM_FRONT/0.jpg"} for name in names],
        }
        (folder := self.folder / "bare" / version).mkdir(parents=True, exist_ok=True)
        for table, rows in tables.items():
            (folder / f"{table}.json").write_text(json.dumps(rows))
        return json.loads(self.call("scene", "--scene", folder, *words, "--json").stdout)

    def test_the_lists_are_the_devkits(self):
        every = [f"scene-{number:04}" for number in range(1200)] + ["scene-3", "scene-0003b", "scene-003x"]
        for split, expected in OFFICIAL.items():
            names = [scene["name"] for scene in self.listing("v1.0-trainval", every, "--split", split)["scenes"]]
            digest = hashlib.sha256(" ".join(sorted(names)).encode()).hexdigest()
            self.assertEqual((len(names), digest[:16]), expected, split)

    def test_only_trainval_has_a_default_and_a_renamed_copy_is_known_by_its_scenes(self):
        mini = "scene-0061", "scene-0103", "scene-0553"
        for version, names, splits, default in (
            ("v1.0-trainval", mini, ["train", "val", "val"], "val"),
            ("v1.0-trainval", ["scene-0001"], ["train"], "val"),
            ("v1.0-mini", mini, ["mini_train", "mini_val", "mini_train"], "all"),
            ("v1.0-mini", ["scene-0003"], [None], "all"),
            ("v1.0-test", ["scene-0077"], ["test"], "all"),
            ("copy", mini, ["mini_train", "mini_val", "mini_train"], "all"),
            ("copy", ["scene-0001", "scene-0003"], ["train", "val"], "val"),
            ("v1.01-train", ["host-a101-lidar0"], [None], "all"),
        ):
            found = self.listing(version, names)
            self.assertEqual(([one.get("split") for one in found["scenes"]], found["default_split"]), (splits, default))

    def test_jobs_over_trainval_take_val_and_frames_keep_their_numbers(self):
        self.assertEqual(self.taken(), (VAL, "val"))
        self.assertEqual(self.taken("--split", "train"), ([0, 1, 4], "train"))
        self.assertEqual(self.taken("--split", "all", "--frames", "1:3"), ([1, 2], "all"))
        self.assertEqual(self.taken("--split", "all", "--frames", ":2"), ([0, 1], "train"))
        self.assertEqual(self.taken("--held-out", 4, command="universal"), (VAL[1:], "val"))
        done = self.call("mean-gradient", *self.words, "--out", self.folder / "g.npz", "--json")
        self.assertEqual(numbers(json.loads(done.stdout)), VAL)
        self.assertIn("5 of the 8 frames", done.stderr)

    def test_a_single_frame_has_its_own_split(self):
        for frame, split in ((0, "train"), (2, "val")):
            self.succeed("attack", *self.words, "--frame", frame, "--steps", 1, "--out", self.project)
            self.assertEqual(self.stored_split(), split)

    def test_a_copied_command_takes_the_same_frames(self):
        def repeated():
            words = shlex.split(self.succeed("export", self.project, "--command")["command"])
            return numbers(self.succeed(*words[1:], cwd=self.folder))

        self.assertEqual(self.taken("--frames", "::2"), ([2, 6], "val"))
        self.assertEqual(repeated(), [2, 6])
        self.taken("--split", "all", "--frames", "1:3")
        self.sql("UPDATE runs SET spec = json_remove(spec, '$.split', '$.data_set.content_sha256')")  # As in format 2.
        self.sql("UPDATE events SET json = json_remove(json, '$.rules')")
        self.assertEqual(repeated(), [1, 2])

    def test_the_split_holds_through_a_slurm_array_resume_and_merge(self):
        script, shards = self.folder / "job.sh", self.folder / "study.shards"
        sweep = "sweep", *self.words, "--steps", 1
        self.succeed(*sweep, "--split", "train", "--shards", 2, "--slurm", script, "--out", self.folder / "study")
        for task in "01":
            subprocess.run(
                ["bash", script], env=os.environ | {"SLURM_ARRAY_TASK_ID": task}, check=True, capture_output=True
            )
        self.assertEqual(numbers(self.succeed("export", self.folder / "study", "--command")), [0, 1, 4])

        self.assertEqual(self.taken("--shard", "1/2"), ([3, 6], "val"))
        self.sql("DELETE FROM events WHERE json_extract(json, '$.event') IN ('step', 'result', 'ended')")
        self.assertEqual(numbers(self.succeed("resume", self.project)), [3, 6])
        said = self.refusal(2, "merge", shards / "0.blindspot", self.project, "--out", self.folder / "merged")
        self.assertIn('its split is "val", not "train"', said)

        self.sql("UPDATE runs SET spec = json_remove(spec, '$.data_set.listed[4]')")
        self.assertIn("list of frames is not valid", self.refusal(2, "export", self.project, "--command"))

    def test_the_scene_command_lists_a_split(self):
        found = self.succeed("scene", "--scene", self.root, "--split", "val")
        self.assertEqual(
            [(scene["first_frame"], scene["split"]) for scene in found["scenes"]], [(2, "val"), (5, "val")]
        )
        self.assertEqual((found["splits"], found["frame"]["index"]), ({"train": 3, "val": 5}, 2))
        self.assertIn("scene-0004 (train)", self.call("scene", "--scene", self.root).stdout)

    def test_what_holds_nothing_of_the_split_is_refused(self):
        for words, cause in (
            ((*self.words, "--frames", "0:2"), "'0:2' holds no frame of the split val.*begins at 2.*--split all"),
            ((*self.words, "--split", "test"), "no scene of the split test; --split all"),
            ((*self.words, "--split", "validation"), "must be one of train, val, test, mini_train, mini_val, all"),
            ((*self.inputs(), "--split", "val"), "this scene is images named by camera"),
        ):
            self.assertRegex(self.refusal(2, "sweep", *words, "--out", self.project), cause)
        self.assertFalse(self.project.exists())
