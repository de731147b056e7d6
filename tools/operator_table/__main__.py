"""Runs PyTorch's operator samples through the engine, each between two convolutions, and compares with autograd."""

import argparse
import math
import random
import tempfile
import time
import warnings
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db

from tools.operator_table.cases import NotApplicable, cases_of
from tools.operator_table.comparison import Engine, Verdict, compare

# An operator or a sample counts under the first of these that any of its cases has.
KINDS = ("FAILED", "refused", "passed", "not applicable")


def samples_of(info: Any, share: float, seed: int) -> list[tuple[int, Any]]:
    """With their numbers. Any share takes at least one."""
    if torch.float32 not in info.supported_dtypes("cpu"):
        raise NotApplicable("it has no float32 samples on the CPU")
    if "empty" in info.name:
        raise NotApplicable("its result is uninitialised")
    own_seed = zlib.crc32(f"{info.full_name} {seed}".encode())
    torch.default_generator.manual_seed(own_seed)
    random.seed(own_seed)
    has_gradient = info.supports_autograd and torch.float32 in info.supported_backward_dtypes("cpu")
    samples = list(enumerate(info.sample_inputs("cpu", torch.float32, requires_grad=has_gradient, set_seed=False)))
    return sorted(random.sample(samples, math.ceil(share * len(samples))), key=lambda pair: pair[0])


def verdicts_of(engine: Engine, info: Any, sample: Any) -> Iterator[tuple[str, Verdict]]:
    try:
        for spellings in cases_of(info, sample):
            yield spellings[0].name, compare(engine, spellings)
    except NotApplicable as reason:
        yield "as given", Verdict("not applicable", str(reason))


class Table:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = {unit: Counter() for unit in ("Operators", "Samples", "Cases")}
        self.reasons: dict[Verdict, Counter[str]] = defaultdict(Counter)

    def count(self, unit: str, kinds: list[str]) -> str:
        kind = min(kinds, key=KINDS.index, default=KINDS[-1])
        self.counts[unit][kind] += 1
        return kind

    def add_sample(self, engine: Engine, info: Any, number: int, sample: Any) -> str:
        kinds = []
        for name, verdict in verdicts_of(engine, info, sample):
            kinds.append(self.count("Cases", [verdict.kind]))
            if verdict.kind == "FAILED":
                print(f"FAILED {info.full_name}, sample {number}, {name}: {verdict.reason}", flush=True)
            elif verdict.reason:
                self.reasons[verdict][info.full_name] += 1
        return self.count("Samples", kinds)

    def add_operator(self, engine: Engine, info: Any, share: float, seed: int) -> None:
        try:
            samples = samples_of(info, share, seed)
        except NotApplicable as reason:
            self.reasons[Verdict("not applicable", str(reason))][info.full_name] = 0
            samples = []
        self.count("Operators", [self.add_sample(engine, info, number, sample) for number, sample in samples])

    def show(self) -> None:
        for verdict, operators in sorted(self.reasons.items(), key=lambda item: (item[0].kind, item[0].reason)):
            print(f"\n{verdict.kind}, {operators.total()} cases: {verdict.reason}\n    {', '.join(operators)}")
        print("\n| | All | " + " | ".join(KINDS) + " |\n|---|---|---|---|---|---|")
        for unit, counts in self.counts.items():
            print(f"| {unit} | {counts.total()} | " + " | ".join(str(counts[kind]) for kind in KINDS) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run operators", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--device", default="cpu", help="cpu or cuda:N; the reference is always the CPU's")
    parser.add_argument("--share", type=float, default=1, help="of each operator's samples (default: 1)")
    parser.add_argument("--seed", type=int, default=0, help="decides the samples' numbers, and the share")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="operators, such as nn.functional.instance_norm")
    parser.add_argument("--shard", type=int, nargs=2, default=(0, 1), metavar=("I", "N"), help="every N-th operator")
    arguments = parser.parse_args()
    if not 0 < arguments.share <= 1:
        parser.error("--share must be above 0 and at most 1")
    if unknown := set(arguments.only or ()) - {info.full_name for info in op_db}:
        parser.error(f"PyTorch has no samples of {unknown.pop()!r}")
    warnings.simplefilter("ignore")  # Tracing warns of every size that it reads.
    torch.set_num_threads(1)
    start, table = time.perf_counter(), Table()
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(arguments.program, arguments.device, Path(folder))
        for info in op_db[arguments.shard[0] :: arguments.shard[1]]:
            if not arguments.only or info.full_name in arguments.only:
                table.add_operator(engine, info, arguments.share, arguments.seed)
        engine.process.communicate()
    table.show()
    print(f"\nOn {arguments.device} in {time.perf_counter() - start:.0f} s, with PyTorch {torch.__version__}.")
    cases = table.counts["Cases"]
    raise SystemExit(1 if cases["FAILED"] or not cases["passed"] else 0)


if __name__ == "__main__":
    main()
