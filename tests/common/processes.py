"""Starts programs on loopback ports, keeps their output in files and ends them again."""

import itertools
import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

# Only a broken run waits this long.
DEADLINE_SECONDS = 300

Command = Sequence[str | Path | int]
T = TypeVar("T")

# Below those that the kernel hands out, so no other program is given one while a slow server is still starting.
_PORTS = range(12000, 32000)
_handed_out: set[int] = set()


def free_port() -> int:
    """A port that nothing listens on and that this run has not been given before."""
    while True:
        port = random.choice(_PORTS)
        if port in _handed_out:
            continue
        _handed_out.add(port)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_until(condition: Callable[[], T], what: str) -> T:
    """Returns the condition's first true value."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)
    return value


class Process:
    """A running program. Its output stays in `STEM.out` and `STEM.err` for reading after a failure."""

    def __init__(self, stem: Path, command: Command, env: Mapping[str, str]) -> None:
        self._stem = stem
        with open(f"{stem}.out", "wb") as out, open(f"{stem}.err", "wb") as err:
            self._child = subprocess.Popen(
                [str(word) for word in command],
                cwd=stem.parent,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                process_group=0,
            )

    @property
    def stdout(self) -> str:
        return Path(f"{self._stem}.out").read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return Path(f"{self._stem}.err").read_text(errors="replace")

    def check_running(self) -> None:
        assert self._child.poll() is None, f"{self._stem} ended with {self._child.returncode}:\n{self.stderr}"

    def wait_for_port(self, port: int) -> None:
        def accepts() -> bool:
            self.check_running()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(accepts, f"{self._stem} listens on {port}")

    def wait(self) -> int:
        return self._child.wait(DEADLINE_SECONDS)

    def output(self) -> str:
        """Waits for a successful end and returns stdout."""
        status = self.wait()
        assert status == 0, f"{self._stem} ended with {status}:\n{self.stdout}\n{self.stderr}"
        return self.stdout

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def stop(self) -> str:
        """Asks for a graceful end, then is `output`."""
        self._child.terminate()
        return self.output()

    def kill(self) -> None:
        if self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()


class Processes:
    """A folder and the programs started in it, which end with the `with` block."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._started: list[Process] = []
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._started):
            process.kill()

    def path(self, name: str) -> Path:
        """An unused path in the folder."""
        return self.folder / f"{next(self._numbers)}-{name}"

    def file(self, name: str, text: str) -> Path:
        path = self.path(name)
        path.write_text(text)
        return path

    def start(self, name: str, command: Command, env: Mapping[str, str] | None = None) -> Process:
        self._started.append(Process(self.path(name), command, env or {}))
        return self._started[-1]
