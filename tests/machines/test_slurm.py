"""The generated job array, on a real one-node Slurm."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from tests.cli.support import MODELS
from tests.machines.sshd import free_port, processes
from tests.machines.support import FRAMES, PATIENCE, MachineTest, environment

NAME = 'it\'s $(touch ran) `a` "study"\n#SBATCH --hold'


class SlurmTest(MachineTest):
    def script(self, *words, shards=3):
        self.succeed(*words, "--slurm", "job.sh", "--shards", shards, "--out", self.project.name, cwd=self.folder)
        return self.folder / "job.sh"

    def start_slurm(self):
        if not shutil.which("sbatch"):
            self.skipTest("Slurm is not here, and only an administrator can install it")
        (folder := self.folder / "slurm").mkdir()
        command = [Path(__file__).with_name("slurm.sh"), folder, str(free_port()), str(free_port())]
        slurm = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.addCleanup(slurm.communicate)
        if (said := slurm.stdout.readline()) != "ready\n":
            self.fail("Slurm did not start:\n" + said + slurm.stdout.read())

    def slurm(self, *words):
        settings = environment(SLURM_CONF=self.folder / "slurm/slurm.conf")
        return subprocess.run(words, cwd=self.folder, env=settings, capture_output=True, text=True, check=True).stdout

    def wait_for_the_queue(self):
        self.assert_soon(lambda: not self.slurm("squeue", "--noheader"))
        return "".join(log.read_text() for log in self.folder.glob("slurm-*.out"))

    def hold_midway(self, shard):
        """Stops this test's workers once the shard has its run, so that it cannot finish before scancel gets there."""

        def has_run():
            with closing(sqlite3.connect(shard, timeout=PATIENCE)) as database:
                return database.execute("SELECT 1 FROM sqlite_master").fetchall()

        self.assert_soon(lambda: shard.exists() and has_run())
        for pid, name, _ in processes():
            with suppress(OSError):
                if name.startswith("blindspot-work") and Path(f"/proc/{pid}/cwd").samefile(self.folder):
                    os.kill(pid, signal.SIGSTOP)  # Slurm lets it go on when it cancels.

    def exported(self, project):
        self.succeed("export", project, "--figures", self.folder / "figures.json")
        (run,) = self.read_json(self.folder / "figures.json")["runs"]
        return run["name"], run["frames"], run["curve"]

    def test_the_array_survives_being_cancelled_and_gives_the_sweep_of_one_process(self):
        words = *self.sweep_words(steps=150), "--name", NAME, "--no-random-start", "--views", "CAM_FRONT,CAM_BACK"
        self.alone(*words)
        script = self.script(*words)
        self.start_slurm()
        job = self.slurm("sbatch", "--parsable", script).strip()
        self.hold_midway(self.folder / "runs.blindspot.shards/0.blindspot")
        self.slurm("scancel", job)
        self.wait_for_the_queue()
        self.assertFalse(self.project.exists())

        self.slurm("sbatch", script)
        said = self.wait_for_the_queue()
        self.assertIn("Resuming run 1", said)
        self.assertIn("Merged 3 shards", said)
        self.assertEqual(self.exported(self.project), self.exported(self.folder / "alone.blindspot"))
        self.assertEqual(self.exported(self.project)[0], NAME)
        self.assertFalse((self.folder / "ran").exists())

        self.project.unlink()  # As if the merge had been killed.
        self.slurm("sbatch", "--array=1", script)
        self.wait_for_the_queue()
        self.assertEqual(self.exported(self.project)[0], NAME)

        self.slurm("sbatch", self.script(*self.sweep_words(steps=2)))
        self.assertIn("holds the shards of another sweep", self.wait_for_the_queue())

    def test_an_evaluation_with_a_transfer_is_that_of_one_process(self):
        model = MODELS / "classifier.pt2"
        words = "evaluate", "--model", model, "--scene", self.drive(), "--frames", "0:2", "--eps", "1/255"
        words += "--preset", "quick", "--transfer-to", model
        self.alone(*words)
        script = self.script(*words, shards=2)
        for task in range(2):
            subprocess.run(["bash", script], env=environment(SLURM_ARRAY_TASK_ID=task), capture_output=True, check=True)
        self.assertEqual(self.exported(self.project), self.exported(self.folder / "alone.blindspot"))
        self.assertEqual(self.exported(self.project)[2][0]["attacks"][0]["name"], "APGD-CE")

    def test_a_task_gives_its_shard_the_live_model_again(self):
        model = shutil.copy(Path(__file__).parents[1] / "python/live_models.py", self.folder / "live.py")
        words = "sweep", "--model", f"{model}:Failing", "--python", sys.executable, "--scene", self.drive()
        script = self.script(*words, "--frames", "0:3", "--steps", 3, shards=1)
        for failure, status in (("raise", 1), ("", 0)):
            env = environment(SLURM_ARRAY_TASK_ID=0, LIVE_FAILURE=failure)
            done = subprocess.run(["bash", script], env=env, capture_output=True, text=True)
            self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn("Resuming run 1", done.stdout + done.stderr)
        self.assertEqual([one["frame"] for one in self.exported(self.project)[1]], [0, 1, 2])

    def test_a_task_that_was_killed_while_it_made_its_shard_runs_again(self):
        script = self.script(*self.sweep_words(steps=1), "--frames", "0:3", shards=3)
        (shards := self.folder / "runs.blindspot.shards").mkdir()
        header = "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL"
        unfinished = "BEGIN; CREATE TABLE frames AS SELECT zeroblob(9000000)"
        killed = "import os, sqlite3, sys; (db := sqlite3.connect(sys.argv[1])).executescript(sys.argv[2]); os._exit(0)"
        for task, sql in enumerate(("", header, unfinished)):
            subprocess.run([sys.executable, "-c", killed, shards / f"{task}.blindspot", sql], check=True)
            done = subprocess.run(["bash", script], env=environment(SLURM_ARRAY_TASK_ID=task), capture_output=True)
            self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual({one["frame"] for one in self.exported(self.project)[1]}, {0, 1, 2})

        damaged = (shards / "0.blindspot").read_bytes()[:-1]
        (shards / "0.blindspot").write_bytes(damaged)
        done = subprocess.run(["bash", script], env=environment(SLURM_ARRAY_TASK_ID=0), capture_output=True)
        self.assertEqual((done.returncode, (shards / "0.blindspot").read_bytes()), (2, damaged))

    def test_a_gpu_job_asks_slurm_for_gpus_and_never_falls_back_on_the_cpu(self):
        script = self.script(*self.sweep_words(), "--device", "cuda:2,cuda:3", shards=100)
        for line in ("--gres=gpu:2\n", f"--array=0-{FRAMES - 1}\n", "--device=cuda:0,cuda:1\n"):
            self.assertIn(line, script.read_text())
        done = subprocess.run(
            ["bash", script],
            env=environment(SLURM_ARRAY_TASK_ID=0, CUDA_VISIBLE_DEVICES=""),
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 2)
        self.assertIn("cannot be used", done.stderr)
        self.assertIn("--shards", self.refusal(2, *self.sweep_words(), "--slurm", script, "--out", self.project))
