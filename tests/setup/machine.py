"""A checkout on a machine of the test's making: a stand-in driver, nvcc, conda-forge and PyPI. Nothing else is reached.

./run, pip, py-rattler and CMake are real. The project that they build is one script, which says what it was given.
"""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import unittest
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import rattler

from tools.setup import helpers, sources

ROOT = Path(__file__).resolve().parents[2]
PROJECT = """cmake_minimum_required(VERSION 3.22)
project(StandIn LANGUAGES CXX)
set(BLINDSPOT_CONDA_PREFIX "$ENV{BLINDSPOT_CONDA_PREFIX}" CACHE PATH "")
foreach(name PYTHON LIBRARIES CUDA WINDOW NVCC)
    set(BLINDSPOT_${name} "" CACHE STRING "")
endforeach()
file(CONFIGURE OUTPUT bin/blindspot CONTENT "#!/bin/sh\\necho '${BLINDSPOT_NVCC}'\\n")
file(CHMOD ${PROJECT_BINARY_DIR}/bin/blindspot PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
"""
DRIVER = """extern "C" {
int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuDeviceGetCount(int *count) { *count = COUNT; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetAttribute(int *value, int which, int) {
    *value = which == 75 ? CAPABILITY / 10 : CAPABILITY % 10;
    return 0;
}
}"""


def nvcc_script(release, works_with="*"):
    return f"""#!/bin/sh
[ "$1" = --version ] && exec echo "Cuda compilation tools, release {release}, V{release}.1"
case "$2" in {works_with}) ;; *) exit 1 ;; esac
"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class SetUpTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.checkout, self.home = self.folder / "my checkout", self.folder / "home"
        self.cache = self.home / ".cache/blindspot/set-up"
        for made in ("bin", "driver", "wheels", "channels/conda-forge/linux-64", self.cache):
            (self.folder / made).mkdir(parents=True)
        shutil.copytree(ROOT / "tools/setup", self.checkout / "tools/setup")
        for file in ("run", "tools/__init__.py", "CMakePresets.json"):
            shutil.copy(ROOT / file, self.checkout / file)
        (self.checkout / "CMakeLists.txt").write_text(PROJECT)
        (self.checkout / "tools/requirements.txt").write_text("torch\n")
        (self.checkout / "tools/setup/probe/CMakeLists.txt").write_text(PROJECT)
        (self.checkout / "build-sources").mkdir()
        shutil.copy(sources.FOLDER / "nvml.h", self.checkout / "build-sources")

        self.compiler = os.environ.get("CXX") or shutil.which("c++")
        self.program(self.folder / "bin/c++", f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec "{self.compiler}" "$@"\n')
        for tool in ("cmake", "ninja", "uname", "echo"):
            (self.folder / "bin" / tool).symlink_to(shutil.which(tool))
        (own := self.cache / helpers.folder_of(helpers.RATTLER).name).mkdir()
        (own / "rattler").symlink_to(Path(rattler.__file__).parent)
        for release, cuda in (("2.13.0", "13.0"), ("2.10.0", "12.8")):
            self.wheel("torch", release, {"torch/__init__.py": "", "torch/version.py": self.version_py(release, cuda)})
            self.conda_package(f"cuda-{cuda[:2]}", {"bin/nvcc": nvcc_script(cuda)})
        self.conda_package("compiler", {"bin/x86_64-conda-linux-gnu-g++": (self.folder / "bin/c++").read_text()})
        self.conda_package("libraries", {"lib/libraries": ""})
        self.environment = {
            "HOME": str(self.home),
            "PATH": str(self.folder / "bin"),
            "LD_LIBRARY_PATH": str(self.folder / "driver"),
            "BLINDSPOT_TOOLKITS": str(self.folder / "toolkits"),
            "BLINDSPOT_WINDOW": "OFF",
            "CONDA_CHANNEL_ALIAS": self.serve(self.folder / "channels"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.folder / "wheels"),
        }
        self.driver(count=0)  # It hides the machine's own.

    def serve(self, folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def version_py(self, release, cuda):
        return f"from typing import Optional\n__version__ = {release!r}\ncuda: Optional[str] = {cuda!r}\n"

    def program(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def driver(self, cuda=13000, capability=89, count=1):
        options = f"-DVERSION={cuda}", f"-DCAPABILITY={capability}", f"-DCOUNT={count}"
        command = [self.compiler, "-shared", "-fPIC", *options, "-xc++", "-", "-o", self.folder / "driver/libcuda.so.1"]
        subprocess.run(command, input=DRIVER, text=True, check=True)

    def wheel(self, name, release, files):
        info = f"{name.replace('-', '_')}-{release}.dist-info"
        with zipfile.ZipFile(self.folder / "wheels" / info.replace(".dist-info", "-py3-none-any.whl"), "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")

    def conda_package(self, lock, files):
        """It becomes all that the lock names."""
        index = {"name": lock, "version": "1", "build": "0", "build_number": 0, "subdir": "linux-64"}
        paths = {"paths_version": 1, "paths": [{"_path": path, "path_type": "hardlink"} for path in files]}
        file = self.folder / f"channels/conda-forge/linux-64/{lock}-1-0.tar.bz2"
        with tarfile.open(file, "w:bz2") as package:
            for path, text in (
                files | {"info/index.json": json.dumps(index), "info/paths.json": json.dumps(paths)}
            ).items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(text.encode()), 0o755
                package.addfile(member, io.BytesIO(text.encode()))
        line = f"linux-64/{file.name} {file.stat().st_size} {hashlib.sha256(file.read_bytes()).hexdigest()}\n"
        (self.checkout / f"tools/setup/locks/{lock}.txt").write_text(line)
        return file

    def users_python(self, release="2.13.0", cuda="13.0"):
        """Quicker to make than .venv is."""
        (torch := self.folder / "site/torch").mkdir(parents=True, exist_ok=True)
        (torch / "__init__.py").touch()
        (torch / "version.py").write_text(self.version_py(release, cuda))
        script = f'#!/bin/sh\nPYTHONPATH="{torch.parent}" exec "{sys.executable}" -S "$@"\n'
        self.environment["BLINDSPOT_PYTHON"] = str(self.program(self.folder / "users-python", script))

    def call(self, status=0, **variables):
        """The nvcc that the program was built with, and what ./run said."""
        command = [sys.executable, self.checkout / "run"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.home, env=self.environment | variables)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout.strip(), done.stderr
