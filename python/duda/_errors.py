"""The command's errors and warnings, as Python's."""

from typing import Any

BAD_INPUT = 2
GATE_TRIPPED = 3


class DudaError(Exception):
    """The work failed. The message is the command's."""


class InputError(DudaError, ValueError):
    """The data or a setting is at fault."""


class DudaWarning(UserWarning):
    """Something about the judged texts, such as that they are unlike those that the bundle was tested on."""


def raise_any(reply: dict[str, Any]) -> None:
    if "error" in reply:
        raise (InputError if reply["code"] == BAD_INPUT else DudaError)(reply["error"])
