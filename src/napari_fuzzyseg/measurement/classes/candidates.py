"""The measurements by which a table's objects can be sorted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.measurement.channel_columns import MEAN, as_word, suffixes_in
from napari_fuzzyseg.measurement.classes.cuts import contrast
from napari_fuzzyseg.measurement.classes.examples import lead
from napari_fuzzyseg.measurement.classes.scale import Scale, Signal
from napari_fuzzyseg.measurement.classes.signals import Background, signals_of
from napari_fuzzyseg.measurement.labelled_image import LabelledImage
from napari_fuzzyseg.measurement.parents import PARENT, key_columns


@dataclass(frozen=True, eq=False)
class Candidates:
    """`scales` holds them all by name. The default is chosen among the `markers`."""

    table: pd.DataFrame
    markers: list[Signal]
    scales: dict[str, Scale]
    channel_names: Sequence[str] = ()

    @classmethod
    def of(cls, table: pd.DataFrame, labelled: LabelledImage | None = None) -> Self:
        """Take a table of `measure`, and what it was measured on, which gives the background."""
        names = labelled.image.channel_names if labelled else ()
        return cls.against(table, Background.around(table, labelled), names)

    @classmethod
    def against(
        cls, table: pd.DataFrame, background: Background, channel_names: Sequence[str]
    ) -> Self:
        markers, others = signals_of(table, background)
        numbers = table.select_dtypes(["number", "bool"])
        columns = numbers.columns.drop([*key_columns(table), PARENT], errors="ignore")
        scales: dict[str, Scale] = {}
        for scale in (*markers, *others, *(Scale(c, table[c].to_numpy(float)) for c in columns)):
            scales.setdefault(scale.name, scale)
        return cls(table, markers, scales, channel_names)

    def named(self, name: int | str) -> Scale:
        """Find a column or a stain by its name, or a channel's mean by its name or index."""
        channels = [MEAN + suffix for suffix in suffixes_in(self.table.columns)]
        own = [each.casefold() for each in self.channel_names]
        if isinstance(name, str) and own.count(name.casefold()) == 1:
            name = own.index(name.casefold())  # the columns of a channel c0 end in _c1
        spellings = channels[name : name + 1] if isinstance(name, int) else [name]
        spellings += [f"{MEAN}_{as_word(name)}"] if isinstance(name, str) else []
        by_folded_name = {known.casefold(): scale for known, scale in self.scales.items()}
        for spelling in spellings:
            if spelling.casefold() in by_folded_name:
                return by_folded_name[spelling.casefold()]
        raise InputError(f"There is no measurement {name!r}. Choose from {', '.join(self.scales)}.")

    def likeliest(self, taught: Array) -> Scale:
        """Return the marker that tells the examples apart best, or else the objects."""
        if not self.markers:
            raise InputError("There is no image to classify by. Give one, or name a measurement.")
        return max(self.markers, key=lambda signal: (lead(signal, taught), contrast(signal)))
