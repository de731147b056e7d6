"""What the user asked for: a variable of the environment, or else what the build was last configured with."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass

from .pytorch import OWN_PYTHON
from .shell import Failure


@dataclass(frozen=True)
class Choices:
    python: str
    libraries: str
    cuda: str
    window: str
    preset: str


def one_of(name: str, values: tuple[str, ...], remembered: dict[str, str]) -> str:
    given = os.environ.get(name) or remembered.get(name, values[0])
    value = next((value for value in values if value.lower() == given.lower()), None)
    if value is None:
        raise Failure(f"{name} is '{given}', and must be {', '.join(values[:-1])} or {values[-1]}")
    return value


def chosen_python(remembered: dict[str, str]) -> str:
    given = os.environ.get("BLINDSPOT_PYTHON")
    if given == "default":
        return str(OWN_PYTHON)
    if not given:
        return shutil.which(remembered.get("BLINDSPOT_PYTHON", "")) or str(OWN_PYTHON)
    found = shutil.which(given)
    if found is None:
        raise Failure(f"BLINDSPOT_PYTHON is '{given}', which is not a program")
    return os.path.abspath(found)  # noqa: PTH100, since resolving its link would leave a virtual environment.


def read_choices(remembered: dict[str, str]) -> Choices:
    return Choices(
        python=chosen_python(remembered),
        libraries=one_of("BLINDSPOT_LIBRARIES", ("AUTO", "system", "conda-forge"), remembered),
        cuda=one_of("BLINDSPOT_CUDA", ("AUTO", "ON", "OFF"), remembered),
        window=one_of("BLINDSPOT_WINDOW", ("ON", "OFF"), remembered),
        preset=os.environ.get("BLINDSPOT_PRESET", "default"),
    )
