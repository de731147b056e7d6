"""`blindspot doctor` on the stand-in, and the program on a server that cannot draw."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from tests.cli.support import PROGRAM
from tests.machines.support import MachineTest, environment

BUILD = Path(PROGRAM).parents[1]
NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "QT_QPA_PLATFORM": ""}


def libraries_of(file):
    return set(re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", file], text=True)))


class DoctorTest(MachineTest):
    def doctor(self, program=PROGRAM, **settings):
        """What was found and what mends it, each by topic."""
        settings = environment(**NO_DISPLAY | {"CUDA_VISIBLE_DEVICES": "0"} | settings)
        done = subprocess.run([program, "doctor", "--json"], capture_output=True, text=True, env=settings)
        said = json.loads(done.stdout)
        mends = {finding["topic"]: finding["mend"] for finding in said["findings"] if "mend" in finding}
        self.assertEqual((done.returncode, said["healthy"]), (1, False) if mends else (0, True), done.stderr)
        return {finding["topic"]: finding["found"] for finding in said["findings"]}, mends

    def server(self):
        """A copy without the window and the CUDA module."""
        for part in ("bin", "lib/blindspot"):
            (self.folder / part).mkdir(parents=True)
        for name in ("blindspot", "blindspot-worker"):
            shutil.copy(BUILD / "bin" / name, self.folder / "bin")
        for part in ("share", "lib/blindspot/built-with"):
            (self.folder / part).symlink_to(BUILD / part)
        return self.folder / "bin/blindspot"

    def test_a_sound_machine_has_nothing_to_mend(self):
        found, mends = self.doctor(QT_QPA_PLATFORM="offscreen")
        self.assertEqual(mends, {})
        self.assertEqual(list(found), ["PyTorch", "Driver", "CUDA module", "cpu", "cuda:0", "Display"])
        self.assertEqual((found["Driver"], found["Display"]), ("580.95, which runs CUDA 13.", "The window can open."))
        self.assertRegex(found["cuda:0"], r"Stand-in C, 24.00 GiB free .* is \S+ from the CPU's")

    def test_each_problem_gets_its_own_step(self):
        for settings, topic, mend in (
            ({"STAND_IN_WRONG": "aten::convolution_backward"}, "cuda:0", "gpu-check --device cuda:0"),
            ({"STAND_IN_OTHERS_MIB": 24 * 1024 - 310}, "cuda:0", "End other programs"),
            ({"STAND_IN_DRIVER": "470.1"}, "Driver", "driver 580 or newer"),
            ({"CUDA_VISIBLE_DEVICES": ""}, "GPUs", "unset CUDA_VISIBLE_DEVICES"),
            ({"BLINDSPOT_PYTHON": "/absent"}, "PyTorch", "Set BLINDSPOT_PYTHON"),
            ({"BLINDSPOT_PYTHON": "/absent", "QT_QPA_PLATFORM": "xcb"}, "Display", "ssh -X"),
        ):
            with self.subTest(settings):
                self.assertIn(mend, self.doctor(**settings)[1].get(topic, ""))

    def test_jobs_need_nothing_that_draws(self):
        linked = libraries_of(PROGRAM) | libraries_of(BUILD / "bin/blindspot-worker")
        for opencv in [path for path in linked if "x86_64-linux-gnu/libopencv_" in path]:
            linked -= libraries_of(opencv)  # Debian's brings libGL with it.
        self.assertIn("libQt6Core", " ".join(linked))
        self.assertNotRegex(" ".join(linked), "libQt6Gui|libQt6Widgets|libX11|libxcb|lib(E|Open)?GL")
        server = self.server()
        subprocess.run([server, "attack", "--steps", "1", "--out", self.project], check=True, capture_output=True)
        subprocess.run(
            [server, "export", self.project, "--csv", self.folder / "a.csv"], check=True, capture_output=True
        )
        done = subprocess.run([server, "export", self.project, "--report", "a.pdf"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn("built without the window", done.stderr)
        self.assertEqual(self.doctor(server, CUDA_VISIBLE_DEVICES="", STAND_IN_NVML="absent")[1], {})
