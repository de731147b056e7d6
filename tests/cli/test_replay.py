import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np

from tests.cli.support import MODELS, CommandTest

FORMAT_1 = Path(__file__).parents[1] / "project" / "format-1.blindspot"


class VerifyTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.succeed("attack", *self.inputs(), "--steps", 4, "--restarts", 2, "--out", self.project)

    def scale_loss(self, index, factor):
        ((row, text),) = self.sql("SELECT id, json FROM events WHERE json_extract(json, '$.index') = ?", index)
        step = json.loads(text)
        step["prediction"]["loss"] *= factor
        self.sql("UPDATE events SET json = ? WHERE id = ?", json.dumps(step), row)

    def difference(self, *words, **options):
        done = self.call("replay", self.project, "--verify", "--json", *words, **options)
        result = json.loads(done.stdout)
        self.assertEqual((done.returncode, result["verified"]), (1, False), done.stderr)
        return result["runs"][0].get("first_differing_step"), done.stderr

    def test_finished_stopped_and_killed_runs_are_bit_identical_under_any_budget(self):
        for stop in (signal.SIGINT, signal.SIGKILL):
            self.interrupt(
                len(self.stored_steps()) + 4, "--views", "CAM_BACK", "--steps", 3, "--restarts", 999, stop=stop
            )
        before = self.project.read_bytes()
        for words in ((), ("--budget", "400MiB")):
            runs = self.succeed("replay", self.project, "--verify", *words)["runs"]
            self.assertEqual([(run["bit_identical"], run["tolerance"]) for run in runs], [(True, 0)] * 3)
        self.assertEqual(self.project.read_bytes(), before)

    def test_one_bit_is_noticed_and_the_first_step_is_named(self):
        self.scale_loss(6, 2)
        self.scale_loss(2, 1 + 2**-52)
        step, message = self.difference()
        self.assertEqual(step, 3)
        self.assertIn("Run 1 differs first at step 3", message)

    def test_another_perturbation_is_noticed(self):
        self.succeed("attack", *self.inputs(), "--steps", 1, "--seed", 9, "--out", self.project)
        is_result = "json_extract(json, '$.event') = 'result'"
        self.sql(
            f"UPDATE events SET payload = (SELECT payload FROM events WHERE run_id = 2 AND {is_result})"
            f" WHERE run_id = 1 AND {is_result}"
        )
        self.assertIn("differs first at the result", self.difference()[1])
        self.assertIn("not the stored figures", self.difference("--tolerance", 0.15)[1])

    def test_a_perturbation_that_leaves_its_selection_is_noticed_under_any_tolerance(self):
        self.project.unlink()  # A random start in one view fewer would show in the first loss already.
        self.succeed("attack", *self.inputs(), "--steps", 2, "--no-random-start", "--out", self.project)
        self.sql("UPDATE runs SET spec = json_remove(spec, '$.selection.views[0]')")
        self.sql("DELETE FROM events WHERE json_extract(json, '$.index') > 0")
        self.sql("DELETE FROM events WHERE json_extract(json, '$.event') = 'ended'")
        self.sql("UPDATE events SET json = json_replace(json, '$.start', 0)")
        self.assertIn("leaves the selection", self.difference("--tolerance", 1)[1])

    def test_a_run_that_cannot_be_computed_hides_no_other(self):
        for _ in range(2):
            self.succeed("attack", *self.inputs(), "--steps", 1, "--out", self.project)
        self.scale_loss(2, 2)
        self.sql("UPDATE runs SET spec = json_set(spec, '$.device', 'cuda:63') WHERE id = 2")
        done = self.call("replay", self.project, "--verify")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "Run 1 differs first at step 3.*\nRun 2: ")
        self.assertIn("Run 3 is bit-identical", done.stdout)

    def test_another_build_is_held_to_the_stated_tolerance(self):
        self.sql("UPDATE events SET json = json_replace(json, '$.build', 'another')")
        self.scale_loss(2, 1.04)
        self.assertRegex(self.call("replay", self.project, "--verify").stdout, "3.8% apart.*15%.*another build")
        self.assertEqual(self.difference("--tolerance", "1%")[0], 3)
        self.scale_loss(5, 1.3)
        self.assertEqual(self.difference()[0], 6)
        self.scale_loss(0, 1.01)  # Nothing has been amplified yet.
        self.assertEqual(self.difference()[0], 1)

    def test_other_instructions_really_agree_within_it(self):
        limits = {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41"}
        (run,) = self.succeed("replay", self.project, "--verify", env=os.environ | limits)["runs"]
        self.assertEqual((run["agrees"], run["tolerance"]), (True, 0.15))

    def test_a_run_of_format_1_is_computed_again(self):
        shutil.copy(FORMAT_1, self.project)
        self.assertTrue(
            self.succeed("replay", self.project, "--verify", "--model", MODELS / "classifier.pt2")["verified"]
        )


class RebuildTest(CommandTest):
    def rebuild(self, step):
        words = ("--step", step, "--images", self.folder / "step", "--gradient", self.folder / "g.npy")
        self.assertTrue(self.succeed("replay", self.project, "--run", 1, *words)["bit_identical"])
        return np.load(self.folder / "step/delta.npy"), np.load(self.folder / "g.npy")

    def test_a_step_is_the_end_of_a_shorter_run_and_has_its_gradient(self):
        words = (*self.inputs(), "--views", "CAM_BACK,CAM_FRONT")
        steps = ("--no-random-start", "--step-size", "2/255", "--steps")
        self.attack(*words, *steps, 5)
        np.testing.assert_array_equal(self.rebuild(3)[0], self.attack(*words, *steps, 3)[1])
        np.testing.assert_array_equal(self.rebuild(1)[1], self.gradient(*words)[1])

    def test_each_step_of_each_start_follows_from_the_one_before(self):
        self.attack(*self.inputs(), "--steps", 2, "--restarts", 3, "--eps", 0.3, "--step-size", "2/255")
        for step in (2, 4, 6):
            (before, _), (after, gradient) = self.rebuild(step - 1), self.rebuild(step)
            moved = np.abs(after - before) > 1e-4
            self.assertGreater(moved.mean(), 0.5)
            np.testing.assert_array_equal(np.sign(after - before)[moved], np.sign(gradient)[moved])

    def test_what_cannot_be_done_is_named(self):
        self.attack(*self.inputs(), "--steps", 2)
        self.assertIn(
            "has taken 2 steps", self.refusal(2, "replay", self.project, "--step", 3, "--images", self.folder / "x")
        )
        self.assertIn("--verify", self.refusal(2, "replay", self.project))
        self.assertIn("is a project", self.refusal(2, "replay", self.project, "--step", 1, "--gradient", self.project))
