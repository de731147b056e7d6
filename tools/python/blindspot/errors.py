from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Result


class BlindspotError(Exception):
    """`outcome` is "bad-input", "over-budget" or "failed". `result` has the steps that were stored, if any were."""

    def __init__(self, message: str, outcome: str = "bad-input", result: Result | None = None) -> None:
        super().__init__(message)
        self.outcome, self.result = outcome, result


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. It is raised all the same, so that no loop takes the steps so far, in `result`, for a whole run."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result
