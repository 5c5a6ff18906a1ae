"""Prints the benchmark tables as Markdown."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import click

import benchmarks
from benchmarks.cases import SpeedCase, best_time

data_argument = click.argument("data", type=click.Path(exists=True, path_type=Path))
modules_argument = click.argument("modules", nargs=-1)


@click.group()
def main() -> None:
    """Measure napari-fuzzyseg beside its peers."""


@main.command()
@data_argument
@modules_argument
def quality(data: Path, modules: tuple[str, ...]) -> None:
    """Score the methods on the public sets in DATA. MODULES limits the run to some cases."""
    print("| Case | Method | Held-out half | All |\n|---|---|---|---|")
    for case in _cases("quality", data, modules):
        heading = case.name
        for name, contender in case.contenders.items():
            scores = case.scores(contender)
            held_out = f"{scores[1::2].mean():.3f}" if len(scores) > 1 else ""
            print(f"| {heading} | {name} | {held_out} | {scores.mean():.3f} |", flush=True)
            heading = ""


@main.command()
@data_argument
@modules_argument
def speed(data: Path, modules: tuple[str, ...]) -> None:
    """Time the methods beside their peers. MODULES limits the run to some cases."""
    print("| Case | Ours | Peer | Its time | Ratio |\n|---|---|---|---|---|")
    case: SpeedCase
    for case in _cases("speed", data, modules):
        ours = best_time(case.ours)
        heading = f"{case.name} | {ours:.3f} s"
        for name, peer in case.peers.items():
            theirs = best_time(peer)
            print(f"| {heading} | {name} | {theirs:.3f} s | {theirs / ours:.1f}× |", flush=True)
            heading = " | "


def _cases(kind: str, data: Path, modules: tuple[str, ...]) -> Iterator[Any]:
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    for name in modules or [name for name in names if name != "__main__"]:
        if declare := getattr(import_module(f"benchmarks.{name}"), kind, None):
            yield from declare(data)


if __name__ == "__main__":
    main()
