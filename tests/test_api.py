import numpy as np
import pytest

import napari_fuzzyseg as fs

HALVES = np.repeat([[60] * 8 + [120] * 8], 10, axis=0)


def test_fit_takes_images_from_a_generator():
    images = [HALVES, HALVES + 5]
    assert fs.fit((image for image in images), fs.Otsu()) == fs.fit(images, fs.Otsu())


@pytest.mark.parametrize(
    ("first", "second"), [("uint8", "uint16"), ("float32", "uint16"), ("bool", "uint8")]
)
def test_fit_refuses_types_whose_scales_may_differ(first, second):
    with pytest.raises(fs.InputError, match="one intensity scale") as refusal:
        fs.fit([HALVES.astype(first), HALVES.astype(second)], fs.Otsu())
    assert first in str(refusal.value)
    assert second in str(refusal.value)


@pytest.mark.parametrize(("first", "second"), [("float32", "float64"), (">u2", "int64")])
def test_fit_takes_types_that_differ_only_in_precision(first, second):
    model = fs.fit([HALVES.astype(first), HALVES.astype(second)], fs.Otsu())
    assert np.array_equal(fs.segment(HALVES, model).labels, HALVES // 60)
