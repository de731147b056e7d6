"""A backward pass that leaves no trace in what is not ours."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any, Sequence

import torch
from torch import Tensor


def nodes_behind(outputs: Sequence[Tensor]) -> set[Any]:
    seen: set[Any] = {None}
    waiting: list[Any] = [output.grad_fn for output in outputs]
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return seen - {None}


def pull_back(outputs: Sequence[Tensor], gradients: Sequence[Tensor | None], leaves: Sequence[Tensor]) -> list[Tensor]:
    """The graph may lead to other leaves too: a second network's weights, or those behind features made earlier."""
    pairs = [(output, given) for output, given in zip(outputs, gradients) if given is not None and output.requires_grad]
    roots = [output for output, _ in pairs]
    nodes, own = nodes_behind(roots), set(map(id, leaves))
    others = [node.variable for node in nodes if hasattr(node, "variable") and id(node.variable) not in own]
    # A custom Function may be a re-entrant checkpoint, which refuses to be told the inputs.
    is_plain = not others or any(isinstance(node, torch.autograd.function.BackwardCFunction) for node in nodes)
    del nodes
    with ExitStack() as undo:
        for other in others:
            undo.callback(other.requires_grad_, other.requires_grad)
            other.requires_grad_(False)
        if pairs:
            terms: Any = {"retain_graph": bool(others)} if is_plain else {"inputs": list(leaves)}
            torch.autograd.backward(roots, [given for _, given in pairs], **terms)
    return [torch.zeros_like(leaf) if leaf.grad is None else leaf.grad for leaf in leaves]
