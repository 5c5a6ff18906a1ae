"""Notices when a dask.distributed scheduler has no worker."""

import logging
import time
from typing import Any

from napari_fuzzyseg.errors import InputError

_CHECK_SECONDS = 2
_WAIT_SECONDS = 60
_WAIT_SETTING = "distributed.scheduler.no-workers-timeout"


class NoWorkersError(InputError):
    """Ends a whole run, because every further image would wait as long."""


class WorkerWatch:
    """Allows a while for workers to join, since an adaptive cluster starts them only for work."""

    def __init__(self, client: Any) -> None:
        import dask.config
        from dask.utils import parse_timedelta

        self._client = client
        self._most_seconds = parse_timedelta(dask.config.get(_WAIT_SETTING, None) or _WAIT_SECONDS)
        self._checked = self._last_seen = time.monotonic()
        self._has_told = False

    def check(self) -> None:
        """Call it while waiting. It logs the wait, since a note would come only afterwards."""
        if (now := time.monotonic()) < self._checked + _CHECK_SECONDS:
            return
        self._checked = now
        if self._client.nthreads():
            self._last_seen, self._has_told = now, False
            return
        cause = f"The dask scheduler at {self._client.scheduler.address} has no worker"
        if not self._has_told:
            wait = f"Waiting up to {self._most_seconds:g} s for one."
            logging.getLogger(__name__).warning("%s. %s", cause, wait)
            self._has_told = True
        elif now > self._last_seen + self._most_seconds:
            raise NoWorkersError(
                f"{cause}. Start one with `dask worker`, or work without the scheduler. To wait "
                f"longer, set dask's {_WAIT_SETTING}."
            )
