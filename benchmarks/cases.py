"""What a benchmark module declares.

A module may define `quality(data: Path) -> Iterator[QualityCase]`, where `data` is the folder of
the public sets, and `speed(data: Path) -> Iterator[SpeedCase]`. Peers are imported where used.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np

import napari_fuzzyseg as fs
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Example:
    """An image, its truth if any, and keywords for `segment` such as `mask` or `scribbles`."""

    image: Any
    truth: Any = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""


Contender = fs.Method | fs.Model | Callable[[Example], Array]


@dataclass(frozen=True)
class QualityCase:
    """Contenders are methods, or functions from an example to labels. Ours comes first.

    Defaults were tuned on the even-numbered examples, so the odd ones are reported apart.
    """

    name: str
    examples: Sequence[Example]
    score: Callable[[Array, Array], float]
    contenders: Mapping[str, Contender]

    def scores(self, contender: Contender) -> Array:
        """Return a contender's score on each example."""
        return np.array(
            [self.score(_labels(contender, each), each.truth) for each in self.examples]
        )


def _labels(contender: Contender, example: Example) -> Array:
    if callable(contender):
        return contender(example)
    return run.segment(fs.Image.of(example.image, **example.facts), Recipe.of(contender)).labels


@dataclass(frozen=True)
class SpeedCase:
    """Our call and the peers' calls on the same input."""

    name: str
    ours: Callable[[], object]
    peers: Mapping[str, Callable[[], object]]


class Seconds(float):
    """Returned by a call that has timed itself, because it runs in another process."""


@cache
def best_time(call: Callable[[], object], least_runs: int = 2) -> float:
    """Return the shortest of up to seven runs, so that compiling and caches do not count."""
    times: list[float] = []
    while len(times) < least_runs or (len(times) < 7 and sum(times) < 3):
        start = time.perf_counter()
        value = call()
        times.append(value if isinstance(value, Seconds) else time.perf_counter() - start)
    return min(times)


def read_set(folder: Path) -> Iterator[Example]:
    """Read a data set that has equally named files in images/ and truth/."""
    truths = {path.stem: path for path in (folder / "truth").iterdir()}
    for path in sorted((folder / "images").iterdir()):
        yield Example(iio.imread(path), iio.imread(truths[path.stem]))
