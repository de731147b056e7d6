"""What `cmake --install` gives, and the exporter's ways of being installed."""

import os
import shutil
import sys
import venv
from pathlib import Path

import torch

from tests.cli.support import PROGRAM
from tests.install.support import BUILD, ROOT, InstalledTest, run

SITE_PACKAGES = Path(torch.__file__).parents[1]


class InstallTest(InstalledTest):
    def test_an_installation_needs_nothing_of_the_checkout_and_says_what_it_lacks(self):
        prefix = self.folder / "a prefix"
        run("cmake", "--install", BUILD, "--prefix", prefix)
        if not (prefix / "lib/blindspot/libraries").exists():  # conda-forge's name the place where they lie.
            prefix = prefix.rename(self.folder / "moved prefix")
        self.assertEqual(self.call(prefix, "libtorch")["folder"], str(prefix / "lib/blindspot/torch/lib"))
        self.attack_and_report(prefix)
        for program in ("bin/blindspot", "bin/blindspot-window", "bin/blindspot-worker"):
            self.assertNotRegex(run("readelf", "--dynamic", prefix / program), r"PATH.*[\[:]/")

        version = prefix / "lib/blindspot/torch/version.py"
        version.write_text("__version__ = '1.13.0'")
        for words in (("libtorch",), ("devices",), ("plan",)):
            self.assertRegex(self.call(prefix, *words)["error"], r"needs PyTorch 2\.\d+, .*python3 -m venv")
        self.assertIn(
            "BLINDSPOT_PYTHON=/absent has none", self.call(prefix, "plan", BLINDSPOT_PYTHON="/absent")["error"]
        )
        exported = self.call(prefix, "export", "a.blindspot", "--screenshot", "s.png", "--images", "images")
        self.assertEqual(exported["outcome"], "finished")

    def assert_exports_after_installing(self, source):
        venv.create(own := self.folder / "venv", with_pip=True)
        clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        run(own / "bin/pip", "install", "--no-deps", source, env=clean)
        # PyTorch is borrowed, since it is 5 GB. It comes after the environment's own packages.
        (next(own.glob("lib/python*/site-packages")) / "borrowed.pth").write_text(str(SITE_PACKAGES))
        script = "import torch, blindspot_export as b; print(b.__file__); "
        script += "b.export(torch.nn.Conv2d(3, 4, 3).eval(), (torch.rand(6, 3, 360, 640),), 'm.pt2')"
        self.assertIn(str(own), run(own / "bin/python", "-c", script, cwd=self.folder, env=clean))
        run(PROGRAM, "plan", "--model", self.folder / "m.pt2")

    def test_the_exporter_installs_from_a_wheel(self):
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", self.folder, ROOT / "tools/exporter")
        self.assert_exports_after_installing(next(self.folder.glob("blindspot_export-*.whl")))

    def test_the_exporter_installs_from_a_git_url(self):
        shutil.copytree(ROOT / "tools/exporter", self.folder / "repository/tools/exporter")
        git = "git", "-C", self.folder / "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"
        for words in (("init",), ("add", "."), ("commit", "--message", "The exporter")):
            run(*git, *words)
        self.assert_exports_after_installing(f"git+{(self.folder / 'repository').as_uri()}#subdirectory=tools/exporter")
