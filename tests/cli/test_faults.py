"""What the disk and other programs can do to a project."""

import errno
import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

from tests.cli.support import PROGRAM, CommandTest

LONG = ("--views", "CAM_FRONT", "--steps", 30)


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class FaultTest(CommandTest):
    def in_namespace(self, script, *words, flags=("--map-root-user", "--mount")):
        """Runs a shell script as the owner of the test's files, with mounts of its own."""
        if subprocess.run(["unshare", *flags, "true"], capture_output=True).returncode != 0:
            self.skipTest("this machine does not allow user namespaces")
        command = ["unshare", *flags, "sh", "-c", script, PROGRAM, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, cwd=self.folder, timeout=600)

    def check_whole_and_resumable(self, first):
        self.assertEqual(self.sql("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(self.delta("--run", 1), first)
        self.assertGreater(len(self.stored_steps()), 3)
        self.succeed("resume", self.project)
        resumed = self.delta()
        self.succeed("attack", *LONG, "--out", self.project)
        self.assertEqual(resumed, self.delta())

    def test_a_full_disk_stops_the_run_and_spoils_nothing(self):
        self.attack("--views", "CAM_BACK", "--steps", 2)
        first = self.delta()
        room = self.project.stat().st_size + 1_000_000
        script = f"""mkdir small && mount -t tmpfs -o size={room} none small && cp runs.blindspot small &&
            "$0" attack "$@" --out small/runs.blindspot; status=$?; cp small/* . && exit $status"""
        done = self.in_namespace(script, *LONG)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("disk is full", done.stderr)
        self.check_whole_and_resumable(first)

    def test_so_does_a_limit_on_the_size_of_files(self):
        self.attack("--views", "CAM_BACK", "--steps", 2)
        first = self.delta()
        limit = limit_files_to(self.project.stat().st_size + 1_000_000)
        self.assertIn("cannot grow", self.refusal(1, "attack", *LONG, "--out", self.project, preexec_fn=limit))
        self.check_whole_and_resumable(first)

    def test_an_export_that_does_not_fit_leaves_the_old_files(self):
        self.attack("--steps", 1)
        for option, name in (
            ("--report", "r.pdf"),
            ("--report", "r.html"),
            ("--figures", "f.json"),
            ("--images", "images"),
        ):
            self.succeed("export", self.project, option, self.folder / name)
            self.succeed("attack", "--steps", 1, "--seed", len(name), "--out", self.project)
            before = {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
            error = self.refusal(1, "export", self.project, option, self.folder / name, preexec_fn=limit_files_to(2000))
            self.assertIn("Cannot write", error)
            self.assertEqual({path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}, before)

    def test_a_file_system_without_locks_is_refused_with_a_way_out_and_nothing_changes(self):
        self.attack("--steps", 1)
        before = {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}
        new = "--out", self.folder / "new.blindspot"
        for error in (errno.ENOSYS, errno.ENOLCK):  # As from Lustre, and from NFS.
            without = os.environ | {
                "LD_PRELOAD": str(Path(PROGRAM).parents[1] / "lib/libno_locks.so"),
                "NO_LOCKS_ERROR": str(error),
                "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            }
            for words in (
                ("attack", *new),
                ("attack", "--out", self.project),
                ("sweep", "--shards", 2, "--slurm", self.folder / "job.sh", *new),
                ("export", self.project, "--command"),
            ):
                with self.subTest(error=error, words=words):
                    said = self.refusal(2, *words, env=without)
                    self.assertRegex(said, f"has no locks \\({os.strerror(error)}\\).*local disk")
                    self.assertEqual(
                        {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}, before
                    )

    def test_a_read_only_folder_is_read_and_not_written(self):
        self.interrupt(2, *LONG)
        self.stored_steps()  # Undoes what the kill left half done.
        locked = self.folder / "locked"
        locked.mkdir()
        project = shutil.copy(self.project, locked)
        locked.chmod(0o555)
        self.addCleanup(locked.chmod, 0o755)

        def call(*words):  # With no user mapped, even root is bound by permissions.
            return self.in_namespace('"$0" "$@"', *words, flags=("--user",))

        for words in (("resume", project), ("attack", "--out", project), ("attack", "--out", locked / "new")):
            done = call(*words)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn("read-only", done.stderr)
        self.assertEqual(call("export", project, "--report", "r.pdf").returncode, 0)
        self.assertEqual(call("replay", project, "--verify").returncode, 0)
        self.assertEqual((locked / self.project.name).read_bytes(), self.project.read_bytes())

    def test_a_second_writer_is_refused_and_a_reader_is_not(self):
        first = self.launch("attack", "--views", "CAM_FRONT", "--steps", 100000, "--out", self.project)
        self.wait_until(self.stored_steps, first)
        for words in (("attack", "--out", self.project), ("resume", self.project)):
            self.assertIn("in use by another Blindspot", self.refusal(2, *words))
        taken = len(self.succeed("export", self.project, "--csv", self.folder / "f.csv")["losses"])
        self.wait_until(lambda: len(self.stored_steps()) > taken + 2, first)
        self.assertIsNone(first.poll())
        self.assertEqual(self.sql("SELECT count(*) FROM runs"), [(1,)])

    def test_every_command_refuses_files_that_are_not_sound_and_leaves_them(self):
        self.attack(*self.inputs(), "--steps", 2)
        sound = self.project.read_bytes()
        self.sql("PRAGMA user_version = 99")
        newer = self.project.read_bytes()
        self.sql("PRAGMA application_id = 7")
        files = [(sound[:size], "truncated or damaged") for size in (200, len(sound) // 2, len(sound) - 1)]
        files += [
            (newer, "newer Blindspot"),
            (self.project.read_bytes(), "not a Blindspot"),
            (b"%PDF" * 99, "not a Blindspot"),
        ]
        for contents, cause in files:
            self.project.write_bytes(contents)
            for words in (("attack", "--out"), ("resume",), ("replay", "--verify"), ("export", "--command")):
                self.assertIn(cause, self.refusal(2, *words, self.project))
                self.assertEqual(self.project.read_bytes(), contents)

    def test_nothing_that_a_project_names_is_started_or_loaded(self):
        self.attack(*self.inputs(), "--steps", 2)
        trap = self.folder / "trap"
        trap.write_text(f"#!/bin/sh\ntouch {self.folder}/sprung\n")
        trap.chmod(0o755)
        self.sql(
            "UPDATE runs SET about = '{}', spec = json_set(spec, '$.model', ?1, '$.scene', ?1, '$.device', ?1)",
            str(trap),
        )
        # With no worker beside it, any attempt to compute would fail.
        alone = shutil.copy(PROGRAM, self.folder)
        shutil.copy(f"{PROGRAM}-window", self.folder)
        words = ("--report", "r.pdf", "--images", "out", "--screenshot", "s.png", "--json")
        done = subprocess.run([alone, "export", self.project, *words], capture_output=True, cwd=self.folder)
        self.assertEqual(json.loads(done.stdout)["outcome"], "finished")
        self.refusal(2, "replay", self.project, "--verify")
        self.assertFalse((self.folder / "sprung").exists())
