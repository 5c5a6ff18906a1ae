"""Many small files are shared between this process and helpers."""

import time

import psutil
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg import progress
from napari_fuzzyseg.batch import executors
from napari_fuzzyseg.batch.executors import Executor
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.child_process import ChildProcess
from tests.batch.folders import contents, fill

N_FILES = 30


class Helper(ChildProcess):
    """One that has started before the first file, and counts those that it is given."""

    n_files = 0

    def __init__(self, function):
        super().__init__(function)
        while not (self.has_started or self.has_ended):
            time.sleep(0.01)

    def submit(self, *args):
        self.n_files += 1
        return super().submit(*args)


@pytest.fixture
def helpers(monkeypatch):
    made = []
    monkeypatch.setattr(executors, "_MANY", N_FILES)
    monkeypatch.setattr(executors, "ChildProcess", lambda run: made.append(Helper(run)) or made[-1])
    return made


@pytest.fixture
def run(tmp_path):
    images = fill(tmp_path / "images", N_FILES)

    def run(out, processes=None, method=fs.FCM(n_classes=2), **options):  # noqa: B008
        executor = Executor(2, processes)
        return run_folder([images], method, tmp_path / out, executor=executor, **options)

    return run


def test_both_work_and_write_what_threads_write(run, helpers, tmp_path):
    run("threads", processes=False)
    assert run("shared").headline == f"{N_FILES} segmented."
    (helper,) = helpers
    assert 0 < helper.n_files < N_FILES
    assert not psutil.pid_exists(helper.pid)
    assert contents(tmp_path / "shared") == contents(tmp_path / "threads")


def test_cancel_ends_the_helper_and_a_rerun_finishes(run, helpers, tmp_path):
    def cancel(fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.reporting(cancel):
        run("out")
    assert not psutil.pid_exists(helpers[0].pid)
    assert "already done" in run("out", processes=False).headline
    run("unbroken", processes=False)
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def test_a_helper_that_dies_is_reported_and_a_rerun_finishes(run, helpers, tmp_path):
    def kill(report, total):
        if not helpers[0].has_ended:
            helpers[0].close(at_once=True)

    with pytest.raises(fs.InputError, match="worker process died"):
        run("out", on_report=kill)
    run("out", processes=False)
    run("unbroken", processes=False)
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def test_a_method_that_helpers_cannot_import_is_run_here(run, helpers, monkeypatch):
    own = type("Own", (fs.Otsu,), {"__module__": "__main__"})
    monkeypatch.setattr("__main__.Own", own, raising=False)
    assert run("out", method=own()).headline == f"{N_FILES} segmented."
    assert helpers[0].n_files == 0
