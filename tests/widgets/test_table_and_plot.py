import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from napari.components import ViewerModel
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt

from napari_fuzzyseg.methods.chart import Chart, Curve, VerticalLines
from napari_fuzzyseg.widgets.parts.plot import Plot
from napari_fuzzyseg.widgets.parts.table import Table


def test_a_sorted_table_shows_plain_text_and_reports_the_frames_rows(qtbot):
    table, clicked = Table("Sizes"), []
    table.row_clicked.connect(clicked.append)
    table.show_frame(pd.DataFrame({"name": ["<b>", "b", "c"], "size": [10, np.nan, 9.1234]}))
    table.view.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    model = table.view.model()
    cells = [[model.index(row, column).data() for column in range(2)] for row in range(3)]
    assert cells == [["c", "9.12"], ["<b>", "10"], ["b", ""]]
    assert "&lt;b&gt;" in model.index(1, 0).data(Qt.ItemDataRole.ToolTipRole)
    table.view.clicked.emit(model.index(0, 1))
    assert clicked == [2]


def test_a_plot_follows_the_theme(qtbot):
    viewer = ViewerModel()
    plot = Plot(viewer, "A chart")
    curves = [Curve("a", [0, 1], [1, 2], "area"), Curve("b", [0, 1], [9, 8], secondary=True)]
    plot.draw(Chart("$x", "y", curves, [VerticalLines("cuts", [0.2, 0.7])]))
    for name in ("light", "dark"):
        viewer.theme = name
        plot.canvas.draw()
        figure, theme = plot.canvas.figure, get_theme(name)
        assert to_hex(figure.get_facecolor()) == to_hex(theme.background.as_hex())
        assert to_hex(figure.axes[0].xaxis.label.get_color()) == to_hex(theme.text.as_hex())
    assert [line.get_xdata()[0] for line in figure.axes[0].lines] == [0.2, 0.7]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["a", "b", "cuts"]
