"""The `fuzzyseg` command.

A command imports what does its work only when it runs, so that its help comes at once.
"""

import atexit
import gc
from importlib import import_module
from typing import Any

import click

from napari_fuzzyseg.errors import InputError

_COMMANDS = {
    "run": "Segment files and folders.",
    "compare": "Rank the methods on a data set.",
    "export": "Export labels as training data or as outlines.",
    "demo": "See the methods on a sample image.",
}
_OBJECTS_PER_COLLECTION = 100_000


class _Commands(click.Group):
    """Imports only the command that is called, and shows bad input without a traceback."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the program. Searching imports for garbage would take a third of a short run."""
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="napari-fuzzyseg")
def main() -> None:
    """Segment images without training data."""
