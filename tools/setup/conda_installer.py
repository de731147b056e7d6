"""Installs locked packages with py-rattler, which checks their hashes and caches them: PREFIX LOCK..."""

from __future__ import annotations

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler
from rattler.exceptions import InstallerError

from .conda import packages_of
from .shell import CACHE, say, size_text


def channel() -> rattler.Channel:
    """CONDA_CHANNEL_ALIAS is conda's own name for a mirror."""
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    config = rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else rattler.ChannelConfig()
    return rattler.Channel("conda-forge", config)


def record_of(line: str) -> rattler.RepoDataRecord:
    path, size, sha256 = line.split()
    subdir, file = path.split("/")
    name, version, build = file.replace(".tar.bz2", "").replace(".conda", "").rsplit("-", 2)
    package = rattler.PackageRecord(name, version, build, 0, subdir, sha256=bytes.fromhex(sha256), size=int(size))
    return rattler.RepoDataRecord(package, file, channel().base_url + path, channel().base_url)


class Progress(rattler.InstallerReporter):
    """A line for each tenth, which suits a log as well as a terminal."""

    def __init__(self, records: list[rattler.RepoDataRecord]) -> None:
        self.sizes = {record.name.normalized: record.size or 0 for record in records}
        self.waiting: dict[int, int] = {}
        self.done = 0

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self.waiting[operation] = self.sizes[package_name]
        return operation

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        total, before = sum(self.sizes.values()), self.done
        self.done += self.waiting.pop(cache_entry)
        if self.done * 10 // total > before * 10 // total:
            say(f"  {size_text(self.done)} of {size_text(total)}")


def main(prefix: Path, locks: tuple[str, ...]) -> int:
    records = [record_of(line) for line in packages_of(locks)]
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted run left is only links into the cache.
    progress = Progress(records)  # type: ignore[abstract]  # The other callbacks are meant to do nothing.
    try:
        asyncio.run(rattler.install(records, prefix, cache_dir=CACHE / "packages", reporter=progress))
    except InstallerError as error:
        say(f"conda-forge's packages cannot be installed: {error}. CONDA_CHANNEL_ALIAS names a mirror")
        return 1
    return 0


if __name__ == "__main__":
    os._exit(main(Path(sys.argv[1]), tuple(sys.argv[2:])))  # Its threads can crash a Python that is shutting down.
