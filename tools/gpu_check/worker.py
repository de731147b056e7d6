"""Speaks to the real blindspot-worker, as backend/protocol does. A bare server cannot build the command line."""

import json
import os
import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PREFIX = struct.Struct("<4sIQ")
Json = dict[str, Any]


@dataclass
class Event:
    fields: Json
    payload: bytes

    def array(self, place: Json) -> NDArray[Any]:
        count = int(np.prod(place["shape"]))
        return np.frombuffer(self.payload, place["type"], count, place["offset"]).reshape(place["shape"]).copy()


@dataclass
class Run:
    events: list[Event] = field(default_factory=list)

    def all(self, kind: str) -> list[Json]:
        return [event.fields for event in self.events if event.fields["event"] == kind]

    def last(self, kind: str) -> Event:
        return [event for event in self.events if event.fields["event"] == kind][-1]

    @property
    def ended(self) -> Json:
        return self.last("ended").fields

    def values(self) -> NDArray[np.float32]:
        """The gradient or the perturbation."""
        if self.ended["outcome"] != "finished":
            raise RuntimeError(f"{self.ended['outcome']}: {self.ended['message']}")
        result = self.last("result")
        return np.stack([result.array(result.fields["values"][camera]) for camera in result.fields["cameras"]])


def encode(request: Any) -> bytes:
    payload = bytearray()

    def place(array: NDArray[Any]) -> Json:
        payload.extend(bytes(-len(payload) % array.itemsize))
        where = {"type": array.dtype.name, "shape": array.shape, "offset": len(payload)}
        payload.extend(array.tobytes())
        return where

    text = json.dumps(request, default=place).encode()
    return PREFIX.pack(b"BSP1", len(text), len(payload)) + text + payload


def run_job(
    program: Path,
    job: Json,
    *,
    start: Event | None = None,
    cancels: Callable[[Event], bool] = lambda _: False,
    variables: dict[str, str] | None = None,
) -> Run:
    """In a new worker. `start` is a checkpoint, and `cancels` picks the event at which to cancel."""
    run = Run()
    environment = os.environ | (variables or {})
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as worker:

        def send(request: Any) -> None:
            assert worker.stdin
            worker.stdin.write(encode(request))
            worker.stdin.flush()

        assert worker.stdout
        tensors = start.fields["tensors"] if start else []
        names = [tensor | {"values": None} for tensor in tensors]
        send(job | {"request": "job", "start": start and start.fields | {"tensors": names}})
        while not run.all("ended"):
            prefix = worker.stdout.read(PREFIX.size)
            if len(prefix) < PREFIX.size:
                raise RuntimeError(f"the worker ended with status {worker.wait()}")
            _, text_size, payload_size = PREFIX.unpack(prefix)
            event = Event(json.loads(worker.stdout.read(text_size)), worker.stdout.read(payload_size))
            if start and event.fields.get("query") == "tensor":
                (wanted,) = (one for one in tensors if all(one[key] == event.fields[key] for key in ("name", "camera")))
                send({"request": "tensor", "values": start.array(wanted["values"])})
                continue
            run.events.append(event)
            if cancels(event):
                send({"request": "cancel"})
    return run
