import pytest

from napari_fuzzyseg.methods.registry import all_methods


@pytest.fixture(params=all_methods())
def method(request):
    """Each method in turn, asked for two classes."""
    method_type = all_methods()[request.param]
    return method_type(n_classes=2) if "n_classes" in method_type.model_fields else method_type()
