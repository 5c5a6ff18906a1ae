"""Command-line options for the methods' parameters, generated from their declarations."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import click

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.parameters import AUTO, Parameter, parameters_of
from napari_fuzzyseg.methods.registry import all_methods, method_named

_PREFIX = "parameter_"  # keeps a parameter apart from an option of the command itself
_METAVARS = {"integer": "N", "number": "X", "choice": "NAME", "names": "'A B'", "text": "N|NAME"}


class MethodCommand(click.Command):
    """A command that also takes every method's parameters. `--method` narrows its help to one's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # --help is answered before any other option is processed.
        ctx.meta["method"] = name = self._method_in(ctx, args)
        with suppress(click.UsageError):  # a sound command imports only its method
            ctx.meta["options"] = _options([method_of(name)] if name else [])
            return super().parse_args(ctx, args.copy())
        ctx.meta["options"] = _options(all_methods().values())
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get("options", ())]

    def _method_in(self, ctx: click.Context, args: list[str]) -> str | None:
        parser = self.make_parser(ctx)
        parser.ignore_unknown_options = True
        return parser.parse_args(args.copy())[0].get("method")

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if method := all_methods().get(ctx.meta.get("method") or ""):
            with formatter.section(f"Parameters of {method.name}"):
                formatter.write_dl([_described(p) for p in parameters_of(method)])
        else:
            with formatter.section("Methods"):
                formatter.write_dl([(name, m.good_for) for name, m in all_methods().items()])
            with formatter.section("Parameters (for details: --method NAME --help)"):
                parameters = _parameters(all_methods().values())
                formatter.write_dl([_listed(name, kinds) for name, kinds in parameters.items()])
        super().format_epilog(ctx, formatter)


def method_of(name: str) -> type[Method]:
    """Return the method that `--method` names, in either case."""
    try:
        return method_named(name.lower())
    except InputError as error:
        raise click.BadParameter(str(error)) from error


def given_parameters(options: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the parameters that were given from among a command's options."""
    return {
        name.removeprefix(_PREFIX): value
        for name, value in options.items()
        if name.startswith(_PREFIX) and value is not None
    }


def with_parameters(method: Method, given: Mapping[str, Any]) -> Method:
    """Return the method with these parameters, which its declaration converts and checks."""
    own = type(method).model_fields
    if foreign := [name for name in given if name not in own]:
        raise click.UsageError(
            f"{method.name} does not take {_flag(foreign[0])}. "
            f"It takes {', '.join(map(_flag, own))}."
        )
    return method.replace(**given)


def _options(methods: Iterable[type[Method]]) -> list[click.Option]:
    return [_option(name, kinds) for name, kinds in _parameters(methods).items()]


def _parameters(methods: Iterable[type[Method]]) -> dict[str, dict[str, Parameter]]:
    """Return each parameter by name, as each method that has it declares it."""
    found: dict[str, dict[str, Parameter]] = defaultdict(dict)
    for method in methods:
        for parameter in parameters_of(method):
            found[parameter.name][method.name] = parameter
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def _option(name: str, kinds: Mapping[str, Parameter]) -> click.Option:
    flag = _flag(name)
    if all(parameter.kind == "boolean" for parameter in kinds.values()):
        flag = f"{flag}/--no-{flag[2:]}"
    return click.Option([flag, _PREFIX + name], default=None, hidden=True)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _usage(parameter: Parameter) -> str:
    flag = _flag(parameter.name)
    if parameter.kind == "boolean":
        return f"{flag} / --no-{flag[2:]}"
    return f"{flag} {_METAVARS[parameter.kind]}{f'|{AUTO}' * parameter.allows_auto}"


def _listed(name: str, kinds: Mapping[str, Parameter]) -> tuple[str, str]:
    first = next(iter(kinds.values()))
    others = [method for method in all_methods() if method not in kinds]
    users = f"all but {', '.join(others)}" if len(others) < len(kinds) else ", ".join(kinds)
    return _usage(first), f"{first.title}, for {users if others else 'all'}."


def _described(parameter: Parameter) -> tuple[str, str]:
    default = parameter.default
    facts = [f"default: {(' '.join(default) or 'all') if isinstance(default, tuple) else default}"]
    if parameter.choices:
        facts.append(f"one of {', '.join(parameter.choices)}")
    elif parameter.minimum is not None and parameter.maximum is not None:
        start = "above" if parameter.minimum_excluded else "from"
        facts.append(f"{start} {parameter.minimum:,} to {parameter.maximum:,}")
    return _usage(parameter), f"{parameter.help}  [{'; '.join(facts)}]"
