"""The `fuzzyseg` command."""

from importlib import import_module
from typing import Any

import click

from napari_fuzzyseg.errors import InputError

_COMMANDS = ("run", "compare", "export", "demo")


class _Commands(click.Group):
    """Imports only the command that is called, and shows bad input without a traceback."""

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
