"""Sweeps over several workers and in shards, against one process."""

import os
import shutil
import signal

from tests.cli.support import MODELS
from tests.machines.sshd import descendants
from tests.machines.support import FRAMES, MachineTest, codes, figures, is_alive

TWO = "--device", "cpu,cpu"


class SpreadTest(MachineTest):
    def test_two_workers_give_the_figures_of_one_to_the_last_bit(self):
        for words in (self.sweep_words(broken=(2, 5)), ("sweep", "--steps", 1, "--views", "CAM_BACK")):
            expected, result = self.alone(*words), self.succeed(*words, *TWO, "--out", self.project)
            self.assertEqual(figures(result), figures(expected))
            self.assertEqual(result["device"], "cpu,cpu")
            self.assertLess(result["budget_bytes"], 0.6 * expected["budget_bytes"])
        self.assertIn("clean_miou", result)
        self.assertTrue(
            self.succeed("replay", self.project, "--verify", "--run", 1, "--device", "cpu")["runs"][0]["bit_identical"]
        )
        self.assertTrue(
            self.succeed("replay", self.folder / "alone.blindspot", "--verify", "--run", 1, *TWO)["runs"][0][
                "bit_identical"
            ]
        )

    def test_both_work_and_a_stop_of_any_kind_resumes(self):
        words = self.sweep_words(steps=20)
        expected = self.alone(*words)
        for stop in ("ctrl-c", "one worker dies", "all is killed"):
            with self.subTest(stop):
                self.project.unlink(missing_ok=True)
                process = self.begin(3, *words, *TWO)
                workers = [pid for pid, _ in descendants(process.pid)]
                self.assertEqual(len(workers), 2)
                if stop == "ctrl-c":
                    self.assertTrue(self.ctrl_c(process)["curve"])
                elif stop == "one worker dies":
                    os.kill(workers[1], signal.SIGKILL)
                    self.assertIn("signal 9", self.result_of(process, 1)["error"])
                else:
                    process.kill()
                self.assert_soon(lambda workers=workers: not any(map(is_alive, workers)))
                self.assertLess(len(self.stored_steps()), 2 * FRAMES)
                resumed = self.succeed("resume", self.project, *(("--device", "cpu") if stop == "ctrl-c" else ()))
                self.assertEqual(figures(resumed, "runs"), figures(expected))

    def test_a_sweep_that_one_device_refuses_leaves_nothing(self):
        self.assertIn(
            "cuda:9 cannot be used",
            self.refusal(2, *self.sweep_words(), "--device", "cpu,cuda:9", "--out", self.project),
        )
        self.assertFalse(self.project.exists())
        self.assertIn("Only a sweep", self.refusal(2, "attack", *TWO, "--out", self.project))
        self.assertIn(
            "No frame could be used",
            self.refusal(2, *self.sweep_words(), *TWO, "--against", "truth", "--out", self.project),
        )

    def shard(self, words, index, count, name=None):
        path = self.folder / (name or f"{index} of {count}.blindspot")
        self.succeed(*words, "--shard", f"{index}/{count}", "--out", path)
        return path

    def test_merged_shards_are_the_sweep_of_one_process(self):
        words = *self.sweep_words(broken=(4,)), "--name", "a study"
        expected = self.alone(*words)
        for count in (1, 3, FRAMES + 1):
            with self.subTest(count):
                shards = [self.shard(words, index, count) for index in range(count)]
                merged = self.succeed("merge", *reversed(shards), "--out", self.project)
                self.assertEqual(figures(merged), figures(expected))
        self.assertEqual(codes(merged)[0], "frame-skipped")
        part = self.succeed(*words, "--shard", "1/3", "--out", self.folder / "part")
        self.assertEqual(part["frames"], [one for one in expected["frames"] if one["frame"] % 3 == 1])
        self.assertIn("--shard 1/3", self.succeed("export", self.folder / "1 of 3.blindspot", "--command")["command"])
        self.assertNotIn("--shard", self.succeed("export", self.project, "--command")["command"])
        self.assertTrue(self.succeed("replay", self.project, "--verify", "--run", 2)["runs"][0]["bit_identical"])
        self.succeed("export", self.project, "--report", self.folder / "r.html")
        self.assertIn("a study", (self.folder / "r.html").read_text())

    def test_shards_may_share_a_project_a_slice_and_workers(self):
        words = *self.sweep_words(), "--frames", "1::2"
        self.shard(words, 0, 2, self.project.name)
        self.shard((*words, *TWO), 1, 2, self.project.name)
        merged = self.succeed("merge", self.project, "--out", self.project)
        self.assertEqual((figures(merged), merged["run"]), (figures(self.alone(*words)), 3))

    def test_merge_names_each_shard_that_is_wrong_and_writes_nothing(self):
        words = self.sweep_words()
        first, second = (self.shard(words, index, 7) for index in (0, 1))
        shutil.copy(second, again := self.folder / "again.blindspot")
        other_steps = self.shard(self.sweep_words(steps=4), 2, 7)
        other_model = self.shard(
            [MODELS / "residual-float32.pt2" if word == words[2] else word for word in words], 3, 7
        )
        self.shard(words, 5, 7, self.project.name)
        self.sql("DELETE FROM events WHERE json_extract(json, '$.event') IN ('result', 'ended')")
        self.alone(*words)
        given = (
            first,
            second,
            again,
            other_steps,
            other_model,
            self.project,
            self.folder / "alone.blindspot",
            self.folder / "absent",
        )
        said = self.refusal(2, "merge", *given, "--out", self.folder / "merged")
        for line in (
            r"Shard 1/7 \(run 1 of '.*again.blindspot'\) is repeated: it is also run 1 of '.*1 of 7",
            r"Shard 2/7 .* is mismatched: its .*attack.steps is 4, not 3\.",
            r"Shard 3/7 .* is mismatched: its model_sha256 is",
            r"Shard 5/7 .* is unfinished",
            r"Shards 2 to 4, 6 of 7 are missing\.",
            r"alone.blindspot' holds no shard",
            r"absent' does not exist",
        ):
            self.assertRegex(said, line)
        self.assertFalse((self.folder / "merged").exists())

    def test_a_shard_that_makes_no_sense_is_refused(self):
        for text, cause in (
            ("2/2", "from 0 to 1"),
            ("1", "I/N"),
            ("0/0", "from 1"),
            ("-1/3", "from 0 to 2"),
            ("", "I/N"),
        ):
            self.assertIn(cause, self.refusal(2, *self.sweep_words(), "--shard", text, "--out", self.project))
