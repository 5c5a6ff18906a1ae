"""What an OME-Zarr says beyond its `Image`, kept so that its labels are laid out alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from napari_fuzzyseg.image.units import convert

AXIS_TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
"""By letter, in the order that the format demands."""
RGB = ["FF0000", "00FF00", "0000FF"]
OWN_ATTRIBUTES = "fuzzyseg"
"""The key for what the format has no word for: directions, patient coordinates and RGB."""


@dataclass(frozen=True)
class Ticks:
    """The coordinates along one axis."""

    step: float = 1.0
    start: float = 0.0
    unit: str | None = None

    @property
    def seconds(self) -> float | None:
        """The step in seconds, if it is a time."""
        try:
            return convert(self.step, self.unit, "second") if self.unit else None
        except (AttributeError, TypeError):  # pint's, for an unknown unit and for another kind
            return None


@dataclass(frozen=True)
class Header:
    """`names` and each of the `levels` go by axis letter, and include the axes of length 1.

    `time` is kept because an `Image` has no start time, and knows seconds only. `shared` is the
    part of the geometry that all levels have in common. Readers differ in whether they heed it, so
    labels lie on their image in all of them only if they state it apart too.
    """

    version: str = "0.5"
    names: Mapping[str, str] = field(default_factory=dict)
    levels: Sequence[Mapping[str, int]] = ({},)
    time: Ticks = Ticks()
    shared: Mapping[str, Ticks] = field(default_factory=dict)
