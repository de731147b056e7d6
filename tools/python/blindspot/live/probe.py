"""Finds a model's calls, what each keeps for the backward pass, and which can be computed again.

The model runs once under autograd. As each module returns, its part of the graph is read, and then replaced by one
empty node. So the pass takes little more memory than inference does.
"""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Dict, Iterator

import torch
from torch import Tensor, nn
from torch.multiprocessing.reductions import StorageWeakRef

from .nesting import mapped, named_tensors, tensors_in
from .state import modules_of
from .straight_through import Site
from .wrapping import Forward, noting, visiting

Storages = Dict[int, int]  # Bytes, by a number that no other storage of the pass has.

# Nodes after which probabilities are still probabilities.
MOVES = (
    *("View", "UnsafeView", "Reshape", "Permute", "Transpose", "Squeeze", "Unsqueeze", "Slice", "Select", "Clone"),
    *("Alias", "Flip", "Upsample", "Mean", "Amax", "Cat", "Stack", "Split", "Unbind"),
)
# How a tensor's values get into Python, and so into its branches.
READING_VALUES = (
    *("__bool__", "__int__", "__float__", "__index__", "__array__"),
    *("item", "tolist", "numpy", "equal", "allclose", "is_nonzero"),
)


@dataclass(eq=False)
class Call:
    module: nn.Module
    name: str
    parent: Call | None
    children: list[Call] = field(default_factory=list)
    saved: Storages = field(default_factory=dict)  # By its own code, outside its children.
    inputs: Storages = field(default_factory=dict)
    largest_bytes: int = 0
    output_bytes: int = 0
    input_shapes: list[torch.Size] = field(default_factory=list)  # Of those with a gradient.
    output_shapes: list[torch.Size] = field(default_factory=list)
    differentiable_inputs: list[bool] = field(default_factory=list)
    differentiable_outputs: list[bool] = field(default_factory=list)
    # Gradients enter only by its arguments and leave only by its results, and it overwrites neither.
    is_closed: bool = True
    has_own_backward: bool = False  # A custom Function or a gradient hook.
    reads_values: bool = False  # Its own code takes a tensor's values into Python.
    is_simple: bool = False  # It takes one tensor and nothing else, and returns one.
    source: Call | None = None  # The call whose result it takes.
    readers: int = 0  # Of its results.

    def descendants(self) -> Iterator[Call]:
        yield self
        for child in self.children:
            yield from child.descendants()


class Cut(torch.autograd.Function):
    """Stands for a call's part of the graph."""

    @staticmethod
    def forward(ctx: Any, call: Call, results: list[Tensor], endings: list[str], *inputs: Tensor) -> Any:
        ctx.call, ctx.endings = call, endings
        return tuple(result.detach() for result in results)


def ending_of(node: Any, place: int) -> str:
    """ "sigmoid" or "softmax", if the values come from one and have only been moved or averaged since."""
    if node is None or hasattr(node, "endings"):
        return "" if node is None else str(node.endings[place])
    kind = type(node).__name__
    if hasattr(node, "site"):
        return "sigmoid" if node.site[2] == "sigmoid" else ""
    if kind.startswith(("SigmoidBackward", "SoftmaxBackward")):
        return kind[:7].lower()
    endings = {ending_of(*edge) for edge in node.next_functions} if kind.startswith(MOVES) else set()
    return endings.pop() if len(endings) == 1 else ""


@lru_cache(maxsize=None)
def saved_names(kind: type) -> list[str]:
    return [name for name in dir(kind) if name.startswith("_saved_") or name == "saved_tensors"]


