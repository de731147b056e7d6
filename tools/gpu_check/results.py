"""The one file of figures. It is rewritten at every entry, so a part that is cut off leaves what it had found."""

import json
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def read_results(file: Path) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(file.read_text()) if file.exists() else {}
    return found


class Results:
    """Of one part."""

    def __init__(self, file: Path, part: str) -> None:
        self.file, self.part = file, part

    def set(self, **values: Any) -> None:
        whole = read_results(self.file)
        whole.setdefault(self.part, {}).update(values)
        scratch = self.file.with_name(self.file.name + ".new")
        scratch.write_text(json.dumps(whole, indent=1) + "\n")
        scratch.replace(self.file)

    def get(self, name: str) -> Any:
        return read_results(self.file)[self.part][name]

    def check(self, holds: bool, what: str) -> None:
        print(("ok      " if holds else "FAILED  ") + what, flush=True)
        self.set(checks=[*self.get("checks"), {"holds": holds, "what": what}])

    def figure(self, name: str, value: Any) -> None:
        print(f"        {name}: {json.dumps(value)}", flush=True)
        self.set(figures=self.get("figures") | {name: value})

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """One failure must not hide the rest."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.check(False, f"{what}: {error}".splitlines()[0])
