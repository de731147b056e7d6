"""What the worker is told of a model: its identity, its modules and its plan."""

from __future__ import annotations

import hashlib
from typing import Any

import torch
from torch import Tensor, nn

from .planning import Change, Kind, Plan
from .probe import Call
from .runner import Runner

MOST_MODULES = 40


def digest(source: bytes, function: str, model: nn.Module) -> str:
    """With the weights, since the same file may load another checkpoint."""
    found = hashlib.sha256(hashlib.sha256(source).digest() + function.encode())
    for name, tensor in (*nn.Module.named_parameters(model), *nn.Module.named_buffers(model)):
        values = tensor.detach().cpu()
        values = values.to_dense() if values.is_sparse else values.float() if values.dtype == torch.bfloat16 else values
        found.update(f"{name}{list(values.shape)}".encode())
        found.update(values.contiguous().numpy().reshape(-1).view("u1").data)
    return found.hexdigest()


def weight_bytes(model: nn.Module) -> int:
    tensors: list[Tensor] = [*nn.Module.parameters(model), *nn.Module.buffers(model)]
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def listed_calls(root: Call) -> list[Call]:
    """The calls in their order, down to a depth that keeps their number readable."""
    calls = [root]
    while any(call.children for call in calls):
        deeper = [inner for call in calls for inner in call.children or [call]]
        if len(deeper) > MOST_MODULES and len(calls) > 1:
            break
        calls = deeper
    return [call for call in calls if call.name]


def watched_calls(runner: Runner) -> list[Call]:
    """A module that is called several times shows its first call."""
    calls = runner.planner.calls
    return [call for call in listed_calls(runner.probe.root) if call is calls[call.module][0] and call.output_shapes]


def quoted(names: list[str]) -> str:
    shown = ", ".join(repr(name) if name else "the whole model" for name in names[:3])
    return shown + (f" and {len(names) - 3} more modules" if len(names) > 3 else "")


def sentences_on(runner: Runner, plan: Plan) -> list[str]:
    def names(kind: Kind) -> list[str]:
        return [calls[0].name for module, calls in runner.planner.calls.items() if Change(kind, module) in plan.changes]

    sentences = []
    if plan.segments:
        cached = ", and unselected views are cached" if plan.cached_bytes else ""
        sentences.append(f"The views take turns in {quoted(names(Kind.BY_VIEW))}{cached}.")
    if names(Kind.FOLDED):
        sentences.append("Batch norms there are folded into their convolutions.")
    if names(Kind.CHECKPOINTED):
        sentences.append(f"Checkpointed: {quoted(names(Kind.CHECKPOINTED))}.")
    return [*(sentences or ["It runs untouched."]), *runner.remarks]


def module_rows(runner: Runner, plan: Plan) -> list[dict[str, Any]]:
    again = {call for own in plan.segments if Change(Kind.RUN_AGAIN, own[0].module) in plan.changes for call in own}
    rows: dict[str, dict[str, Any]] = {}
    for call in listed_calls(runner.probe.root):
        outer: Call | None = call
        while outer is not None and outer not in again and Change(Kind.CHECKPOINTED, outer.module) not in plan.changes:
            outer = outer.parent
        row = rows.setdefault(call.name, {"name": call.name, "plain": 0, "kept": 0, "recomputed": outer is not None})
        row["plain"] += runner.planner.saved[call]
        row["kept"] += plan.kept.get(call, 0)
    return [row for row in rows.values() if row["plain"] or row["kept"]]
