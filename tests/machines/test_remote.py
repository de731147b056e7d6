"""The worker behind a real sshd on loopback."""

import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from PIL import Image

from tests.cli.support import MODELS, PROGRAM
from tests.machines.sshd import ALIAS, Sshd, descendants
from tests.machines.support import MachineTest, codes, figures, is_alive
from tests.scene.synthetic_nuscenes import write_root

HOST = "--host", "big"
# The server's processes begin in another folder than ours, so these files are there for them alone.
THERE = Path("/proc/self/cwd")
NASTY = "a 'model' $(touch ran); `touch ran`.pt2"


class RemoteTest(MachineTest):
    def setUp(self):
        super().setUp()
        settings = mock.patch.dict(os.environ, XDG_CONFIG_HOME=str(self.folder / "settings"))
        settings.start()
        self.addCleanup(settings.stop)
        self.sshd = Sshd(self.folder)
        self.addCleanup(self.sshd.stop)
        shutil.copy(MODELS / "classifier.pt2", self.folder / NASTY)
        self.add_host(f'exec {shlex.quote(PROGRAM)} "$@"')

    def add_host(self, last_line):
        """Its login prints a greeting, as many do."""
        passed_on = (
            f"export {name}={shlex.quote(os.environ.get(name, ''))}"
            for name in ("LD_LIBRARY_PATH", "OMP_WAIT_POLICY", "XDG_CACHE_HOME")
            if name in os.environ
        )
        program = self.folder / "blind spot; $(touch ran)"
        program.write_text(
            "\n".join(
                ("#!/bin/sh", f"cd {self.folder}", "echo >>visits", *passed_on, "printf 'Welcome'", last_line, "")
            )
        )
        program.chmod(0o755)
        self.succeed("hosts", "--add", "big", "--ssh", ALIAS, "--program", program, "--ssh-config", self.sshd.config)

    def remotely(self, words):
        there = {MODELS / "classifier.pt2": THERE / NASTY}
        return *(there.get(word) or (THERE / word.name if isinstance(word, Path) else word) for word in words), *HOST

    def long_attack(self):
        return "attack", *self.inputs(), "--attack", "mifgsm", "--steps", 180

    def workers(self):
        return [pid for pid, name in descendants(self.sshd.process.pid) if name.startswith("blindspot")]

    def test_hosts_are_added_listed_and_removed(self):
        self.assertEqual(
            [host["destination"] for host in self.succeed("hosts", "--add", "a.b")["hosts"]], ["a.b", ALIAS]
        )
        self.assertEqual([host["name"] for host in self.succeed("hosts", "--remove", "a.b")["hosts"]], ["big"])
        for words, cause in (
            (("hosts", "--add", "x", "--ssh=-oProxyCommand=true"), "must be a host"),
            (("hosts", "--add", "x y"), "name takes letters"),
            (("hosts", "--remove", "a.b"), "no server 'a.b'"),
            (("plan", "--host", "a.b"), "no server 'a.b' in your settings"),
        ):
            self.assertIn(cause, self.refusal(2, *words))

    def test_models_and_data_are_read_there_and_give_the_same_bits(self):
        for words in (self.sweep_words(broken=(3,)), ("attack", *self.inputs(), "--region", "CAM_BACK:1,2,9,9")):
            expected, result = self.alone(*words), self.succeed(*self.remotely(words), "--out", self.project)
            self.assertEqual(
                figures(result, "warnings", "skipped_frames"), figures(expected, "warnings", "skipped_frames")
            )
            self.assertEqual((codes(result), result["host"]), (codes(expected), "big"))
        self.assertEqual(self.delta(), self.delta(project=self.folder / "alone.blindspot"))
        self.assertFalse((self.folder / "ran").exists() or (Path.home() / "ran").exists())
        self.assertIn("does not exist", self.refusal(2, *self.remotely(words)[:-2], "--out", self.project))

    def test_the_devices_and_scenes_are_the_servers_and_a_sweep_spreads_there(self):
        self.assertEqual(
            self.succeed("devices", *HOST, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})["devices"][1]["name"],
            "Stand-in C",
        )
        words = self.sweep_words()
        self.assertEqual(
            self.succeed("scene", *self.remotely(words[3:5]))["frame"]["has"],
            self.succeed("scene", *words[3:5])["frame"]["has"],
        )
        result = self.succeed(*self.remotely(words), "--device", "cpu,cpu", "--out", self.project)
        self.assertEqual(figures(result), figures(self.alone(*words)))

    def test_a_live_model_runs_in_the_servers_python_and_only_when_it_is_given(self):
        shutil.copy(Path(__file__).parents[1] / "python/live_models.py", self.folder / "live.py")
        (self.folder / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        (self.folder / "python").chmod(0o755)
        words = "--scene", self.scene(), "--steps", 2
        given = "--model", THERE / "live.py:unexportable", "--python", THERE / "python", *HOST
        result = self.succeed("attack", *given, *words, "--out", self.project)
        here = self.alone("attack", "--model", self.folder / "live.py:unexportable", "--python", sys.executable, *words)
        self.assertEqual(figures(result), figures(here))
        self.assertIn("never runs code", self.refusal(2, "replay", self.project, "--verify", *given[2:]))

    def test_a_servers_trainval_gives_val_and_shards_that_merge_with_a_copys(self):
        root = write_root(self.folder / "root", "v1.0-trainval", scenes={"scene-0001": (1, ""), "scene-0003": (2, "")})
        words = "sweep", "--model", MODELS / "ranker.pt2", "--scene", root, "--steps", 1, "--out", self.project
        self.succeed(*words, "--shard", "0/2", *HOST)
        self.succeed(*words, "--shard", "1/2")
        merged = self.succeed("merge", self.project, "--out", self.folder / "merged")
        self.assertEqual([frame["frame"] for frame in merged["frames"]], [1, 2])

    def test_a_model_that_is_gone_when_the_link_is_back_leaves_a_run_to_resume(self):
        process = self.begin(20, *self.remotely(self.long_attack()))
        self.sshd.stop()
        (self.folder / NASTY).rename(moved := self.folder / "moved.pt2")
        self.sshd.start()
        self.assertIn("does not exist", self.result_of(process, 1)["error"])
        self.assertEqual(len(self.succeed("resume", self.project, "--model", moved)["losses"]), 180)

    def test_a_dropped_link_loses_no_step_and_the_run_goes_on(self):
        for words, outage in ((self.long_attack(), 0), (self.sweep_words(steps=20), 2)):
            with self.subTest(outage):
                self.project.unlink(missing_ok=True)
                expected = self.alone(*words)
                process = self.begin(len(expected["losses"]) // 3, *self.remotely(words))
                before, workers = self.stored_steps(), self.workers()
                self.sshd.stop()
                time.sleep(outage)
                self.sshd.start()
                result = self.result_of(process)
                self.assertEqual(codes(result).count("link-lost"), 1)
                self.assertEqual(figures(result, "warnings"), figures(expected, "warnings"))
                self.assertEqual(self.stored_steps()[: len(before)], before)
                self.assertEqual(len(workers), 2)
                self.assert_soon(lambda workers=workers: not any(map(is_alive, workers)))

    def test_a_link_that_falls_silent_frees_the_server(self):
        process = self.begin(20, *self.remotely(self.long_attack()))
        workers, frozen = self.workers(), self.sshd.signal_links(signal.SIGSTOP)
        self.assertTrue(workers and frozen)
        self.assert_soon(lambda: not any(map(is_alive, workers)))
        self.assertIn("link-lost", codes(self.result_of(process)))

    def test_a_project_never_chooses_the_server(self):
        expected = self.alone(*self.long_attack())
        self.ctrl_c(self.begin(20, *self.remotely(self.long_attack())))
        self.assertTrue(self.delta())
        (self.folder / "visits").unlink()
        for words in (("resume",), ("replay", "--verify")):
            self.assertIn("does not connect to one by itself", self.refusal(2, *words, self.project))
        self.succeed("export", self.project, "--report", self.folder / "r.html", "--screenshot", self.folder / "s.png")
        self.assertFalse((self.folder / "visits").exists())

        shutil.copy(self.project, here := self.folder / "here.blindspot")
        self.assertEqual(
            self.succeed("resume", here, "--model", MODELS / "classifier.pt2")["losses"], expected["losses"]
        )
        Image.new("RGB", (38, 27)).save(self.scene() / "CAM_BACK.png")  # The run's own frame must then be sent.
        self.assertEqual(self.succeed("resume", self.project, *HOST)["losses"], expected["losses"])

    def test_cancelling_while_the_link_is_down_ends_at_once(self):
        process = self.begin(20, *self.remotely(self.long_attack()))
        self.sshd.stop()
        self.assert_soon(lambda: self.sql("SELECT 1 FROM events WHERE json_extract(json, '$.code') = 'link-lost'"))
        self.assertEqual(self.ctrl_c(process)["outcome"], "cancelled")

    def test_the_greeting_changes_with_any_source_of_the_backend(self):
        """Every file counts here, so the build cannot leave out a new kind of file."""
        backend = Path(__file__).resolve().parents[2] / "backend"
        sources = sorted(str(path) for path in backend.glob("*/**/[!.]*[!~]") if path.is_file())
        hashes = "".join(hashlib.sha256(Path(source).read_bytes()).hexdigest() for source in sources)
        self.assertIn(
            f"(sources {hashlib.sha256(hashes.encode()).hexdigest()[:12]})",
            self.call("serve", "answers", stdin=subprocess.DEVNULL).stdout,
        )

    def test_what_goes_wrong_on_connecting_is_named(self):
        self.assertRegex(
            self.refusal(2, "plan", "--model", "~/absent.pt2", *HOST),
            "On the server 'big': .*/absent.pt2' does not exist",
        )
        self.succeed("attack", *self.remotely(self.inputs()), "--steps", 1, "--out", self.project)
        self.add_host(f'CUDA_VISIBLE_DEVICES= exec {shlex.quote(PROGRAM)} "$@"')
        self.assertIn("cuda:0 cannot be used", self.refusal(2, "plan", *HOST, "--device", "cuda:0"))
        self.add_host("printf '\\nblindspot-serve 9.9.9 (sources 0)\\n'; cat >/dev/null")
        for words in (("plan",), ("replay", self.project, "--verify")):
            self.assertRegex(self.refusal(2, *words, *HOST), r"has Blindspot 9\.9\.9 .*install the same")
        self.succeed("hosts", "--add", "big", "--ssh", ALIAS, "--program", "/absent", "--ssh-config", self.sshd.config)
        self.assertIn("does not start on the server 'big'", self.refusal(2, "plan", *HOST))
        self.sshd.stop()
        self.assertIn("Connection refused", self.refusal(2, "plan", *HOST))
        self.assertIn("Connection refused", self.refusal(1, "replay", self.project, "--verify", *HOST))
