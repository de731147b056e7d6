"""Where ./run takes its libraries from, and what it does when a download fails."""

import shutil

from tests.setup.machine import SetUpTest


class DownloadsTest(SetUpTest):
    def lack_a_library(self):
        with (self.checkout / "tools/setup/probe/CMakeLists.txt").open("a") as probe:
            probe.write("find_package(Absent REQUIRED CONFIG)\n")

    def compiler_of_the_build(self):
        lines = (self.checkout / "build/CMakeCache.txt").read_text().splitlines()
        return next(line for line in lines if line.startswith("CMAKE_CXX_COMPILER:")).partition("=")[2]

    def test_the_systems_libraries_are_used_if_they_will_do_and_else_conda_forges(self):
        self.users_python()
        self.assertNotIn("conda-forge", self.call()[1])
        self.assertEqual(self.compiler_of_the_build(), str(self.folder / "bin/c++"))
        self.lack_a_library()
        self.assertRegex(self.call(1, BLINDSPOT_LIBRARIES="system")[1], '"Absent"; run ./run apt')
        self.assertRegex(self.call()[1], 'come from conda-forge.*"Absent"\n')
        self.assertRegex(self.compiler_of_the_build(), f"^{self.cache}/libraries-")
        self.assertEqual([entry.name for entry in self.home.iterdir()], [".cache"])

        shutil.rmtree(next(self.cache.glob("libraries-*")))
        self.assertIn("installing compiler and libraries", self.call()[1])
        self.assertIn("must be AUTO, system or conda-forge", self.call(1, BLINDSPOT_LIBRARIES="mamba")[1])

    def test_a_set_up_that_was_cut_short_goes_on(self):
        self.lack_a_library()
        package, wheels = self.folder / "channels/conda-forge/linux-64/libraries-1-0.tar.bz2", self.folder / "wheels"
        package.rename(self.folder / "package")
        wheels.rename(self.folder / "no wheels")
        self.assertIn("cannot be installed", self.call(1)[1])
        (self.folder / "package").rename(package)
        self.assertIn("the next ./run goes on", self.call(1)[1])
        (self.folder / "no wheels").rename(wheels)
        said = self.call()[1]
        self.assertNotIn("installing compiler", said)
        self.assertIn("Successfully installed torch", said)
        self.assertEqual(self.call()[1], "")

    def test_a_download_with_another_hash_is_not_used(self):
        self.users_python()
        lock = self.checkout / "tools/setup/locks/libraries.txt"
        pinned = lock.read_text()
        self.conda_package("libraries", {"lib/libraries": "changed"})
        lock.write_text(pinned)
        self.assertIn("cannot be installed", self.call(1, BLINDSPOT_LIBRARIES="conda-forge")[1])

        (header := self.checkout / "build-sources/nvml.h").unlink()
        self.wheel("nvidia-nvml-dev", "13.0.87", {"nvidia/nvml.h": "changed"})
        self.assertIn("has no nvml.h with the SHA-256", self.call(1)[1])
        self.assertFalse(header.exists())
