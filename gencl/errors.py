"""The error type that is shown to users without a traceback."""

import re


class InputError(Exception):
    """Invalid user input. The message gives the location, the cause and the fix."""


def escape_control_characters(text: object) -> str:
    """Return `text` with the characters escaped that a terminal would interpret."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], str(text))
