"""A result as a notebook shows it."""

from __future__ import annotations

import base64
import html
import io
from typing import Any, Mapping, Sequence

import numpy as np

COLUMNS = {"clean_": "Clean", "final_": "Attacked", "rounded_": "Rounded to 8 bits", "noise_": "Noise of that size"}
MOST_VIEWS, SHEET_WIDTH = 24, 900


def side_by_side(views: Sequence[np.ndarray[Any, Any]]) -> bytes:
    """A PNG of the first few, each uint8 [height, width, 3]."""
    from PIL import Image, ImageOps

    shown = views[:MOST_VIEWS]
    columns = min(len(shown), 3 if len(shown) <= 6 else 6)
    width = SHEET_WIDTH // max(columns, 2)
    height = max(width * shown[0].shape[0] // shown[0].shape[1], 1)
    sheet = Image.new("RGBA", (columns * (width + 4), -(-len(shown) // columns) * (height + 4)))
    for place, view in enumerate(shown):
        row, column = divmod(place, columns)
        sheet.paste(ImageOps.pad(Image.fromarray(view), (width, height)), (column * (width + 4), row * (height + 4)))
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return file.getvalue()


def heatmaps(values: np.ndarray[Any, Any]) -> bytes:
    """From black through red and yellow to white, on one scale for all views."""
    sizes = np.abs(values[:MOST_VIEWS]).mean(1)
    top = np.percentile(sizes[sizes > 0], 99.5) if sizes.any() else 1
    shares = np.sqrt(np.minimum(sizes / top, 1))[..., None]
    return side_by_side(list((np.clip(3 * shares - np.arange(3), 0, 1) * 255).astype(np.uint8)))


def amplified(delta: np.ndarray[Any, Any]) -> bytes:
    """Around grey, with the largest change at black or white."""
    shares = delta[:MOST_VIEWS].transpose(0, 2, 3, 1) / (np.abs(delta).max() or 1)
    return side_by_side(list(((shares + 1) * 127.5).astype(np.uint8)))


def figure_rows(answer: Mapping[str, Any], owner: str = "") -> list[list[str]]:
    def is_figure(key: str) -> bool:
        return key.startswith(tuple(COLUMNS)) and isinstance(answer[key], (int, float))

    given = {**answer, "final_changed_share": answer.get("changed_share", answer.get("final_changed_share"))}
    rows = [
        [owner + name, *("" if given.get(own + name) is None else f"{given[own + name]:.4g}" for own in COLUMNS)]
        for name in dict.fromkeys(key.partition("_")[2] for key in answer if is_figure(key))
    ]
    for head in answer.get("clean_heads", {}):
        of_head = {
            own + key: value for own in COLUMNS for key, value in answer.get(own + "heads", {}).get(head, {}).items()
        }
        rows += figure_rows(of_head, f"{head}: ")
    return rows


def text_of(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return str(int(cell)) if cell.is_integer() else f"{cell:.4g}"


def table(rows: Sequence[Sequence[Any]]) -> str:
    """The first row is the header. Columns without a value are left out."""
    kept = [place for place in range(len(rows[0])) if any(row[place] != "" for row in rows[1:])]
    cells = [[html.escape(text_of(row[place])) for place in kept] for row in rows]
    lines = [
        "".join(f"<t{'d' if number else 'h'}>{cell}</t{'d' if number else 'h'}>" for cell in row)
        for number, row in enumerate(cells)
    ]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def page(answer: Mapping[str, Any], pictures: Sequence[tuple[str, bytes]]) -> str:
    remarks = [] if answer.get("outcome") == "finished" else [f"This run is unfinished: {answer.get('outcome')}."]
    remarks += [f"Warning: {own['message']}" for own in answer.get("warnings", [])]
    remarks += [own["message"] for own in answer.get("assumptions", [])]
    parts = [table([["", *COLUMNS.values()], *figure_rows(answer)]), *(f"<p>{html.escape(own)}</p>" for own in remarks)]
    for caption, png in pictures:
        source = "data:image/png;base64," + base64.b64encode(png).decode()
        image = f'<img alt="{html.escape(caption)}" width="{SHEET_WIDTH if caption else 600}" src="{source}">'
        parts.append(f"<figure>{image}<figcaption>{html.escape(caption)}</figcaption></figure>")
    return "".join(parts)
