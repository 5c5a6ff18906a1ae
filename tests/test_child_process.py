import math
import os
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from napari_fuzzyseg import progress
from napari_fuzzyseg.child_process import ChildError, ChildProcess


def work_until_cancelled(path):
    path.write_text("begun")
    try:
        while True:
            progress.report()
            time.sleep(0.01)
    finally:
        path.write_text("cleaned up")


def test_answers_come_in_order_and_a_failure_is_only_its_own():
    with closing(ChildProcess(math.sqrt)) as child:
        first, bad, last = map(child.submit, (4, -1, 9))
        assert (first.result(), last.result()) == (2, 3)
        with pytest.raises(ChildError, match="ValueError"):
            bad.result()
    assert not psutil.pid_exists(child.pid)


def test_printing_does_not_garble_the_answers():
    with closing(ChildProcess(os.write)) as child:
        assert child.submit(1, b"noise").result() == 5


def test_a_death_fails_every_call():
    with closing(ChildProcess(os._exit)) as child:
        for _ in range(2):
            with pytest.raises(ChildError, match="has ended"):
                child.submit(3).result(60)


def test_closing_cancels_the_call_and_lets_it_clean_up(tmp_path):
    with closing(ChildProcess(work_until_cancelled)) as child:
        answer = child.submit(tmp_path / "state")
        while not (((tmp_path / "state").exists() and child.has_started) or answer.done()):
            time.sleep(0.01)
    assert (tmp_path / "state").read_text() == "cleaned up"


def test_an_unguarded_script_runs_once_and_its_kill_ends_the_child(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import time\n"
        "from napari_fuzzyseg.child_process import ChildProcess\n"
        f"open({str(tmp_path / 'runs')!r}, 'a').write('x')\n"
        "child = ChildProcess(time.sleep)\n"
        "child.submit(0).result()\n"
        "sleeping = child.submit(600)\n"
        "print(child.pid, flush=True)\n"
        "sleeping.result()\n"
    )
    # The child shares its parent's standard error, which therefore ends only when both have.
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], **pipes) as parent:
        assert psutil.pid_exists(int(parent.stdout.readline()))
        parent.kill()
        assert parent.communicate(timeout=60) == (b"", b"")
    assert (tmp_path / "runs").read_text() == "x"
