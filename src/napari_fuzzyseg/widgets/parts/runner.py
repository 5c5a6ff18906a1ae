"""Runs work in a napari thread worker, with a Run button, progress and Cancel."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from magicgui.widgets import ProgressBar, PushButton
from napari.qt.threading import create_worker
from napari.utils.notifications import show_error, show_warning
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_fuzzyseg import progress
from napari_fuzzyseg.errors import InputError, explain
from napari_fuzzyseg.kernels.jit import is_compiling
from napari_fuzzyseg.widgets.parts.controls import Column, Row, Text, button

Callback = Callable[[Any], object]

COMPILING = "Compiling for this computer. Only the first run takes this long."
_FEWER_PIXELS = "Crop the image, or open it as a dask array."
_POLL_MS, _SLOWEST_POLL_MS = 4, 50
_POLL_SHARE = 0.025  # of the time so far: a preview shows at once, and long work is left in peace
_STEPS = 1000
_BAR_HEIGHT = 6


class Cancelled(BaseException):
    """Unwinds cancelled work. It is no `Exception`, so no handler of failures swallows it."""


class Runner(Column):
    """Does one piece of work at a time: starting another supersedes it.

    Connect `run_button.clicked` to whatever calls `start`. `finished` fires when the work has
    ended, failed or been cancelled.
    """

    finished = Signal()

    def __init__(self, tooltip: str = "Start the computation.") -> None:
        self.run_button = PushButton(text="Run", tooltip=tooltip)
        self.run_button.native.setStyleSheet("font-weight: bold; padding: 6px;")
        self.cancel_button = button("Cancel", "Stop the computation.", self._on_cancel)
        self.cancel_button.native.setStyleSheet("padding: 6px 14px;")
        self.bar = ProgressBar(max=_STEPS, tooltip="How much of the work is done.")
        self.bar.native.setTextVisible(False)
        self.bar.native.setFixedHeight(_BAR_HEIGHT)
        policy = self.bar.native.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the dock would jump at every preview
        self.bar.native.setSizePolicy(policy)
        self.status = Text()
        buttons = Row([self.run_button, self.cancel_button])
        buttons.native.layout().setStretch(0, 1)
        super().__init__([buttons, self.bar, self.status])
        self._show_working(False)
        self._work: _Work | None = None
        # The timer dies with the widget, so nothing is ever delivered to a deleted one.
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return self._work is not None

    def start(
        self,
        work: Callable[[], Any],
        on_done: Callback,
        *,
        on_yield: Callback | None = None,
        quiet: bool = False,
    ) -> None:
        """Call `work` in a worker, then `on_done` with its value on the GUI thread.

        `progress.report` within `work` moves the bar and lets Cancel through. If `work` is a
        generator function, `on_yield` gets each item on the GUI thread. If `quiet`, a failure shows
        under the button alone, without a notification.
        """
        if self._work is not None:
            self._work.cancel()
        self._work = _Work(
            work, partial(self._complete, on_done), on_yield, partial(self._fail, quiet)
        )
        self.bar.value = 0
        self._show_working(True)
        self._timer.start(_POLL_MS)

    def cancel(self) -> None:
        """Stop the work. Nothing more of it is delivered."""
        if self._work is not None:
            self._stop()
            self.finished.emit()

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Show bad input on the GUI thread as a message, like a failure in the worker."""
        try:
            yield
        except (InputError, OSError) as error:
            self._notify(explain(error, _FEWER_PIXELS))

    def _show_working(self, working: bool) -> None:
        self.bar.visible = self.cancel_button.enabled = working

    def _on_cancel(self) -> None:
        self.cancel()
        self.status.say("Cancelled.")

    def _stop(self) -> None:
        if self._work is not None:
            self._work.cancel()
        self._work = None
        self._timer.stop()
        self._show_working(False)
        self.status.say("")

    def _poll(self) -> None:
        if (work := self._work) is None:
            return
        if work.cancelled:  # by napari, as the viewer closes
            self.cancel()
            return
        waited_ms = 1000 * (time.monotonic() - work.started)
        interval = min(max(_POLL_SHARE * waited_ms, _POLL_MS), _SLOWEST_POLL_MS)
        self._timer.setInterval(round(interval))
        self.bar.value = round(work.fraction * _STEPS)
        if is_compiling() and self.status.value != COMPILING:
            self.status.say(COMPILING)
        while work.outbox:
            work.outbox.popleft()()

    def _complete(self, on_done: Callback, value: Any) -> None:
        self._stop()
        with self.reporting_errors():
            on_done(value)
        self.finished.emit()

    def _fail(self, quiet: bool, message: str) -> None:
        self._stop()
        (self.status.say if quiet else self._notify)(message)
        self.finished.emit()

    def _notify(self, message: str) -> None:
        self.status.say(message)
        show_error(as_notification(message))


class _Work:
    """One piece of work. napari keeps its worker for good, so it lets go of everything it holds."""

    def __init__(
        self,
        work: Callable[[], Any],
        on_done: Callback,
        on_yield: Callback | None,
        on_failure: Callback,
    ) -> None:
        self.fraction, self.started = 0.0, time.monotonic()
        self.outbox: deque[Callable[[], object]] = deque()
        self._calls = [(work, on_done, on_yield, on_failure)]
        self._worker = create_worker(self._run, _start_thread=False)
        self._worker.warned.connect(_relay_warning)
        self._worker.start()

    def __repr__(self) -> str:
        return "FuzzySeg"  # napari lists running work by this when it is asked to quit

    @property
    def cancelled(self) -> bool:
        return self._worker.abort_requested

    def cancel(self) -> None:
        self._worker.quit()
        self.outbox.clear()

    def _run(self) -> None:
        work, on_done, on_yield, on_failure = self._calls.pop()
        try:
            with progress.reporting(self._report):
                progress.report()
                value = work()
                if isinstance(value, Generator):
                    value = self._exhaust(value, on_yield)
            self._post(on_done, value)
        except Cancelled:
            pass
        except Exception as error:
            if not isinstance(error, InputError):
                logging.getLogger(__name__).info("The work failed.", exc_info=True)
            self._post(on_failure, explain(error, _FEWER_PIXELS))

    def _exhaust(self, items: Generator[Any, None, Any], on_yield: Callback | None) -> Any:
        with closing(items):
            while True:
                try:
                    item = next(items)
                except StopIteration as end:
                    return end.value
                if on_yield is not None:
                    self._post(on_yield, item)
                progress.report()

    def _post(self, callback: Callback, value: Any) -> None:
        self.outbox.append(partial(callback, value))
        if self.cancelled:
            self.outbox.clear()

    def _report(self, fraction: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.fraction = fraction


def as_notification(text: str) -> str:
    """Return text that a notification cannot take for markup: an invisible joiner follows `<`."""
    return text.replace("<", "<\N{WORD JOINER}")


def _relay_warning(arguments: tuple[Any, ...]) -> None:
    message, category, *_ = arguments
    if issubclass(category, UserWarning):
        show_warning(as_notification(str(message)))
