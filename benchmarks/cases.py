"""What a benchmark module declares.

A module may define `quality(data: Path) -> Iterator[QualityCase]`, where `data` is the folder of
the public sets, and `speed(data: Path) -> Iterator[SpeedCase]`. Peers are imported where used.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import imageio.v3 as iio

from napari_fuzzyseg import Method
from napari_fuzzyseg.arrays import Array


@dataclass(frozen=True)
class Example:
    """An image, its truth, and keywords for `segment` such as `mask` or `scribbles`."""

    image: Array
    truth: Array
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class QualityCase:
    """Contenders are methods, or functions from an example to labels. Ours comes first.

    Defaults were tuned on the even-numbered examples, so the odd ones are reported apart.
    """

    name: str
    target: str
    examples: Sequence[Example]
    score: Callable[[Array, Array], float]
    contenders: Mapping[str, Method | Callable[[Example], Array]]


@dataclass(frozen=True)
class SpeedCase:
    """Our call and the peers' calls on the same input."""

    name: str
    target: str
    ours: Callable[[], object]
    peers: Mapping[str, Callable[[], object]]


def read_set(folder: Path) -> Iterator[Example]:
    """Read a data set that has equally named files in images/ and truth/."""
    truths = {path.stem: path for path in (folder / "truth").iterdir()}
    for path in sorted((folder / "images").iterdir()):
        yield Example(iio.imread(path), iio.imread(truths[path.stem]))
