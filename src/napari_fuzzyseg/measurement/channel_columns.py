"""How a table's columns name the channels."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from napari_fuzzyseg.image.image import Image

MEAN = "mean_intensity"
INTEGRATED = "integrated_intensity"
RGB_SUFFIXES = ("_r", "_g", "_b")

# What programs call a channel that nobody has named, such as "Channel:0:0" or "Image [1]"
_PLACEHOLDER = re.compile(r"(channel|ch|c|image|unnamed|untitled|none)?(_?\d\d?(_\d+)*)?", re.I)
_OF_A_CHANNEL = re.compile(r"(\w*?_intensity)(_.*)?")


def suffixes_of(image: Image) -> Sequence[str]:
    """Return how each channel's columns end: in its name as one word, or else in its number."""
    if image.rgb:
        return RGB_SUFFIXES
    words = map(as_word, image.channel_names)
    names = ["" if _PLACEHOLDER.fullmatch(word) else f"_{word}" for word in words]
    numbers = numbered_suffixes(image.n_channels)
    suffixes = [name or number for name, number in zip(names, numbers, strict=False)] or numbers
    while True:
        uses = Counter(suffix.casefold() for suffix in suffixes)
        if len(uses) == len(suffixes):
            return suffixes
        suffixes = [
            suffix + number * (uses[suffix.casefold()] > 1)
            for suffix, number in zip(suffixes, numbers, strict=True)
        ]


def as_word(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name))


def numbered_suffixes(n_channels: int) -> list[str]:
    return [""] if n_channels == 1 else [f"_c{n + 1}" for n in range(n_channels)]


def suffixes_in(columns: Iterable[str]) -> list[str]:
    """Return the channels that a table has measured."""
    return [name.removeprefix(MEAN) for name in columns if name.startswith(MEAN)]


def with_suffixes(columns: Sequence[str], suffixes: Sequence[str]) -> list[str]:
    """Return a table's columns with other names for its channels, if it has as many."""
    own = suffixes_in(columns)
    changes = dict(zip(own, suffixes, strict=True)) if len(own) == len(suffixes) else {}

    def renamed(name: str) -> str:
        start, suffix = found.groups("") if (found := _OF_A_CHANNEL.fullmatch(name)) else ("", "")
        return start + changes.get(suffix, suffix) if found else name

    return list(map(renamed, columns))


def named_alike(headers: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """Return the columns of tables that are to be joined, with one name for each channel.

    Where some leave channels unnamed, and the names of the others agree, all use numbers.
    """

    def agreed(columns: Sequence[str]) -> Sequence[str]:
        own = suffixes_in(columns)
        peers = [each for each in namings if len(each) == len(own) and each != RGB_SUFFIXES]
        numbers = numbered_suffixes(len(own))
        if tuple(own) not in peers:
            return columns
        by_channel = zip(map(set, zip(*peers, strict=True)), own, numbers, strict=True)
        return with_suffixes(
            columns,
            [number if number in used and len(used) == 2 else s for used, s, number in by_channel],
        )

    namings = {tuple(suffixes_in(columns)) for columns in headers}
    return list(map(agreed, headers))
