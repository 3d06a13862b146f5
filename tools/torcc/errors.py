"""Failures that a user can mend, and how the commands end on them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the cause and the mend."""

    status = 2


class NotConvergedError(InputError):
    status = 3


@contextmanager
def exit_on_error(command: str) -> Iterator[None]:
    """Turns an expected failure into one line, and the exit status that torcc itself would give."""
    try:
        yield
    except (InputError, OSError) as error:
        print(f"{command}: error: {error}", file=sys.stderr)
        sys.exit(error.status if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
