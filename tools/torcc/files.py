"""Reading users' text files, and writing results without destroying anything."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from torcc.errors import InputError


def read_text(path: Path, limit_mb: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read((limit_mb << 20) + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > limit_mb << 20:
        raise InputError(f"{path} is larger than the limit of {limit_mb} MB; is it the right file?")
    if b"\0" in data:
        raise InputError(f"{path} is binary or UTF-16, not plain text; save it as UTF-8")
    return data.decode("utf-8-sig", errors="replace")


def check_output(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}; create it first")
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file; give a file's name")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Gives a name in a scratch folder beside `path`. That file replaces `path` only if the block succeeds."""
    check_output(path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix="torcc-scratch-") as folder:
        draft = Path(folder) / "draft"
        yield draft
        draft.replace(path)
