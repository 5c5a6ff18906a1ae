"""One model for all the images of a run."""

from collections.abc import Sequence
from typing import Any

from napari_fuzzyseg.batch.inputs import Input, Reading
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method, Model


def fit_inputs(inputs: Sequence[Input], reading: Reading, method: Method) -> Model:
    """Fit on the images that can be read, holding few at a time. The run reports the others."""
    images = _Opened(inputs, reading)
    try:
        return run.fit(images, method, bounded=True)
    except InputError:
        if len(images.failures) == len(inputs):
            raise InputError(f"No image can be read. {images.failures[0]}") from None
        raise


class _Opened(Sequence[Image | None]):
    """Reads an image whenever it is asked for, and refuses a mixture of kinds."""

    def __init__(self, inputs: Sequence[Input], reading: Reading) -> None:
        self._inputs, self._reading = inputs, reading
        self._first: tuple[str, str] | None = None
        self.failures: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._inputs)

    def __getitem__(self, index: Any) -> Any:
        item = self._inputs[index]
        try:
            image = item.open(self._reading)
        except InputError as error:
            self.failures[index] = f"{item.name}: {error}"
            return None
        kind = _kind_of(image)
        first_name, first_kind = self._first = self._first or (item.name, kind)
        if kind != first_kind:
            raise InputError(
                f"One model cannot serve both {first_name} ({first_kind}) and {item.name} "
                f"({kind}). Fit each image by itself, or run each kind separately."
            )
        return image


def _kind_of(image: Image) -> str:
    """Describe what must agree. Of the types, only 8 bits implies a scale of its own."""
    depth = "8-bit" if image.data.dtype.itemsize == 1 else "over 8 bits"
    channels = "RGB" if image.rgb else f"{image.n_channels} channel(s)"
    return f"{len(image.spatial_shape)}D, {channels}, {depth}"
