import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

from tests.cli.support import DEMO, MODELS, CommandTest

SHORT = ("--views", "CAM_FRONT", "--steps", 20)


class KillTest(CommandTest):
    def stop(self, process, how):
        workers = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, text=True).stdout.split()
        try:
            if how == "program":
                process.kill()
            elif how == "worker" and workers:
                os.kill(int(workers[0]), signal.SIGKILL)
            else:
                os.killpg(process.pid, signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
        except ProcessLookupError:
            pass  # It has just finished.
        return process.wait()

    def kill_once(self, words, rng):
        """Whether the run was still going. What was committed before the kill must be there after it."""
        how = rng.choice(("program", "worker", "both", "ctrl-c", "in-a-commit"))
        target = len(self.stored_steps()) + rng.choice((0, 1, 1, 2, 3, 5))
        has_run = self.project.exists() and self.sql("SELECT 1 FROM sqlite_master")
        process = self.launch(*(("resume", self.project) if has_run else ("attack", *words, "--out", self.project)))
        self.wait_until(lambda: len(self.stored_steps()) >= target, process)
        time.sleep(rng.uniform(0, 0.15))
        committed = self.stored_steps()
        if how == "in-a-commit":
            journal = Path(f"{self.project}-journal")
            while not journal.exists() and process.poll() is None:
                pass
            process.kill()
        status = self.stop(process, how)
        if self.project.exists():
            self.call("export", self.project, "--command")  # Blindspot is the first to meet what the kill left.
            self.assertEqual(self.sql("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(self.stored_steps()[: len(committed)], committed, how)
        return status != 0

    def test_fifty_seeded_kills_lose_no_committed_step_and_change_no_bit(self):
        words = ("--region", "CAM_FRONT:0,0,640,300", "--steps", 8, "--restarts", 3, "--seed", 7)
        unbroken = self.succeed("attack", *words, "--out", self.folder / "unbroken")
        expected = self.delta(project=self.folder / "unbroken")
        rng = random.Random(5)
        kills = 0
        while kills < 50:
            self.project.unlink(missing_ok=True)
            while (kills < 50 or not self.stored_steps()) and self.kill_once(words, rng):
                kills += 1
            resumed = self.succeed("resume", self.project)
            for key in ("losses", "final_loss", "rounded_loss"):
                self.assertEqual(resumed[key], unbroken[key])
            self.assertEqual(self.delta(), expected)
            self.assertEqual(self.sql("SELECT count(*) FROM checkpoints"), [(0,)])


class ResumeTest(CommandTest):
    def test_randomised_and_inexact_runs_resume_to_the_same_bits(self):
        for model, more in (("dropout.pt2", ()), ("classifier.pt2", ("--precision", "bfloat16"))):
            with self.subTest(model):
                words = (*self.inputs(model), *more, "--steps", 300, "--step-size", "0.01/255")
                self.project.unlink(missing_ok=True)
                self.interrupt(5, *words, stop=signal.SIGINT)
                self.assertEqual(len(self.succeed("resume", self.project)["runs"]), 1)
                resumed = self.delta()
                self.succeed("attack", *words, "--out", self.project)
                self.assertEqual(resumed, self.delta())

    def test_it_goes_on_from_the_checkpoint_and_not_from_the_start(self):
        self.interrupt(3, *SHORT, stop=signal.SIGINT)
        self.sql("UPDATE runs SET spec = json_set(spec, '$.attack.seed', 1)")  # Only a start looks at it.
        self.succeed("resume", self.project)
        resumed = self.delta()
        self.succeed("attack", *SHORT, "--out", self.project)
        self.assertEqual(resumed, self.delta())

    def test_it_fits_the_smallest_budget_that_the_attack_did(self):
        words = ("--steps", 6, "--restarts", 2)
        mebibytes = self.smallest_mebibytes("attack", *words, "--out", self.project)
        self.interrupt(7, *words, "--budget", f"{mebibytes}MiB", stop=signal.SIGINT)
        resumed = self.succeed("resume", self.project)
        self.assertLessEqual(resumed["peak_bytes"], resumed["budget_bytes"])

    def exported_after_a_kill(self, *words):
        """The steps of the checkpoint, whether they have fooled the model, and the perturbation."""
        query = (
            "SELECT json_extract(json, '$.steps') AS steps, json_extract(json, '$.worst[0].fooled') FROM checkpoints"
        )
        process = self.launch("attack", *words, "--steps", 100000, "--out", self.project)
        self.wait_until(lambda: self.stored_steps() and self.sql(query + " WHERE steps > 3"), process)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        exported = self.succeed("export", self.project, "--images", self.folder / "so-far")
        ((steps, is_fooled),) = self.sql(query)
        self.assertEqual(exported["outcome"], "interrupted")
        self.assertIn(f"after step {steps}", exported["warnings"][0]["message"])
        return steps, is_fooled, np.load(self.folder / "so-far/delta.npy")

    def test_a_killed_run_exports_as_far_as_its_checkpoint(self):
        steps, is_fooled, delta = self.exported_after_a_kill("--views", "CAM_BACK")
        self.assertFalse(is_fooled)
        self.succeed("replay", self.project, "--step", steps, "--images", self.folder / "step")
        np.testing.assert_array_equal(delta, np.load(self.folder / "step/delta.npy"))

    def test_a_killed_run_that_has_fooled_the_model_exports_its_worst_point(self):
        words = *self.inputs(), "--views", "CAM_BACK", "--eps", 1, "--step-size", 0.5
        steps, is_fooled, delta = self.exported_after_a_kill(*words)
        self.assertTrue(is_fooled)
        # The point that the last step led to has not been scored, so it cannot be the worst yet.
        np.testing.assert_array_equal(delta, self.attack(*words, "--steps", steps - 1)[1])

    def test_a_killed_run_is_reported_by_its_best_start(self):
        words = ("--views", "CAM_BACK", "--steps", 4, "--restarts", 9999)
        self.interrupt(7, *words, stop=signal.SIGINT)
        kept = self.succeed("export", self.project, "--command")["final_loss"]
        delta = self.delta()
        self.sql("DELETE FROM events WHERE json_extract(json, '$.event') IN ('result', 'ended')")
        self.assertEqual(self.delta("--report", self.folder / "r.html"), delta)
        self.assertRegex((self.folder / "r.html").read_text(encoding="utf-8"), f"<td>Loss</td>.*>{kept:.3g}</td>")

    def test_going_on_elsewhere_is_recorded_and_warned_of(self):
        self.interrupt(2, *SHORT)
        self.sql("UPDATE runs SET spec = json_set(spec, '$.device', 'cuda:63')")
        self.sql("UPDATE events SET json = json_replace(json, '$.build', 'another')")
        self.refusal(2, "resume", self.project)
        resumed = self.succeed("resume", self.project, "--device", "cpu", "--budget", "1GiB")
        self.assertEqual([warning["code"] for warning in resumed["warnings"]], ["resumed-elsewhere"])
        self.assertIn("--budget 1GiB --device cpu --eps", self.succeed("export", self.project, "--command")["command"])

    def test_a_finished_project_is_left_alone(self):
        first = self.succeed("attack", *self.inputs(), "--steps", 2, "--out", self.project)
        before = self.project.read_bytes()
        again = self.succeed("resume", self.project)
        self.assertEqual((again["runs"], again["final_loss"]), ([], first["final_loss"]))
        self.assertEqual(self.project.read_bytes(), before)
        self.assertIn("no run 9", self.refusal(2, "resume", self.project, "--run", 9))


class MovedFilesTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.study = self.folder / "study"
        shutil.copytree(DEMO, self.study / "inputs")
        self.project = self.study / "runs.blindspot"
        self.interrupt(
            2, "--model", self.study / "inputs/model.pt2", "--scene", self.study / "inputs/synthetic-streets", *SHORT
        )

    def test_paths_survive_moving_the_folder(self):
        moved = self.study.rename(self.folder / "moved é")
        self.assertEqual(len(self.succeed("resume", moved / "runs.blindspot")["losses"]), 20)
        command = self.succeed("export", moved / "runs.blindspot", "--command")["command"]
        self.assertIn("moved é/inputs/synthetic-streets", command)

    def test_a_moved_model_is_asked_for_and_then_remembered(self):
        model = (self.study / "inputs/model.pt2").rename(self.folder / "elsewhere.pt2")
        shutil.rmtree(self.study / "inputs")
        self.assertRegex(self.refusal(2, "resume", self.project), "does not exist.*--model")
        self.assertIn("has changed", self.refusal(2, "resume", self.project, "--model", MODELS / "classifier.pt2"))
        self.succeed("resume", self.project, "--model", model)
        self.assertTrue(self.succeed("replay", self.project, "--verify")["verified"])

    def test_a_run_that_never_began_is_not_given_another_model(self):
        self.sql("INSERT INTO runs (frame_id, spec, about) SELECT frame_id, spec, about FROM runs")
        self.assertIn(
            "has changed", self.refusal(2, "resume", self.project, "--run", 2, "--model", MODELS / "classifier.pt2")
        )
        self.assertEqual([run["run"] for run in self.succeed("resume", self.project)["runs"]], [1, 2])
        self.assertEqual(self.delta("--run", 1), self.delta("--run", 2))

    def test_a_changed_model_is_noticed(self):
        steps = self.stored_steps()
        with (self.study / "inputs/model.pt2").open("r+b") as model:
            model.seek(2_000_000)
            model.write(b"\1\2\3")
        for words in (("resume",), ("replay", "--verify")):
            self.assertIn("has changed since the run was made", self.refusal(2, *words, self.project))
        self.assertEqual(self.stored_steps(), steps)
