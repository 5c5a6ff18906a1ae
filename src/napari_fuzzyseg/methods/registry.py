"""Finds the methods, so that widgets, commands, recipes and tests need no list of them."""

import pkgutil
from functools import cache
from importlib import import_module

from napari_fuzzyseg import methods
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.base import Method


@cache
def all_methods() -> dict[str, type[Method]]:
    """Return every method by its command-line name, in alphabetical order."""
    modules = pkgutil.walk_packages(methods.__path__, prefix=f"{methods.__name__}.")
    found = {
        member.name: member
        for module in modules
        for member in vars(import_module(module.name)).values()
        if isinstance(member, type) and issubclass(member, Method) and "name" in vars(member)
    }
    return dict(sorted(found.items()))


def comparable_methods() -> dict[str, type[Method]]:
    """Return those that need no earlier result, and so can be set against each other."""
    return {name: method for name, method in all_methods().items() if not method.needs_seeds}


def method_named(name: str) -> type[Method]:
    """Return the method with this command-line name."""
    if name not in all_methods():
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(all_methods())}.")
    return all_methods()[name]
