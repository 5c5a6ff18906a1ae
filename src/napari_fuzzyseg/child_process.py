"""A second Python process that calls one function for this one.

`multiprocessing` would run the user's script again in it, or start napari there. This one imports
only what the function needs. It ends when its input does, so it never outlives its parent.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, Generic, NoReturn, TypeVar

from napari_fuzzyseg import progress

R = TypeVar("R")

_OBJECTS_PER_COLLECTION = 100_000  # imports make many, and hardly any garbage
_GRACE_SECONDS = 1  # for a call to reach its next `progress.report`


class ChildError(Exception):
    """The call failed in the child, or the child ended before it answered."""


class ChildProcess(Generic[R]):
    """Answers calls in their order. `has_started` once it has imported the function."""

    def __init__(self, function: Callable[..., R]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            process_group=0,  # Ctrl+C is for the parent
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.pid, self.has_ended = self._process.pid, False
        self._waiting: deque[Future[R]] = deque()
        self._import = self._send(function)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def has_started(self) -> bool:
        return self._import.done() and not self._import.exception()

    def submit(self, *args: Any) -> Future[R]:
        """Have the function called with these arguments. Only one thread may submit."""
        return self._send(args)

    def close(self, *, at_once: bool = False) -> None:
        """Cancel the call under way at its next `progress.report`, and wait for the child's end."""
        if at_once or not self._waiting or not self.has_started:
            self._process.kill()
        with suppress(OSError):
            self._input.close()
        self._listener.join(2 * _GRACE_SECONDS)
        self._process.kill()
        self._process.wait()

    @property
    def _input(self) -> IO[bytes]:
        assert self._process.stdin
        return self._process.stdin

    def _send(self, message: object) -> Future[R]:
        answer, pickled = Future[R](), pickle.dumps(message)
        self._waiting.append(answer)
        with suppress(OSError, ValueError):  # it has ended
            _write(self._input, pickled)
        if self.has_ended:
            self._fail_the_rest()
        return answer

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as answers, suppress(EOFError, pickle.UnpicklingError):
            while True:
                value, answer = pickle.load(answers), self._waiting.popleft()
                if isinstance(value, ChildError):
                    answer.set_exception(value)
                else:
                    answer.set_result(value)
        self.has_ended = True
        self._fail_the_rest()

    def _fail_the_rest(self) -> None:
        with suppress(IndexError):
            while True:
                self._waiting.popleft().set_exception(ChildError("The process has ended."))


def _write(pipe: IO[bytes], value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def serve() -> NoReturn:
    """Be the child. Its pipes are moved to where no library prints or reads."""
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    received, closed = SimpleQueue[bytes](), threading.Event()

    def receive() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                received.put(pickle.load(calls))
        closed.set()
        received.put(b"")
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    def check(_: float) -> None:
        if closed.is_set():
            raise SystemExit

    threading.Thread(target=receive, daemon=True).start()
    with progress.reporting(check), suppress(SystemExit, BrokenPipeError):
        _answer(iter(received.get, b""), answers)
    os._exit(0)


def _answer(messages: Iterator[bytes], answers: IO[bytes]) -> None:
    """The first message is the function, and the others are its arguments."""
    function = None
    for message in messages:
        progress.report()
        try:
            if function is None:
                function, value = pickle.loads(message), None
            else:
                value = function(*pickle.loads(message))
        except Exception as error:
            value = ChildError(f"{type(error).__name__}: {error}")
        _write(answers, value)
        if function is None:
            return
