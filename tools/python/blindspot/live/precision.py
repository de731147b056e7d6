"""TF32 on a GPU, which PyTorch allows by default, in some releases for products too."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Iterator

import torch


@contextmanager
def allowing_tf32(is_allowed: bool) -> Iterator[None]:
    """New releases have two sets of flags. Setting an old one sets both, but reading it raises once they disagree."""
    matmul: Any = torch.backends.cuda.matmul
    cudnn: Any = torch.backends.cudnn
    with ExitStack() as undo:
        if hasattr(cudnn, "conv"):
            mkldnn: Any = torch.backends.mkldnn
            for backend in (matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul):
                undo.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
        with suppress(RuntimeError, AttributeError):  # "medium" is more than the old flag can say.
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        for backend, was_allowed in ((matmul, False), (cudnn, True)):
            with suppress(RuntimeError):
                was_allowed = backend.allow_tf32
            undo.callback(setattr, backend, "allow_tf32", was_allowed)
            backend.allow_tf32 = is_allowed
        yield
