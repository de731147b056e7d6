"""Finds the operators in a written file that Blindspot would refuse. The rules are those of backend/graph/formats."""

from __future__ import annotations

import json
import re
import zipfile
from pathlib import Path
from typing import Any, Iterator

from .errors import ExportError

TORCHVISION = r"torchvision\.(?:nms|roi_align|deform_conv2d)\b"
RUN_IN_PT2 = re.compile(
    rf"aten\.(?!save|from_file|dist_backward)|profiler\.|{TORCHVISION}"
    r"|higher_order\.(wrap_with_set_grad_enabled|wrap_with_autocast|cond)$"
)
REFUSED_IN_TORCHSCRIPT = re.compile(
    rf"(?<![.\w])ops\.(?!aten\.|prim\.|profiler\.|{TORCHVISION})(\w+)\.(\w+)"
    r"|\btorch\.(classes)\.([\w.]+)|\b(torch|aten)\.(save|from_file)\b"
)


def refused_in_pt2(value: Any) -> Iterator[str]:
    """Branches and no_grad regions are graphs within a call's arguments."""
    if isinstance(value, dict):
        _, prefix, name = str(value.get("target", "")).partition("torch.ops.")
        if prefix and not RUN_IN_PT2.match(name):
            yield "::".join(name.split(".")[:2])
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from refused_in_pt2(part)


def refused_in(path: Path) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        for record in archive.namelist():
            if re.fullmatch(r"[^/]*/models/[^/]*\.json", record):
                yield from refused_in_pt2(json.loads(archive.read(record)))
            elif re.fullmatch(r"[^/]*/code/.*\.py", record):
                for match in REFUSED_IN_TORCHSCRIPT.finditer(archive.read(record).decode()):
                    yield "::".join(filter(None, match.groups()))


def require_known_operators(path: Path) -> None:
    """The file runs here, where their libraries are loaded, so no comparison with the model would find them."""
    names = sorted(set(refused_in(path)))
    if names:
        raise ExportError(
            f"the model calls {', '.join(names)}, which Blindspot cannot run; use PyTorch's own operators "
            "(blindspot_export.ops has stand-ins for mmcv's, BEVDet's and Sparse4D's), or return the logits from "
            "before the call"
        )
