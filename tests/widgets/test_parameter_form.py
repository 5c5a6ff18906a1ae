import pytest
from qtpy.QtCore import Qt

import napari_fuzzyseg as fs
from napari_fuzzyseg.widgets.parts.parameter_form import ParameterForm
from tests import pictures


@pytest.mark.parametrize(("typed", "channel"), [("12", 12), ("DAB", "DAB")])
def test_a_channel_counts_once_it_is_typed_in_full(qtbot, typed, channel):
    form, edits = ParameterForm(fs.WatershedFCM), []
    form.edited.connect(lambda name: edits.append(name))
    line = form.controls["channel"].box.lineEdit()
    line.selectAll()
    qtbot.keyClicks(line, typed)
    assert (edits, form.value.channel) == ([], "auto")
    qtbot.keyClick(line, Qt.Key.Key_Return)
    assert (edits, form.value.channel) == (["channel"], channel)


def test_the_form_shows_a_loaded_channel_and_the_one_that_was_picked(qtbot):
    form = ParameterForm(fs.WatershedFCM)
    box = form.controls["channel"].box
    form.value = fs.WatershedFCM(channel=0)
    assert box.currentText() == "0"
    form.value = fs.WatershedFCM()
    form.offer({"channel": ["brightness", "haematoxylin"]})
    form.show_chosen(fs.fit(pictures.colour(), fs.WatershedFCM()))
    assert box.currentText() == "auto: brightness"
