"""Reads the models of version 1 recipes."""

from typing import Any

from pydantic import ConfigDict, PositiveFloat

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance

_FADING = 10  # how many times dimmer the objects of another image may be
_ABOVE_NOISE = 2  # standard deviations of a pixel


class StoredAppearance(Declared):
    dark: bool
    binary: bool
    radius: float
    contrast: PositiveFloat
    sharpness: float
    noise: float


class StoredModel(Declared):
    """The fields that have changed since version 1. The others pass through."""

    model_config = ConfigDict(extra="ignore")

    encoder: Encoder
    appearance: StoredAppearance


def from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Keep the encoder, and with it any mix of channels, and complete the appearance.

    The stored centres are of another kind of evidence, so the prior clusters take their place.
    """
    stored = StoredModel(**fields)
    look = stored.appearance
    faintest = min(max(look.contrast / _FADING, _ABOVE_NOISE * look.noise), look.contrast)
    kept = look.model_dump(exclude={"sharpness"})
    appearance = Appearance(**kept, smallest=look.radius, largest=look.radius, faintest=faintest)
    return {name: value for name, value in fields.items() if name != "centres"} | {
        "channel": 0 if stored.encoder.n_channels == 1 else "a mix of all",
        "appearance": appearance,
        "clusters": appearance.prior_clusters,
    }
