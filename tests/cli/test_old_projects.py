"""Projects that earlier releases wrote, on the model and the frames beside them in tests/project/study.

Each project's first run is finished. Its other runs were stopped by Ctrl-C or killed.
"""

import csv
import json
import resource
import shutil
from pathlib import Path

import numpy as np

from tests.cli.support import CommandTest

STUDY = Path(__file__).parents[1] / "project" / "study"


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


class OldProjectTest(CommandTest):
    def open(self, name):
        self.study = shutil.copytree(STUDY, self.folder / "study")
        self.project = self.study / f"{name}.blindspot"

    def settle_class_axis(self):
        """Those releases took axis 1 for the classes. Today this model's shape is ambiguous."""
        card = self.study / "model.json"
        card.write_text(json.dumps(self.read_json(card) | {"output": {"class_axis": 1}}))

    def figures(self):
        self.succeed("export", self.project, "--csv", self.folder / "f.csv")
        return rows_of(self.folder / "f.csv")

    def resume(self, run):
        return self.succeed("resume", self.project, "--run", run, "--model", self.study / "model.pt2")

    def losses(self, run):
        return [float(row["loss"]) for row in self.figures() if (row["run"], row["stage"]) == (str(run), "step")]

    def test_format_2_gives_the_figures_that_its_release_exported(self):
        self.open("format-2")
        self.settle_class_axis()
        expected = rows_of(STUDY / "format-2.csv")
        columns = [name for name in expected[0] if name != "step_size"]  # APGD's is now empty.
        for _ in ("as it is", "migrated"):
            rows = [row for row in self.figures() if row["name"] != "new"]
            self.assertEqual(*([[row[name] for name in columns] for row in table] for table in (rows, expected)))
            words = "--model", self.study / "model.pt2", "--scene", self.study / "frames", "--name", "new"
            self.succeed("attack", *words, "--steps", 1, "--out", self.project)
            self.assertEqual(self.sql("PRAGMA user_version"), [(4,)])

    def test_apgd_goes_on_from_its_checkpoint_as_its_release_went_on(self):
        self.open("format-2")
        for run in (2, 3):
            ((checkpointed,),) = self.sql("SELECT json_extract(json, '$.steps') FROM checkpoints WHERE run_id = ?", run)
            self.assertTrue(0 < checkpointed < len(self.losses(1)) - 5)
            self.sql("UPDATE runs SET spec = json_set(spec, '$.attack.seed', 7)")  # Starting again would now differ.
            self.resume(run)
            np.testing.assert_allclose(self.losses(run), self.losses(1), rtol=1e-9)

    def test_jobs_over_a_data_set_end_with_todays_figures_and_keep_their_old_ones(self):
        self.open("format-2")
        self.assertIn("class_axis", self.refusal(2, "resume", self.project, "--run", 4))
        self.assertEqual(self.sql("SELECT count(*) FROM runs"), [(7,)])
        self.settle_class_axis()
        for run, command in ((4, "sweep"), (5, "universal"), (6, "mean-gradient")):
            before = [row for row in self.figures() if row["run"] == str(run)]
            self.assertEqual((before[0]["task"], before[0]["outcome"] == "finished"), (command, False))
            resumed = self.resume(run)
            self.assertEqual([row for row in self.figures() if row["run"] == str(run)], before)

            words = self.succeed("export", self.project, "--run", run, "--command")["command"].split()[1:-1]
            afresh = self.succeed(*words, self.folder / command)
            for key in ("clean_loss", "frames"):
                self.assertEqual(resumed[key], afresh[key])

    def test_format_1_is_resumed_and_exported(self):
        self.open("format-1")
        stored = self.losses(2)
        self.assertTrue(0 < len(stored) < len(self.losses(1)))
        self.resume(2)
        self.assertEqual(self.losses(2)[: len(stored)], stored)
        np.testing.assert_allclose(self.losses(2), self.losses(1), rtol=1e-9)
        self.succeed(
            "export", self.project, "--run", 1, "--report", self.folder / "r.html", "--images", self.folder / "i"
        )
        self.assertAlmostEqual(np.abs(np.load(self.folder / "i" / "delta.npy")).max(), 8 / 255)

    def test_a_migration_that_runs_out_of_disk_leaves_the_old_file(self):
        self.open("format-2")
        before = self.project.read_bytes()
        limit = len(before) // 2
        said = self.refusal(
            1, "resume", self.project, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        )
        self.assertIn("cannot grow", said)
        self.figures()
        self.assertEqual(self.project.read_bytes(), before)

    def test_a_damaged_run_holds_up_no_other(self):
        self.open("format-2")
        self.sql("UPDATE events SET json = json_set(json, '$.seconds', 'x') WHERE run_id = 3")
        self.resume(2)
        self.assertIn("damaged", self.refusal(2, "export", self.project, "--run", 3, "--command"))
        self.succeed("export", self.project, "--run", 1, "--command")
