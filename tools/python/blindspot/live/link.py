"""The connection to the worker. A message is a line of JSON, and its tensors lie one after another in shared memory.

backend/attack/live/python_link.cpp is the other end.
"""

from __future__ import annotations

import array
import json
import os
import socket
from typing import Any, Sequence

import torch
from torch import Tensor

PROTOCOL = 2
TYPES = {"float32": torch.float32, "float64": torch.float64, "int64": torch.int64, "bool": torch.bool}


class LinkClosed(BaseException):
    """The worker has gone. It is no Exception, so that a model cannot catch it."""


def type_name(tensor: Tensor) -> str:
    name = str(tensor.dtype)[len("torch.") :]
    return name if name in TYPES else "float32" if tensor.is_floating_point() else "int64"


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        _, passed, _, _ = connection.recvmsg(1, socket.CMSG_LEN(4), socket.MSG_CMSG_CLOEXEC)
        if not passed:
            raise LinkClosed
        self._memory = os.fdopen(array.array("i", passed[0][2])[0], "r+b")
        self._lines = connection.makefile("rb")

    def close(self) -> None:
        for part in (self._memory, self._lines, self._connection):
            part.close()

    def receive(self) -> tuple[dict[str, Any], list[Tensor]]:
        try:
            line = self._lines.readline()
        except ConnectionError:
            line = b""
        if not line.endswith(b"\n"):
            raise LinkClosed
        message = json.loads(line)
        tensors = [torch.empty(own["shape"], dtype=TYPES[own["type"]]) for own in message.pop("tensors")]
        self._memory.seek(0)
        for tensor in tensors:
            self._memory.readinto(tensor.numpy().reshape(-1).view("u1").data)
        self._memory.truncate(0)
        return message, tensors

    def send(self, message: dict[str, Any], tensors: Sequence[Tensor] = ()) -> None:
        self._memory.seek(0)
        for tensor in tensors:
            values = tensor.detach().to("cpu", TYPES[type_name(tensor)]).contiguous()
            self._memory.write(values.numpy().reshape(-1).view("u1").data)
        self._memory.flush()
        described = [{"type": type_name(tensor), "shape": list(tensor.shape)} for tensor in tensors]
        try:
            line = json.dumps({**message, "tensors": described}, ensure_ascii=False) + "\n"
            self._connection.sendall(line.encode(errors="replace"), socket.MSG_NOSIGNAL)
        except ConnectionError:
            raise LinkClosed from None
