"""gpu-check, rehearsed on the stand-in."""

import subprocess
import sys
from pathlib import Path

from tests.cli.support import PROGRAM
from tests.machines.support import MachineTest, environment


class GpuCheckTest(MachineTest):
    def gpu_check(self, status, *words, **settings):
        out = self.folder / "figures.json"
        command = [sys.executable, "-m", "tools.gpu_check", Path(PROGRAM).parent, "--small", "--out", out]
        done = subprocess.run(
            [*command, "--seconds", "3600", *words], capture_output=True, text=True, env=environment(**settings)
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return self.read_json(out)

    def test_it_passes_and_writes_every_parts_figures_to_one_file(self):
        self.gpu_check(0, "--no-yardstick")
        results = self.gpu_check(0, "tpvformer")
        self.assertEqual(list(results), ["kernels", "jobs", "operators", "tpvformer"])
        self.assertGreater(len(results["kernels"]["checks"]), 30)
        self.assertGreater(results["operators"]["figures"]["cases"]["passed"], 0)
        figures = results["tpvformer"]["figures"]
        self.assertGreater(figures["profile"]["phases"]["backward"], 0)
        self.assertFalse([name for name in figures if "share of the expert" in name], "the expert ran on the CPU")

    def test_one_failure_does_not_hide_the_rest(self):
        results = self.gpu_check(1, "jobs", "operators", CUDA_VISIBLE_DEVICES="")
        self.assertEqual([check["holds"] for part in results.values() for check in part["checks"]], [False] * 5)
        results = self.gpu_check(1, "jobs", "--seconds", "0")
        self.assertEqual(results["jobs"]["checks"][-1]["what"], "jobs was stopped after 0 s")
