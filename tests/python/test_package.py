"""The package as users install it, and the manual's notebook in it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.python.support import LiveTest

ROOT = Path(__file__).resolve().parents[2]
RUN_NOTEBOOK = """
import sys, blindspot, nbclient, nbformat
assert blindspot.__file__.startswith(sys.prefix), blindspot.__file__
notebook = nbformat.read(sys.argv[1], 4)
nbclient.NotebookClient(notebook, timeout=None, startup_timeout=600).execute()
nbformat.write(notebook, sys.argv[1])
"""


class PackageTest(LiveTest):
    def run_in(self, folder, *words, **more):
        env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        done = subprocess.run(words, cwd=folder, env={**env, **more}, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def repository(self):
        """Of the files as they are now, committed or not."""
        folder = self.folder / "repository"
        for part in ("tools/python", "tools/exporter"):
            shutil.copytree(ROOT / part, folder / part, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        commit = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "All"
        for words in (("init",), ("add", "."), commit):
            self.run_in(folder, "git", *words)
        return folder

    def pip(self, *words):
        self.run_in(self.folder, sys.executable, "-m", "pip", *words, "--no-deps", "--no-index", "--no-build-isolation")

    def run_notebook_with(self, requirement):
        """In an environment of its own, which borrows PyTorch and Jupyter from ours."""
        home = self.folder / "user"
        self.run_in(self.folder, sys.executable, "-m", "venv", "--without-pip", home)
        packages = next(home.glob("lib/*/site-packages"))
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        self.pip("install", "--target", packages, requirement)
        shutil.rmtree(self.folder / "repository")
        self.assertTrue((packages / "blindspot/py.typed").exists())
        notebook = Path(shutil.copy(ROOT / "docs/example.ipynb", home))
        places = {name: str(home / name) for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")}
        path = f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.run_in(home, home / "bin/python", "-c", RUN_NOTEBOOK, notebook, PATH=path, **places)
        shown = json.dumps(json.loads(notebook.read_text())["cells"])
        for part in ("The model is exported", "The model is served live", "data:image/png;base64"):
            self.assertIn(part, shown)

    def test_from_a_wheel(self):
        self.pip("wheel", self.repository() / "tools/python")
        self.run_notebook_with(next(self.folder.glob("blindspot-*-py3-none-any.whl")))

    def test_from_a_git_url(self):
        self.run_notebook_with(f"git+{self.repository().as_uri()}#subdirectory=tools/python")
