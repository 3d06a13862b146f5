"""The options that the timing commands share, and their checks."""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

from torcc.errors import InputError
from torcc.files import check_output


def add_program_options(add: Callable[..., object]) -> None:
    add("--torcc", default="torcc", metavar="PROGRAM", help="default: torcc, on the PATH")
    add("--mpiexec", default=shutil.which("mpiexec.mpich") or "mpiexec", metavar="PROGRAM", help="default: %(default)s")


def check_json_output(path: Path) -> None:
    check_output(path)
    if path.suffix != ".json":
        raise InputError(f"-o {path}: the name must end in .json")


def check_scratch(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; name one with --scratch")


def locate_programs(options: argparse.Namespace, *keys: str) -> None:
    """Makes those options absolute paths, since the programs run in other folders."""
    for key in keys:
        name = getattr(options, key) or key
        if not (found := shutil.which(name)):
            raise InputError(f"cannot find the program {name}; give its path with --{key.replace('_', '-')}")
        setattr(options, key, str(Path(found).absolute()))
