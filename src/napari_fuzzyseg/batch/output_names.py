"""Names for outputs, so that none overwrites an input or the output of another image."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from napari_fuzzyseg.batch.inputs import folded
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.io import files
from napari_fuzzyseg.io.formats import Series

_LONGEST_STEM = 200  # bytes, of the 255 that file systems allow


def output_files(stem: str, source: Path) -> dict[str, str]:
    """Return the file name of each kind of output."""
    suffix = files.results_suffix(source)
    return {
        "labels": f"{stem}_labels{suffix}",
        "memberships": f"{stem}_memberships{suffix}",
        "overlay": f"{stem}_overlay.png",
    }


def source_facts(source: Series, out: Path) -> dict[str, str]:
    """Return how a record refers to its image: by name alone if they share a folder."""
    path = source.path.name if source.path.parent == out else str(source.path)
    return {"source": path} | ({"series": source.name} if source.name else {})


def choose_stems(sources: Sequence[Series], out: Path, reserved: Collection[str]) -> list[str]:
    """Return a stem for each image: the one from an earlier run, or the plainest that is free.

    `reserved` holds the folded names in `out` that belong to inputs.
    """
    earlier: dict[tuple[Path, str], list[str]] = {}
    taken = set()
    for stem, record in Manifest(out).records():
        # A stem is free again once its image is gone, so a moved data set keeps its names.
        if "source" in record.facts and (path := out / record.facts["source"]).exists():
            earlier.setdefault((path, record.facts.get("series", "")), []).append(stem)
            taken.add(folded(stem))
    wanted = Counter(key for source in sources for key in set(map(folded, _plain_stems(source))))

    def is_safe(stem: str, source: Series) -> bool:
        return not any(
            folded(file) in reserved for file in output_files(stem, source.path).values()
        )

    def choose(source: Series) -> str:
        own = _plain_stems(source)
        unshared = (stem for stem in own if wanted[folded(stem)] == 1)
        numbered = (stem for stem in _numbered(own[1]) if folded(stem) not in wanted)
        free = (stem for stem in itertools.chain(unshared, numbered) if folded(stem) not in taken)
        offers = itertools.chain(earlier.get((source.path, source.name), ()), free)
        stem = next(stem for stem in offers if is_safe(stem, source))
        taken.add(folded(stem))
        return stem

    return [choose(source) for source in sources]


def _plain_stems(series: Series) -> list[str]:
    source = series.path
    stem, kind = files.image_stem(source), files.image_suffix(source).replace(".", "_")
    stem = "_".join([stem, *re.findall(r"[\w-]+", series.name)])
    stems = [
        stem,
        stem + kind,
        f"{source.parent.name}_{stem}",
        f"{source.parent.name}_{stem}{kind}",
    ]
    return [
        stem.encode(errors="ignore")[:_LONGEST_STEM].decode(errors="ignore").lstrip(".") or "image"
        for stem in stems
    ]


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}_{number}" for number in itertools.count(1))
