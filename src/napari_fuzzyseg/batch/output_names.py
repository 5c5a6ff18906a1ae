"""Names for outputs, so that none overwrites an input or the output of another image."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari_fuzzyseg.batch.listing import folded, series_stem
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.provenance import Provenance, contents_of, may_have_moved, provenances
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


def choose_stems(
    sources: Sequence[Series], folders: Sequence[Path], reserved: Collection[str]
) -> list[str]:
    """Return a stem for each image: the one from an earlier run, or the plainest that is free.

    It serves in all the steps' `folders`. `reserved` holds the folded names of inputs in those.
    """
    recorded = {
        stem: replace(each, source=str(folder / each.source))
        for folder in folders
        for stem, each in provenances(Manifest(folder))
    }
    earlier, taken = _earlier_stems(sources, recorded, folders[0]), set(map(folded, recorded))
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
        offers = itertools.chain(earlier.get(source, ()), free)
        stem = next(stem for stem in offers if is_safe(stem, source))
        taken.add(folded(stem))
        return stem

    return [choose(source) for source in sources]


def _earlier_stems(
    sources: Sequence[Series], recorded: dict[str, Provenance], out: Path
) -> dict[Series, list[str]]:
    """Find the images' own records: by path, or else by name and contents."""
    paths = {stem: out / each.source for stem, each in recorded.items()}
    earlier: dict[Series, list[str]] = {source: [] for source in sources}
    by_place = {(source.path, source.name): stems for source, stems in earlier.items()}
    unclaimed: dict[tuple[str, str], list[str]] = defaultdict(list)
    for stem, path in paths.items():
        place = path, recorded[stem].series
        (by_place[place] if place in by_place else unclaimed[path.name, place[1]]).append(stem)
    for stem, each in recorded.items():  # the path of an image in channel files never exists
        paths[stem] = paths[stem].with_name(next(iter(each.channels.values()), paths[stem].name))
    for source, stems in earlier.items():
        namesakes = [] if stems else unclaimed[source.path.name, source.name]
        if moved := [stem for stem in namesakes if may_have_moved(paths[stem], source.path, out)]:
            with suppress(OSError):  # the run reports a file that cannot be read
                contents = contents_of(source)
                stems += [stem for stem in moved if recorded[stem].contents == contents][:1]
            namesakes[:] = [stem for stem in namesakes if stem not in stems]
    return earlier


def _plain_stems(series: Series) -> list[str]:
    source = series.path
    stem, kind = series_stem(series), files.image_suffix(source).replace(".", "_")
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
