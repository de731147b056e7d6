"""A real sshd on loopback, with keys of its own. `python -m tests.machines.sshd FOLDER` serves until its input ends."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ALIAS = "test-server"
SSHD = shutil.which("sshd") or "/usr/sbin/sshd"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def processes():
    """Each one's id, name and parent's id. It starts no program, which a job could outrun on a busy machine."""
    for folder in (entry for entry in Path("/proc").iterdir() if entry.name.isdecimal()):
        with suppress(OSError):
            start, _, rest = (folder / "stat").read_text(errors="replace").rpartition(") ")
            yield int(folder.name), start.partition("(")[2], int(rest.split()[1])


def descendants(pid):
    """As pairs of a process's id and its name."""
    known = sorted(processes())

    def below(ancestor):
        children = [(number, name) for number, name, parent in known if parent == ancestor]
        return children + [later for child, _ in children for later in below(child)]

    return below(pid)


class Sshd:
    def __init__(self, folder):
        self.folder, self.port, self.config = Path(folder), free_port(), Path(folder) / "ssh_config"
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key], check=True)
        (self.folder / "known").write_text(f"[127.0.0.1]:{self.port} {(self.folder / 'host.pub').read_text()}")
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.folder}/host\nPidFile none\nStrictModes no\n"
            f"AuthorizedKeysFile {self.folder}/user.pub\nPasswordAuthentication no\nPermitUserRC no\n"
        )
        self.config.write_text(
            f"Host {ALIAS}\nHostName 127.0.0.1\nPort {self.port}\nUser {getpass.getuser()}\nIdentitiesOnly yes\n"
            f"IdentityFile {self.folder}/user\nIdentityAgent none\nUserKnownHostsFile {self.folder}/known\n"
        )
        self.start()

    def start(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # Where it drops its privileges.
        log = self.folder / "sshd.log"
        self.process = subprocess.Popen([SSHD, "-D", "-E", log, "-f", self.folder / "sshd_config"])
        while True:
            assert self.process.poll() is None, log.read_text()
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)

    def signal_links(self, number=signal.SIGKILL):
        """Only sshd's own processes get it, so what they started must notice by itself."""
        links = [pid for pid, name in descendants(self.process.pid) if name.startswith("sshd")]
        for pid in links:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        return links

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)  # So that it accepts no link while the others are cut.
            self.signal_links()
            self.process.kill()
            self.process.wait()


if __name__ == "__main__":
    server = Sshd(sys.argv[1])
    print("ready", flush=True)
    for _ in sys.stdin:
        server.signal_links()
    server.stop()
