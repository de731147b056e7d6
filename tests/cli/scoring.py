"""Compares detection scores with nuscenes-devkit's."""

import json

import numpy as np

from tests.cli.support import CommandTest
from tools.benchmark import devkit


class ScoringTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.root, self.results = self.folder / "root", self.folder / "results.json"

    def score(self, results, *words):
        self.results.write_text(json.dumps(results))
        return self.succeed("score", "--scene", self.root, "--results", self.results, *words)

    def assert_figures(self, ours, theirs, prefix=""):
        np.testing.assert_allclose(devkit.all_numbers(ours, prefix), devkit.all_numbers(theirs), rtol=0, atol=1e-9)

    def assert_as_devkit(self, ours, split, prefix=""):
        self.assert_figures(ours, devkit.score(self.root, "v1.0-mini", split, self.results), prefix)
