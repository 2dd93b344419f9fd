"""The two ways in which a job stops without a fault in the program."""

from collections.abc import Collection

from .language import tr


class UserError(Exception):
    """Something the user can put right. The message names the file, the cause and the remedy."""


class Cancelled(Exception):
    """The user pressed Cancel."""


def require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise UserError(
            tr(
                "{name} is {value:g}; give a value from {low:g} to {high:g}.",
                name=name,
                value=value,
                low=low,
                high=high,
            )
        )


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise UserError(
            tr("{name} is '{value}'; choose one of {choices}.", name=name, value=value, choices=", ".join(choices))
        )
