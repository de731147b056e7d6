"""A model, pixels or labels that change under a job over a data set, which must never give mixed figures."""

import json
import os
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
from PIL import Image

from tests.cli.support import MODELS
from tests.machines.sshd import descendants
from tests.machines.support import MachineTest, figures
from tests.scene.synthetic_nuscenes import write_root

TWO = "--device", "cpu,cpu"


def invert(image):
    Image.fromarray(255 - np.asarray(Image.open(image))).save(image)


def bytes_read():
    """By this process, and by those that it has waited for."""
    return int(Path("/proc/self/io").read_text().split()[1])


class ChangedInputsTest(MachineTest):
    def setUp(self):
        super().setUp()
        self.model = shutil.copy(MODELS / "classifier.pt2", self.folder / "model.pt2")
        self.frames = self.drive()
        self.words = "--model", self.model, "--scene", self.frames
        self.long_sweep = "sweep", *self.words, "--eps", "2/255,8/255", "--steps", 20

    def meddle(self, change, *words, status=1):
        """The result of a job that was held still after its first step, while `change` was called with its workers."""
        self.project.unlink(missing_ok=True)
        process = self.begin(1, *words)
        os.killpg(process.pid, signal.SIGSTOP)
        change([pid for pid, _ in descendants(process.pid)])
        os.killpg(process.pid, signal.SIGCONT)
        return self.result_of(process, status)

    def assert_resumes_to(self, expected, *words):
        self.assertEqual(figures(self.succeed("resume", self.project, *words), "runs"), figures(expected))

    def test_a_job_stops_when_its_model_is_replaced_or_moved_and_goes_on_with_the_first(self):
        expected, kept = self.alone(*self.long_sweep), self.folder / "kept.pt2"

        def replace(_):
            shutil.copy(self.model, kept)
            shutil.copy(MODELS / "residual-float32.pt2", self.model)

        for change, devices, cause in (
            (replace, TWO, "has changed since"),
            (lambda _: self.model.rename(kept), (), "does not exist"),
        ):
            with self.subTest(cause=cause, devices=devices):
                shutil.copy(MODELS / "classifier.pt2", self.model)
                stopped = self.meddle(change, *self.long_sweep, *devices)
                self.assertRegex(stopped["error"], f"model.pt2' {cause}")
                self.assertFalse(stopped.get("skipped_frames"))
                self.assert_resumes_to(expected, "--model", kept, "--device", "cpu")

        shutil.copy(kept, self.model)
        renewed = self.meddle(lambda _: kept.rename(self.model), *self.long_sweep, status=0)
        self.assertEqual(figures(renewed), figures(expected))
        self.assertIn("has changed since", self.meddle(replace, "universal", *self.words, "--steps", 200)["error"])

    def test_a_model_that_cannot_be_read_again_is_not_blamed_on_the_frames(self):
        self.model.with_suffix(".json").write_text(json.dumps({"input": {"resize": [27, 38]}}))
        for image in self.frames.glob("frame-[135]/*.png"):  # The model is read again for each new size.
            Image.open(image).resize((40, 30)).save(image)
        stopped = self.meddle(
            lambda workers: resource.prlimit(workers[0], resource.RLIMIT_NOFILE, (3, 3)), *self.long_sweep
        )
        self.assertIn("model.pt2' cannot be read", stopped["error"])
        self.assertEqual(len(self.succeed("resume", self.project)["frames"]), 14)

    def test_a_sweep_stops_at_other_pixels_and_resumes_on_a_true_copy(self):
        expected = self.alone(*self.long_sweep)
        copy = shutil.copytree(self.frames, self.folder / "copy", copy_function=shutil.copyfile)
        last, first = self.frames / "frame-6" / "CAM_BACK.png", self.frames / "frame-0" / "CAM_BACK.png"
        self.assertIn("other pixels or labels", self.meddle(lambda _: invert(last), *self.long_sweep)["error"])
        invert(last)
        invert(first)
        stored = self.stored_steps()
        self.assertIn("other pixels or labels", self.refusal(1, "resume", self.project))
        self.assertEqual(self.stored_steps(), stored)
        self.assert_resumes_to(expected, "--scene", copy)

    def merging(self, model, scene, other):
        """The command that merges a shard of each of two scenes."""
        shards = self.folder / "first", self.project
        for index, (path, frames) in enumerate(zip(shards, (scene, other), strict=True)):
            path.unlink(missing_ok=True)
            self.succeed(
                "sweep", "--model", model, "--scene", frames, "--steps", 1, "--shard", f"{index}/2", "--out", path
            )
        return "merge", *shards, "--out", self.folder / "merged"

    def test_merge_takes_a_copy_and_refuses_other_pixels_or_labels(self):
        root, copy = write_root(self.folder / "root"), self.folder / "copy"
        for change in (
            lambda: invert(max((copy / "samples" / "CAM_FRONT").iterdir())),
            lambda: np.full(32, 24, np.uint8).tofile(min((copy / "lidarseg" / "v1.0-mini").iterdir())),
        ):
            shutil.copytree(root, copy, copy_function=shutil.copyfile, dirs_exist_ok=True)
            change()
            said = self.refusal(2, *self.merging(MODELS / "ranker.pt2", root, copy))
            self.assertRegex(said, "Shard 1/2 .* the same names, but other pixels or labels")
        shutil.copytree(root, copy, copy_function=shutil.copyfile, dirs_exist_ok=True)
        self.assertEqual(len(self.succeed(*self.merging(MODELS / "ranker.pt2", root, copy))["frames"]), 5)

    def test_figures_under_other_rules_are_never_added_to_todays(self):
        merge = self.merging(self.model, self.frames, self.frames)
        provenance = "WHERE json_extract(json, '$.event') = 'provenance'"
        set_rules = f"UPDATE events SET json = json_set(json, '$.rules', ?) {provenance}"
        ((current,),) = self.sql(f"SELECT json_extract(json, '$.rules') FROM events {provenance}")
        self.sql(set_rules, 0)
        self.assertRegex(self.refusal(2, *merge), "Shard 1/2 .* computes other figures")

        self.sql(
            "DELETE FROM events WHERE json_extract(json, '$.event') IN ('result', 'ended')"
            " OR json_extract(json, '$.index') > 0"
        )
        stored = self.sql("SELECT * FROM events")
        resumed = self.succeed("resume", self.project)
        self.assertEqual(([run["run"] for run in resumed["runs"]], len(resumed["frames"])), ([2], 3))
        self.assertEqual(self.sql("SELECT * FROM events WHERE run_id = 1")[:-1], stored)
        self.assertEqual(self.succeed("resume", self.project)["runs"], [])

        self.sql("DELETE FROM events WHERE run_id = 2 OR json_extract(json, '$.code') = 'restarted'")
        self.sql("DELETE FROM runs WHERE id = 2")
        self.sql(set_rules, current)
        self.sql("UPDATE runs SET spec = json_remove(spec, '$.data_set.content_sha256')")
        self.assertEqual(len(self.succeed("resume", self.project)["frames"]), 3)

    def test_only_a_sample_of_a_large_data_set_is_read(self):
        (large := self.folder / "large").mkdir()
        Image.new("RGB", (600, 600)).save(image := self.folder / "image.bmp")
        for index in range(6000):
            (large / f"{index}.bmp").hardlink_to(image)
        card = {"cameras": [f"slot{index}" for index in range(6)], "input": {"resize": [27, 38]}}
        self.model.with_suffix(".json").write_text(json.dumps(card))
        words = "--model", self.model, "--scene", large, "--steps", 1, "--shard", "0/1000"
        before = bytes_read()
        self.succeed("sweep", *words, "--out", self.project)
        self.assertLess(bytes_read() - before, 1000 * image.stat().st_size)
