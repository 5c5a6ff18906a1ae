"""Writes a comparison as a table, a figure or a report."""

from collections.abc import Callable
from pathlib import Path

from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.figure import png_figure
from napari_fuzzyseg.comparison.pictures import Palette, class_colors
from napari_fuzzyseg.comparison.report import html_report, section_of
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.csv_text import to_csv


def export(
    comparison: Comparison, path: Path, title: str = "", palette: Palette = class_colors
) -> None:
    """Write the format that the file's name asks for."""
    contents: dict[str, Callable[[], bytes]] = {
        ".csv": lambda: to_csv(comparison.table).encode(),
        ".png": lambda: png_figure(comparison, palette),
        ".html": lambda: html_report([section_of(comparison, title, palette=palette)]).encode(),
    }
    if path.suffix.lower() not in contents:
        raise InputError(f"{path.name!r} must end in one of {', '.join(contents)}.")
    path.write_bytes(contents[path.suffix.lower()]())
