"""A mistyped flag, or a wrong or missing value, gets one line of ours, and not pytest's usage."""

from collections.abc import Callable, Generator
from typing import NoReturn, TypeVar

import pytest

from seatrial.wording import did_you_mean, printable

N = TypeVar("N", int, float)
_SEE_HELP = "; see `seatrial validate --help`"


def number(flag: str, kind: Callable[[str], N]) -> Callable[[str], N]:
    """An option's `type`."""

    def read(text: str) -> N:
        try:
            return kind(text)
        except ValueError:
            expected = "a whole number" if kind is int else "a number"
            raise pytest.UsageError(f'{flag} "{printable(text)}": expected {expected}') from None

    return read


def pytest_addoption(parser: pytest.Parser) -> None:
    if argument_parser := getattr(parser, "optparser", None):  # pytest 8 has none this early.
        argument_parser.error = _refuse


def _refuse(message: str) -> NoReturn:
    plain = message.replace("expected one argument", "its value is missing")
    raise pytest.UsageError(f"{printable(plain.removeprefix('argument '))}{_SEE_HELP}")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> Generator[None]:
    yield  # A conftest.py may add flags.
    _, unknown = parser.parse_known_and_unknown_args(args)
    for flag in (word.partition("=")[0] for word in unknown if word.startswith("-")):
        if flag != "--":
            raise pytest.UsageError(f"unknown flag {printable(flag)}{_advice(flag, parser)}")


def _advice(flag: str, parser: pytest.Parser) -> str:
    """Our own flags come first, since pytest has two hundred that may look alike."""
    for groups in ([parser.getgroup("seatrial")], parser._groups):
        names = [name for group in groups for option in group.options for name in option.names()]
        advice = did_you_mean(flag.lstrip("-"), [n[2:] for n in names if n.startswith("--")])
        if "did you mean" in advice:
            return advice.replace('"', '"--', 1)
    return _SEE_HELP
