"""Writes a live model's file and its card, from a config and a checkpoint. Run it in the model's own repository."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from pathlib import Path

from ..errors import BlindspotError
from .card import card_of
from .detector import import_plugin, read_checkpoint, read_config, try_pipeline
from .pipeline import require_same

SOURCE = """from blindspot.mmdetection3d import load


def build():
    return load({config!r}, {checkpoint!r}, root={root!r})
"""


def write(config: Path, checkpoint: Path, out: Path) -> None:
    if out.suffix != ".py":
        raise BlindspotError(f"{str(out)!r} must end in .py.")
    for file in (out, out.with_suffix(".json")):
        if file.exists():
            raise BlindspotError(f"{str(file)!r} exists; remove it, or name another file.")
    settings = read_config(config)
    card = card_of(settings, read_checkpoint(checkpoint)[1], config.stem)
    import_plugin(settings, Path.cwd())
    require_same(card["input"], try_pipeline(settings))
    paths = {"config": config.absolute(), "checkpoint": checkpoint.absolute(), "root": Path.cwd()}
    out.write_text(SOURCE.format(**{key: str(path) for key, path in paths.items()}), encoding="utf-8")
    out.with_suffix(".json").write_text(json.dumps(card, indent=2) + "\n")
    words = "blindspot", "attack", "--model", f"{out}:build", "--python", sys.executable
    print(f"Wrote {out} and its card. To attack it:\n{shlex.join(words)} --scene NUSCENES --out study.blindspot")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m blindspot.mmdetection3d", description=__doc__)
    for name in ("config", "checkpoint", "out"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    try:
        write(arguments.config, arguments.checkpoint, arguments.out)
    except (BlindspotError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
