"""Commands that take every option as it was typed, or say why they cannot."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer
from pydantic import ValidationError
from typer.core import TyperCommand, TyperOption

from franka_vla_core.errors import InputError
from franka_vla_core.support.problems import describe
from franka_vla_core.support.yaml_files import home_expanded

_UNDECODED_BYTE = re.compile("[\ud800-\udfff]")
"""How Python hands over a byte of an argument or a file name that is not UTF-8."""


class StrictCommand(TyperCommand):
    """A command that refuses a repeated option, a missing or stray value, and broken text."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for switch in self._switches():
            switch.metavar = ""  # typer's "<bool>" reads as if it took a value.

    def _switches(self) -> list[TyperOption]:
        return [each for each in self.params if isinstance(each, TyperOption) and each.is_flag]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, stray, given = self.make_parser(ctx).parse_args(list(args))
        if "help" not in values:
            names = {name for each in self.params for name in (*each.opts, *each.secondary_opts)}
            for parameter, count in Counter(given).items():
                if isinstance(parameter, TyperOption):
                    _require_once(parameter, count, args)
                    _require_value(parameter, values[parameter.name], names.intersection(args))
                _require_utf8(parameter, values[parameter.name])
            if stray:  # Last, since an option without its value also leaves a word over.
                raise _stray_word_error(stray[0], args, self._switches())
        try:
            rest = super().parse_args(ctx, args)
        except typer.BadParameter as error:
            cause = error.__cause__  # typer converts with pydantic, and passes its words on
            if isinstance(cause, ValidationError):
                its_own = cause.errors()[0].get("ctx", {}).get("error")
                error.message = str(its_own or f"it {describe(cause)}.")
            raise
        for each in self.params:
            _require_utf8(each, ctx.params.get(each.name))  # it may come from the environment
        return rest

    def invoke(self, ctx: Any) -> Any:
        ctx.params = {name: _from_home(value) for name, value in ctx.params.items()}
        return super().invoke(ctx)


class StrictApp(typer.Typer):
    """A command group whose commands are each a `StrictCommand`."""

    def command(self, *arguments: Any, **options: Any) -> Any:
        options.setdefault("cls", StrictCommand)
        return super().command(*arguments, **options)


def _stray_word_error(word: str, words: list[str], switches: list[TyperOption]) -> InputError:
    advice = "An option takes one value. Quote a value with spaces, or repeat the option."
    before = {first for first, second in pairwise(words) if second == word}
    for switch in switches:
        if typed := before.intersection((*switch.opts, *switch.secondary_opts)):
            advice = f"{min(typed)} is a switch, and takes no value. {switch.help or ''}"
    return InputError(f"{word!r} belongs to no option. {advice}".rstrip())


def _require_once(option: TyperOption, count: int, words: list[str]) -> None:
    if count == 1 or option.multiple or option.count:
        return
    if not option.is_flag:
        times = "twice" if count == 2 else f"{count} times"
        raise InputError(f"{option.opts[0]} is given {times}, but takes one value. Give it once.")
    on, off = set(option.opts).intersection(words), set(option.secondary_opts).intersection(words)
    if on and off:
        raise InputError(f"{min(on)} and {min(off)} contradict each other. Give one of them.")


def _require_value(option: TyperOption, value: Any, option_names: set[str]) -> None:
    """`--prompt $UNSET --sim` would otherwise run a real arm on the prompt '--sim'."""
    for each in _each(value):
        if each in option_names and each.startswith("-"):
            raise InputError(f"{option.opts[0]} has no value: {each} follows it. Give it one.")


def _require_utf8(parameter: Any, value: Any) -> None:
    for each in map(str, _each(value)):
        if _UNDECODED_BYTE.search(each):
            is_option = isinstance(parameter, TyperOption)
            name = parameter.opts[0] if is_option else parameter.name.upper()
            raise InputError(not_utf8_message(name, each))


def not_utf8_message(name: str, text: str) -> str:
    """Say that `text` has a stray byte. The text itself is left out, since it may be a key."""
    found = _UNDECODED_BYTE.search(text)
    byte = f": it has the byte 0x{ord(found[0]) & 0xFF:02X}" if found else ""
    return (
        f"{name} is not valid UTF-8{byte}. Type it again, save the file that it comes from as "
        "UTF-8, or rename the file or folder that it names."
    )


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _from_home(value: Any) -> Any:
    """The shell leaves the `~` of `--out=~/data` as it is."""
    if isinstance(value, list | tuple):
        return type(value)(map(_from_home, value))
    if isinstance(value, Path) and str(value).startswith("~"):
        return home_expanded(value).absolute()
    return value
