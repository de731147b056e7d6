"""What the worker starts for `file.py:function`. The connection is file descriptor 3."""

from __future__ import annotations

import faulthandler
import importlib.util
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

import torch
from torch import nn

from .accounts import digest
from .generators import global_generators, seed_generators
from .server import Refusal, Server, traceback_of
from .state import modules_of


def build(file: Path, function: str) -> nn.Module:
    sys.argv = [str(file)]
    sys.path.insert(0, str(file.parent))  # As when it is run.
    name = file.stem if file.stem not in sys.modules else "blindspot_live_model"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    # So that weights which no checkpoint sets are the same next time.
    seed_generators(global_generators(torch.device("cpu")), 0)
    code = compile(file.read_bytes(), str(file), "exec", dont_inherit=True)  # Cached bytecode may be stale.
    exec(code, vars(module))
    if not hasattr(module, function):
        raise Refusal(f"names no function of that file; define {function}(), which returns the torch.nn.Module")
    made = getattr(module, function)
    model = made if isinstance(made, nn.Module) else made()
    if not isinstance(model, nn.Module):
        raise Refusal(f"returns a {type(model).__name__}, where a torch.nn.Module is needed")
    model = unwrapped(model)
    if any(getattr(module, "training", False) for _, module in modules_of(model)):
        with suppress(NotImplementedError):  # As an exported program says.
            model.eval()  # Now, since borrowing it would keep a copy of the weights for an eval() of its own.
    return model


def unwrapped(model: nn.Module) -> nn.Module:
    is_wrapper = isinstance(model, (nn.DataParallel, nn.parallel.DistributedDataParallel))
    return model.module if is_wrapper else model  # type: ignore[return-value]


def print_digest() -> None:
    file, function = Path(sys.argv[1]), sys.argv[2]
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)  # The model may print.
        try:
            print(digest(file.read_bytes(), function, build(file, function)), file=output)
        except Refusal as refusal:
            sys.exit(f"It {refusal}.")
        except Exception as error:
            sys.exit(traceback_of(error))


def main() -> None:
    faulthandler.enable()
    file, function = Path(sys.argv[1]), sys.argv[2]
    connection = socket.socket(fileno=3)
    connection.set_inheritable(False)
    Server(lambda: build(file, function), file, function, is_guest=False).serve(connection)
