import os
import subprocess
import sys

import imageio.v3 as iio

from napari_fuzzyseg.widgets.demo import PICTURE, open_demo

WITHOUT_QT = """
import sys
from napari_fuzzyseg.widgets.demo import run_demo
run_demo()
assert not {"napari", "qtpy"} & set(sys.modules)
"""


def test_with_no_display_the_demo_writes_a_picture_without_qt(tmp_path):
    finished = subprocess.run(
        [sys.executable, "-c", WITHOUT_QT],
        cwd=tmp_path,
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert str(tmp_path.resolve() / PICTURE) in finished.stdout
    assert iio.imread(tmp_path / PICTURE).std() > 20


def test_the_demo_opens_on_a_comparison(viewer, plugin, wait):
    widget = open_demo(viewer)
    wait(widget.runner)
    table = widget.results.comparison.table
    assert len(table) >= 4
    assert not table.error.any()
    assert table.dice.max() > 0.98
    assert table.dice.median() < 0.8
