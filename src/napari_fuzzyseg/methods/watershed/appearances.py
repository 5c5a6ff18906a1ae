"""The three ways in which a `WatershedFCM` model describes its objects."""

from typing import Annotated, Any

from pydantic import BaseModel, Discriminator, Tag

from napari_fuzzyseg.methods.watershed.examples.appearance import LearnedAppearance
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance
from napari_fuzzyseg.methods.watershed.spots.appearance import Spots


def _origin(look: Any) -> str:
    fields = vars(look) if isinstance(look, BaseModel) else look if isinstance(look, dict) else ()
    return "learned" if "form" in fields else "spots" if "sigma" in fields else "unaided"


AnyAppearance = Annotated[
    Annotated[Appearance, Tag("unaided")]
    | Annotated[LearnedAppearance, Tag("learned")]
    | Annotated[Spots, Tag("spots")],
    Discriminator(_origin),
]
"""A faulty recipe is told what is wrong with its own kind of appearance, not with the others."""
