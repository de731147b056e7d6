"""What `cmake --install` and the package give, run with the checkout out of sight."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import torch

from tests.cli.support import PROGRAM, CommandTest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(PROGRAM).parents[1]
SITE_PACKAGES = Path(torch.__file__).parents[1]
# In a mount namespace of its own, an empty folder lies over the checkout and its build.
HIDING = "unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', ROOT


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class InstallTest(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "tools").mkdir()
        for tool in ("unshare", "sh", "mount"):  # And no Python, whose PyTorch would be found.
            (self.folder / "tools" / tool).symlink_to(shutil.which(tool))
        self.environment = {"HOME": str(self.folder), "PATH": str(self.folder / "tools"), "LANG": "C.UTF-8"}

    def call(self, prefix, *words, **more):
        can_hide = subprocess.run([*HIDING, "true"], capture_output=True).returncode == 0
        command = [*(HIDING if can_hide else ()), prefix / "bin/blindspot", *words, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, env=self.environment | more)
        return json.loads(done.stdout)

    def attack_and_report(self, prefix):
        result = self.call(prefix, "attack", "--steps", "2", "--views", "CAM_FRONT", "--out", "a.blindspot")
        self.assertGreater(result.get("final_loss", 0), result.get("clean_loss", 0), result)
        self.assertEqual(self.call(prefix, "export", "a.blindspot", "--report", "a.pdf")["outcome"], "finished")
        self.assertIn("Synthetic", run("pdftotext", self.folder / "a.pdf", "-"))

    def test_an_installation_needs_nothing_of_the_checkout_and_says_what_it_lacks(self):
        run("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved prefix")
        self.assertEqual(self.call(prefix, "libtorch")["folder"], str(prefix / "lib/blindspot/torch/lib"))
        self.attack_and_report(prefix)
        for program in ("bin/blindspot", "bin/blindspot-worker"):
            self.assertNotIn(str(ROOT), run("readelf", "--dynamic", prefix / program))

        version = prefix / "lib/blindspot/torch/version.py"
        version.write_text("__version__ = '1.13.0'")
        for words in (("libtorch",), ("devices",), ("plan",)):
            self.assertRegex(self.call(prefix, *words)["error"], r"needs PyTorch 2\.\d+, .*python3 -m venv")
        self.assertIn(
            "BLINDSPOT_PYTHON=/absent has none", self.call(prefix, "plan", BLINDSPOT_PYTHON="/absent")["error"]
        )
        exported = self.call(prefix, "export", "a.blindspot", "--screenshot", "s.png", "--images", "images")
        self.assertEqual(exported["outcome"], "finished")

    def test_the_package_has_its_desktop_files_and_runs_with_the_users_pytorch(self):
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (package,) = self.folder.glob("blindspot_*.deb")
        self.assertRegex(
            run("dpkg-deb", "--field", package, "Depends"),
            "libqt6widgets6.*qt6-qpa-plugins|qt6-qpa-plugins.*libqt6widgets6",
        )
        run("dpkg-deb", "--extract", package, self.folder / "root")
        prefix = self.folder / "root/usr"
        share = prefix / "share"
        run("desktop-file-validate", share / "applications/org.blindspot.Blindspot.desktop")
        run(
            "appstreamcli",
            "convert",
            share / "metainfo/org.blindspot.Blindspot.metainfo.xml",
            self.folder / "catalogue.yml",
        )
        run("update-mime-database", share / "mime")
        self.assertIn("application/x-blindspot-project:*.blindspot", (share / "mime/globs2").read_text())
        self.assertTrue((share / "icons/hicolor/128x128/apps/blindspot.png").exists())
        manual = subprocess.run(
            ["man", "--warnings", "--local-file", share / "man/man1/blindspot.1"], capture_output=True, text=True
        )
        self.assertEqual(manual.stderr, "")
        self.assertRegex(manual.stdout, r"(?s)mean-gradient.*--hvp")
        for typed, offered in (
            ("sw", "sweep"),
            ("attack --no-r", "--no-random-start"),
            ("sweep --loss lo", "lovasz"),
            ("attack --model m", ""),
            ("export st", ""),
        ):
            script = 'source "$0"; COMP_WORDS=(blindspot "$@"); COMP_CWORD=$#; _blindspot; echo "${COMPREPLY[*]}"'
            self.assertEqual(
                run("bash", "-c", script, share / "bash-completion/completions/blindspot", *typed.split()).strip(),
                offered,
            )

        self.assertIn("needs PyTorch", self.call(prefix, "plan")["error"])
        # The user's own environment, in the place that the message names. Its PyTorch is a copy of the build's.
        venv.create(own := self.folder / ".local/share/blindspot/venv", symlinks=True)
        (packages,) = own.glob("lib/python*/site-packages")
        run("cmake", "--install", BUILD, "--component", "libtorch", "--prefix", self.folder / "copy")
        (self.folder / "copy/lib/blindspot/torch").rename(packages / "torch")
        (packages / "torch/__init__.py").touch()
        self.assertEqual(self.call(prefix, "libtorch")["folder"], str(packages / "torch/lib"))
        self.attack_and_report(prefix)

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
