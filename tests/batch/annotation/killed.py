"""The windows that test_kill.py kills. Run as a module, with a function's name and a folder."""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from tests.batch.annotation.worklists import marked


def edit_forever(out):
    opened = AnnotationFolder(out).take(0)
    for number in itertools.count(int(opened.saved.labels.flat[0]) + 1):
        opened.save(marked(opened.saved, number))
        print(number, flush=True)


def die_at_each_step(out):
    """Save 7 as done in a copy of the folder, and die before the first rename; then the next."""
    for step in itertools.count():
        copy = shutil.copytree(out, out.with_name(f"killed_{step:02}"))
        if not (child := os.fork()):
            _save_until(copy, step)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


def _save_until(out, last_step):
    opened, steps = AnnotationFolder(out).take(0), itertools.count()

    def die(event, arguments):
        # The chunks of a store are renamed too, deep in its unfinished folder.
        is_step = event == "os.rename" and ".zarr/" not in str(arguments[0])
        if is_step and next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(die)
    opened.save(marked(opened.saved, 7, done=True))
    os._exit(0)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
