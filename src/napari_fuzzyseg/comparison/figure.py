"""A comparison as one captioned picture."""

import io
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from napari_fuzzyseg.comparison.panels import Panel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANEL_PIXELS = 480
_DPI = 160
_NARROWEST = 2.4  # inches, like the other lengths
_GAP = 0.12
_CAPTION = 0.5
_FOOTER = 0.35
_TITLE_LETTERS = 32
_MOST_COLUMNS = 5


def png_figure(panels: Sequence[Panel], footer: str) -> bytes:
    """Return a PNG file with a grid of equally large panels."""
    from matplotlib.figure import Figure  # takes half a second

    n_rows = math.ceil(len(panels) / _MOST_COLUMNS)
    n_columns = math.ceil(len(panels) / n_rows)
    height, width = (length / _DPI for length in panels[0].picture.shape[:2])
    across, down = max(width, _NARROWEST) + _GAP, height + _CAPTION + _GAP
    figure = Figure((n_columns * across + _GAP, n_rows * down + _FOOTER), _DPI, facecolor="white")
    for index, panel in enumerate(panels):
        row, column = divmod(index, n_columns)
        _draw(figure, panel, _GAP + column * across, _FOOTER + (n_rows - 1 - row) * down)
    _write(figure, footer, _GAP, _FOOTER / 2, size=9, color="0.35")
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=_DPI)
    return file.getvalue()


def _draw(figure: "Figure", panel: Panel, left: float, bottom: float) -> None:
    figure.figimage(panel.picture, round(left * _DPI), round((bottom + _CAPTION) * _DPI))
    title = (
        panel.title if len(panel.title) <= _TITLE_LETTERS else f"{panel.title[:_TITLE_LETTERS]}…"
    )
    _write(figure, title, left, bottom + 0.7 * _CAPTION, size=10, color="black")
    _write(figure, panel.caption, left, bottom + 0.3 * _CAPTION, size=9, color="0.35")


def _write(figure: "Figure", text: str, x: float, y: float, size: int, color: str) -> None:
    inches = figure.dpi_scale_trans
    figure.text(x, y, text, transform=inches, size=size, color=color, va="center", parse_math=False)
