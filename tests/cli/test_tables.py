"""Tables for a paper: their intervals against NumPy's bootstrap, and names that stay text."""

import csv
import itertools
import shutil
import subprocess
import unittest

import numpy as np

from tests.cli.support import CommandTest
from tests.cli.templates import EPS, TemplateTest

NAME = r"50% _R&D_ \input{x}"
OTHER_NAME = '=[1]* | <b>$#^~"`\n--'


class TablesTest(TemplateTest):
    def tables(self, *endings):
        inputs = "--model", self.classifier(), "--scene", self.labelled((2, 4, 6, 8, 10, 20, 22, 24, 26, 28))
        for name in (NAME, OTHER_NAME):
            self.succeed("sweep", *inputs, "--eps", EPS, "--name", name, "--out", self.project)
        paths = [self.folder / f"table.{ending}" for ending in endings]
        self.succeed("export", self.project, *itertools.chain(*(("--table", path) for path in paths)))
        return [path.read_text() for path in paths]

    def test_each_format_has_the_basis_the_interval_and_the_names_as_text(self):
        latex, markdown, sheet = self.tables("tex", "md", "csv")
        self.assertIn(r"50\% \_R\&D\_ \textbackslash{}input\{x\} & 100.0\%", latex)
        self.assertIn(r"| 50% \_R\&D\_ \\input{x} | 100.0% \[100.0%, 100.0%\] | 50.0% \[", markdown)
        self.assertIn(r"| =\[1\]\* \| \<b\>", markdown)
        for text in (latex, markdown):
            for part in ("16/255, all views; PGD, 10 steps", "Split: none", "40 images", "intervals over 10 frames"):
                self.assertIn(part, text)
        rows = list(csv.DictReader(sheet.splitlines(keepends=True)))
        self.assertEqual([row["name"] for row in rows], [NAME, "'" + OTHER_NAME])
        frames = self.succeed("export", self.project, "--command")["frames"]
        means = np.random.default_rng(0).choice([of["attacked"]["accuracy"] for of in frames], (20000, 10)).mean(1)
        ends = [float(rows[0][key]) for key in ("attacked_low", "attacked_high")]
        np.testing.assert_allclose(ends, np.quantile(means, [0.025, 0.975]), atol=0.03)
        self.assertIn(".tex, .md or .csv", self.refusal(2, "export", self.project, "--table", self.folder / "t.xlsx"))

    @unittest.skipUnless(shutil.which("pdflatex"), "needs pdflatex")
    def test_the_latex_compiles(self):
        self.tables("tex")
        (self.folder / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{table}\end{document}")
        done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout)
        printed = subprocess.run(["pdftotext", "paper.pdf", "-"], cwd=self.folder, capture_output=True, text=True)
        self.assertIn(r"\input{x}", printed.stdout)


class ScenesTest(CommandTest):
    def test_whole_scenes_are_drawn_and_each_draw_is_scored_as_a_data_set(self):
        """Of two scenes, a draw is one of them twice, or both. So the ends are among those three sets' figures."""
        words = "sweep", "--corruption", "colour-quantisation", "--severity", 3, "--history", "clean"
        runs = [self.succeed(*words, "--frames", frames, "--out", self.project) for frames in ("2:3", "3:5", "2:5")]
        self.assertEqual([len({of["name"].split("/")[0] for of in run["frames"]}) for run in runs], [1, 1, 2])
        self.succeed("export", self.project, "--runs", "1,3", "--table", self.folder / "table.csv")
        rows = list(csv.DictReader((self.folder / "table.csv").read_text().splitlines()))
        self.assertEqual([row["intervals_over"] for row in rows], [""] * 3 + ["2 scenes"] * 3)
        for row, (head, key) in zip(rows[3:], (("map", "miou"), ("boxes", "map"), ("boxes", "nds")), strict=True):
            figures = [run["final_heads"][head][key] for run in runs]
            self.assertEqual(float(row["attacked"]), figures[2])
            ends = float(row["attacked_low"]), float(row["attacked_high"])
            np.testing.assert_allclose(ends, (min(figures), max(figures)), atol=1e-9 if key == "miou" else 2e-3)
