"""Groups files such as A01_dna.tif and A01_actin.tif into one image, by a pattern."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from napari_fuzzyseg.batch.listing import folded
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io import files
from napari_fuzzyseg.io.formats import Series

# Letters before the braces belong to the name: a layer A01_w1 has the word w1, and no word 1.
_PATTERN = re.compile(r"([^{}/\\]*?)([^\W\d_]*)\{([^{}/\\]+)\}([^{}/\\]*)")
_ANY_NAME = "channel"
_JOINTS = "_-. "


@dataclass(frozen=True)
class _Field:
    """What the files of one image share: all of their paths but the channel's name."""

    folder: Path
    before: str
    after: str
    suffix: str
    series: str

    def file(self, channel: str) -> Path:
        return self.folder / f"{self.before}{channel}{self.after}{self.suffix}"

    @property
    def path(self) -> Path:
        """The name that the image would have as one file."""
        stem = (self.before.rstrip(_JOINTS) + self.after).strip(_JOINTS)
        return self.folder / f"{stem or self.folder.name}{self.suffix}"


@dataclass(frozen=True)
class ChannelPattern:
    """A file name in which * is any text and {channel} a channel's name, or {dna,actin} those."""

    stems: re.Pattern[str]
    suffix: str
    names: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> Self:
        suffix = files.image_suffix(Path(text))
        parts = _PATTERN.fullmatch(text[: len(text) - len(suffix)].removesuffix(".*"))
        names = tuple(dict.fromkeys(n.strip() for n in parts[3].split(","))) if parts else ()
        if not parts or not all(names):
            raise InputError(
                f"{text!r} is no pattern for channels. Give a file name with {{channel}} once in "
                "it, such as *_{channel}.tif, or with their names, as in *_{dna,actin}.tif."
            )
        names = () if names == (_ANY_NAME,) else tuple(parts[2] + name for name in names)
        before, after = (".*".join(map(re.escape, side.split("*"))) for side in parts.group(1, 4))
        channel = "|".join(map(re.escape, names)) or f"{parts[2]}.+?"
        return cls(re.compile(f"({before})({channel})({after})", re.IGNORECASE), suffix, names)

    def group(self, listed: Iterable[Series]) -> list[Series]:
        """Return the images that the matching files make.

        Each is given the usual channels, even if their files are missing, and then any others.
        """
        fields: dict[_Field, dict[str, Path]] = defaultdict(dict)
        spelling = {folded(name): name for name in self.names}
        for series in listed:
            path, suffix = series.path, files.image_suffix(series.path)
            match = self.stems.fullmatch(files.image_stem(path))
            if match and self.suffix in ("", suffix):
                name = spelling.setdefault(folded(match[2]), match[2])
                fields[_Field(path.parent, match[1], match[3], suffix, series.name)][name] = path
        counts = Counter(name for found in fields.values() for name in found)
        usual = self.names or sorted(name for name in counts if 2 * counts[name] >= len(fields))
        images = []
        for field, found in fields.items():
            channels = tuple(dict.fromkeys([*usual, *sorted(found)]))
            parts = tuple(found.get(name, field.file(name)) for name in channels)
            images.append(Series(field.path, field.series, parts, channels))
        return images
