"""`kill -9` of a process that is annotating."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder, TakenError
from napari_fuzzyseg.batch.annotation.worklist import Worklist
from napari_fuzzyseg.batch.folder import run_folder
from tests import pictures
from tests.batch.annotation.worklists import CLASSES, begin, column, marked

ROOT = Path(__file__).parents[3]


def child(function, out):
    command = [sys.executable, "-m", "tests.batch.annotation.killed", function, out]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("seconds", [0, 0.013, 0.05])
def test_a_kill_frees_the_image_and_loses_no_finished_save(tmp_path, seconds):
    folder = begin(tmp_path, CLASSES, 1)
    with child("edit_forever", folder.out) as window:
        try:
            saved = [window.stdout.readline()]
            with pytest.raises(TakenError):
                folder.take(0)
            time.sleep(seconds)
        finally:
            window.kill()
        last = int([*saved, *window.stdout][-1])
    worklist = Worklist(AnnotationFolder(folder.out))
    worklist.close()
    with closing(folder.take(0)) as opened:
        number = opened.saved.labels[0, 0]
        assert number in (last, last + 1)
        assert opened.notes == []
    assert column(folder.out, "review")[number] == "added"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks, to be quick.")
@pytest.mark.parametrize("name", ["a.tif", "a.ome.zarr"])
def test_a_kill_at_any_step_of_a_save_leaves_the_old_or_the_new(tmp_path, name):
    fs.write(image := tmp_path / name, fs.Image(pictures.grey()))
    with closing(AnnotationFolder(tmp_path / "out", [image], CLASSES).take(0)) as opened:
        opened.save(marked(opened.saved, 6))
    with child("die_at_each_step", tmp_path / "out") as windows:
        assert windows.wait() == 0
    outcomes = []
    for out in sorted(tmp_path.glob("killed_*")):
        assert not run_folder([image], fs.Otsu(n_classes=3), out).failures
        with closing(AnnotationFolder(out).take(0)) as found:
            number = found.saved.labels[0, 0]
            assert np.array_equal(found.saved.labels, marked(opened.saved, number).labels)
        assert column(out, "review", name) == {1: "changed", 2: "machine", number: "added"}
        assert not (out / "kept").exists()
        outcomes.append((number, found.saved.done))
    assert list(dict.fromkeys(outcomes)) == [(6, False), (7, False), (7, True)]
