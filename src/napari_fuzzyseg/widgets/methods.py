"""One widget class for each method, named like `FCMWidget`, for the manifest to point to."""

from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.registry import all_methods
from napari_fuzzyseg.widgets.method.widget import MethodWidget, open_method_widget

__all__ = ["open_method_widget", "widget_type"]


def widget_type(method: type[Method]) -> type[MethodWidget]:
    """Return the class of a method's dock widget."""
    return globals()[f"{method.__name__}Widget"]


for _method in all_methods().values():
    _name = f"{_method.__name__}Widget"
    globals()[_name] = type(
        _name, (MethodWidget,), {"method_type": _method, "__module__": __name__}
    )
