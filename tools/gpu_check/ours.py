"""Takes gradients with the engine, each in a process of its own."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tools.gpu_check.models import VIEWS, as_images

Figures = dict[str, Any]


@dataclass
class Subject:
    program: Path
    folder: Path
    levels: Tensor

    def save(self, model: nn.Module, device: str = "cpu") -> None:
        """It is traced on the device, since a full-size pass takes a CPU long."""
        images = as_images(self.levels, next(model.parameters()).dtype).to(device)
        with torch.no_grad():
            torch.jit.save(torch.jit.trace(model.to(device), images, check_trace=False), self.folder / "model.pt")
        (self.folder / "pixels").unlink(missing_ok=True)
        stored = torch.from_file(str(self.folder / "pixels"), True, self.levels.numel(), dtype=torch.uint8)
        stored.copy_(self.levels.flatten())

    def gradient(
        self,
        device: str,
        *,
        views: int = VIEWS,
        mebibytes: int = 0,
        precision: str = "float32",
        repeat: int = 1,
        aten_only: bool = False,
    ) -> Figures:
        """With an "error", or with the "gradient" as a flat tensor."""
        files, size = (self.folder / "model.pt", self.folder / "pixels"), self.levels.shape[1:3]
        words = self.program, device, *files, *size, views, mebibytes, precision, repeat, self.folder / "gradient"
        environment = os.environ | ({"BLINDSPOT_ATEN_ONLY": "1"} if aten_only else {})
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=environment, check=False)
        if done.returncode != 0:
            return {"error": (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]}
        figures: Figures = json.loads(done.stdout.splitlines()[-1])
        figures["gradient"] = torch.from_file(
            str(self.folder / "gradient"), size=self.levels.numel(), dtype=torch.float32
        ).clone()
        return figures
