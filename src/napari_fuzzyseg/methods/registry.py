"""Finds the methods, so that widgets, commands, recipes and tests need no list of them."""

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from napari_fuzzyseg import methods
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.base import Method


@cache
def all_methods() -> dict[str, type[Method]]:
    """Return every method by its command-line name, in alphabetical order."""
    return dict(sorted(_methods_in(_modules()).items()))


def comparable_methods() -> dict[str, type[Method]]:
    """Return those that need no earlier result, and so can be set against each other."""
    return {name: method for name, method in all_methods().items() if not method.needs_seeds}


def method_named(name: str) -> type[Method]:
    """Return the method with this command-line name, importing only the module named after it."""
    modules = (module for module in _modules() if module.endswith(f".{name.replace('-', '_')}"))
    if not (method := _methods_in(modules).get(name) or all_methods().get(name)):
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(all_methods())}.")
    return method


@cache
def _modules() -> list[str]:
    return [each.name for each in pkgutil.walk_packages(methods.__path__, f"{methods.__name__}.")]


def _methods_in(modules: Iterable[str]) -> dict[str, type[Method]]:
    return {
        member.name: member
        for module in modules
        for member in vars(import_module(module)).values()
        if isinstance(member, type) and issubclass(member, Method) and "name" in vars(member)
    }
