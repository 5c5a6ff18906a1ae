import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.workspace import Workspace
from napari_fuzzyseg.image.texture import Texture
from tests.pictures import colour, discs, strokes

METHODS = [fs.TextureFCM(), fs.FuzzyConnectedness()]


def assert_as_cold(workspace, method, pixels, **facts):
    image = fs.Image.of(pixels, **{"scribbles": strokes()} | facts)
    warm, cold = (run.segment(image, Recipe(method), workspace=w) for w in (workspace, None))
    np.testing.assert_array_equal(warm.memberships, cold.memberships)
    assert warm.model == cold.model


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_features_are_computed_once_for_any_strokes(method, monkeypatch):
    calls, scale_space = [], Texture.scale_space
    monkeypatch.setattr(Texture, "scale_space", lambda *a: calls.append(1) or scale_space(*a))
    workspace = Workspace()
    for rows in (20, 40, 64):
        image = fs.Image.of(colour(), scribbles=strokes() * (np.arange(64) < rows)[:, None])
        run.segment(image, Recipe(method), workspace=workspace)
    assert len(calls) == 1


def test_it_never_gives_what_a_cold_run_would_not():
    workspace, pixels = Workspace(), colour()
    for method in (*METHODS, fs.TextureFCM(scale=5), *METHODS):
        assert_as_cold(workspace, method, pixels)
        assert_as_cold(workspace, method, pixels, scribbles=strokes() == 2)
    for method in METHODS:
        for facts in ({}, {"spacing": (2, 1)}, {"mask": ~discs(radius=2)}, {}):
            assert_as_cold(workspace, method, pixels, **facts)
        pixels[:20] //= 2
        assert_as_cold(workspace, method, pixels)