class Probe:
    def __init__(self, model: nn.Module) -> None:
        self.root = Call(model, "", None)
        self.outputs: list[Tensor] = []
        self.endings: list[str] = []  # Of those.
        self.shared_sites: set[Site] = set()
        self.has_half_precision = False
        self._names = {module: name for name, module in modules_of(model)}
        self._current = self.root
        self._references: dict[int, Any] = {}
        self._weights = self._storages([*nn.Module.parameters(model), *nn.Module.buffers(model)])

    def run(self, arguments: list[Any]) -> None:
        """The images among the arguments have a gradient."""

        def note_hook(_: Tensor) -> None:
            self._current.has_own_backward = True

        def note_reading(tensor: Tensor) -> None:
            self._current.reads_values |= not self._storages([tensor]).keys() <= self._weights.keys()

        hooks, readings = noting(["register_hook"], note_hook), noting(READING_VALUES, note_reading)
        with visiting(self._names, self._visit), hooks, readings, torch.enable_grad():
            outputs = [tensor for _, tensor in named_tensors(self.root.module(*arguments))]
        self.endings = [ending_of(output.grad_fn, output.output_nr) for output in outputs]
        self._read_graph(self.root, outputs)
        self.outputs = [output.detach().clone() for output in outputs]
        self._references.clear()

    def _storages(self, tensors: list[Tensor]) -> Storages:
        found = {}
        for tensor in tensors:
            if tensor.layout == torch.strided:
                storage: Any = tensor.untyped_storage() if hasattr(tensor, "untyped_storage") else tensor.storage()
                reference = StorageWeakRef(storage)  # While it lives, no other storage gets its address.
                self._references[reference.cdata] = reference
                found[reference.cdata] = storage.size() * storage.element_size()
        return found

    def _visit(self, module: nn.Module, forward: Forward, args: Any, keywords: Any) -> Any:
        tensors = tensors_in((args, keywords))
        given = [tensor for tensor in tensors if tensor.requires_grad and tensor.layout == torch.strided]
        if not given or not torch.is_grad_enabled():
            return forward(*args, **keywords)
        call = Call(module, self._names[module], self._current, inputs=self._storages(given))
        call.input_shapes = [tensor.shape for tensor in given]
        call.differentiable_inputs = [tensor.requires_grad for tensor in tensors]
        call.source = getattr(given[0].grad_fn, "call", None)
        call.has_own_backward = bool(module._backward_hooks)
        self._current.children.append(call)

        # The call gets its inputs under other names, which tell its own reads from those of others.
        versions = [tensor._version for tensor in tensors]
        aliases = {id(tensor): tensor.view_as(tensor) for tensor in given}
        originals = {id(aliases[id(tensor)]): tensor for tensor in given}
        for alias in aliases.values():
            alias.grad_fn.metadata["enters"] = call  # type: ignore[union-attr, index]
        args, keywords = mapped(lambda tensor: aliases.get(id(tensor), tensor), (args, keywords), in_place=True)
        self._current = call
        try:
            output = forward(*args, **keywords)
        finally:
            self._current = call.parent or self.root
            after = tensors_in(mapped(lambda one: originals.get(id(one), one), (args, keywords), in_place=True))

        results = tensors_in(output)
        made = [result for result in results if result.requires_grad]
        storages = self._storages(made)
        call.output_shapes = [result.shape for result in results]
        call.differentiable_outputs = [result.requires_grad for result in results]
        call.output_bytes = sum(storages.values())
        call.is_simple = len(args) == 1 and not keywords and isinstance(args[0], Tensor) and isinstance(output, Tensor)
        self.has_half_precision |= any(result.dtype in (torch.float16, torch.bfloat16) for result in made)
        if not made or call.inputs.keys() & storages.keys() or len(storages) < len(made):
            call.is_closed = False
        if list(map(id, after)) != list(map(id, tensors)) or [tensor._version for tensor in tensors] != versions:
            call.is_closed = False
        self._read_graph(call, made)
        call.largest_bytes = max([0, *storages.values(), *call.saved.values()])
        if not call.is_closed:  # Its part of the graph stays, and its caller reads it again.
            call.saved = {}
            return output
        endings = [ending_of(result.grad_fn, result.output_nr) for result in made]
        cut = iter(Cut.apply(call, made, endings, *given))  # type: ignore[no-untyped-call]
        return mapped(lambda result: next(cut) if result.requires_grad else result, output)

    def _read_graph(self, call: Call, results: list[Tensor]) -> None:
        edges: Counter[Any] = Counter((result.grad_fn, result.output_nr) for result in results)
        seen: set[Any] = set()
        waiting: list[Any] = [result.grad_fn for result in results]
        while waiting:
            node = waiting.pop()
            if node is None or node in seen:
                continue
            seen.add(node)
            entered = node.metadata.get("enters")
            if entered is call:
                continue
            if entered is not None and self._is_running(entered):  # It reads what it was not given.
                call.is_closed = False
                continue
            if entered is not None:  # Something that was made within that call has left it by another way.
                entered.is_closed = False
            if hasattr(node, "variable"):  # The images, or another leaf.
                call.is_closed = False
            is_ours = hasattr(node, "call") or hasattr(node, "site")
            call.has_own_backward |= isinstance(node, torch.autograd.function.BackwardCFunction) and not is_ours
            for name in saved_names(type(node)):  # type: ignore[arg-type]
                with suppress(RuntimeError):  # It was overwritten, which the backward pass will say.
                    call.saved.update(self._storages(tensors_in(getattr(node, name))))
            edges.update(node.next_functions)
            waiting += [earlier for earlier, _ in node.next_functions]
        call.saved = {key: size for key, size in call.saved.items() if key not in self._weights}
        readers: Counter[Call] = Counter()
        for (node, _), count in edges.items():
            if hasattr(node, "call"):
                readers[node.call] += count
            if hasattr(node, "site") and edges[node.next_functions[0]] > 1:
                self.shared_sites.add(node.site)
        for read, count in readers.items():
            read.readers += count

    def _is_running(self, call: Call) -> bool:
        running: Call | None = self._current
        while running is not None and running is not call:
            running = running.parent
        return running is not None
