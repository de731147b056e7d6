"""What the .deb gives."""

import shutil
import subprocess
import unittest
import venv

from tests.install.support import BUILD, InstalledTest, run

TOOLS = "dpkg-shlibdeps", "desktop-file-validate", "appstreamcli", "update-mime-database", "man"


@unittest.skipUnless(
    (BUILD / "CPackConfig.cmake").exists() and all(map(shutil.which, TOOLS)),
    "a package is built on what ./run apt installs, which needs root",
)
class PackageTest(InstalledTest):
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
