"""Scores a results file with nuscenes-devkit, and prints the figures under Blindspot's keys.

python devkit.py ROOT VERSION SPLIT RESULTS
"""

import json
import sys
import tempfile
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

ERRORS = {"ate": "trans_err", "ase": "scale_err", "aoe": "orient_err", "ave": "vel_err", "aae": "attr_err"}
# The devkit imports these for drawing and for other benchmarks. The tests' environment does not have them.
UNUSED = {
    "cv2": (),
    "matplotlib": ("axes", "backends.backend_agg", "colors", "patches", "pyplot"),
    "sklearn": ("metrics",),
}


def import_devkit(name: str) -> Any:
    for package, parts in UNUSED.items():
        if package not in sys.modules and find_spec(package) is None:
            sys.modules.update({module: MagicMock() for module in (package, *(f"{package}.{part}" for part in parts))})
    return import_module(name)


def score(root: Path, version: str, split: str, results: Path) -> dict[str, Any]:
    """Without the devkit's plots and files, and with its imports left out of the time."""
    devkit = import_devkit("nuscenes.eval.detection.evaluate")
    start = time.perf_counter()
    tables = devkit.NuScenes(version, str(root), verbose=False)
    config = devkit.config_factory("detection_cvpr_2019")
    with tempfile.TemporaryDirectory() as folder:
        metrics = devkit.DetectionEval(tables, config, str(results), split, folder, verbose=False).evaluate()[0]
    return figures_of(metrics.serialize()) | {"scoring_seconds": time.perf_counter() - start}


def figures_of(summary: dict[str, Any]) -> dict[str, Any]:
    """From what the devkit writes to metrics_summary.json."""
    classes = {
        name: {"ap": sum(aps.values()) / len(aps), "ap_by_distance": list(aps.values())}
        | {key: summary["label_tp_errors"][name][error] for key, error in ERRORS.items()}
        for name, aps in summary["label_aps"].items()
    }
    means = {f"m{key}": summary["tp_errors"][error] for key, error in ERRORS.items()}
    return {"map": summary["mean_ap"], "nds": summary["nd_score"], **means, "class_metrics": classes}


def all_numbers(figures: dict[str, Any], prefix: str = "") -> list[float]:
    """The devkit's or Blindspot's, in one order, with NaN for an error that a class does not have."""
    numbers = [figures[prefix + key] for key in ("map", "nds", *(f"m{key}" for key in ERRORS))]
    for _, own in sorted(figures[prefix + "class_metrics"].items()):
        numbers += [own["ap"], *own["ap_by_distance"], *(own[key] for key in ERRORS)]
    return [float("nan") if number is None else number for number in numbers]


if __name__ == "__main__":
    print(json.dumps(score(Path(sys.argv[1]), sys.argv[2], sys.argv[3], Path(sys.argv[4]))))
