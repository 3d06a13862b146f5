"""Makes one self-contained HTML page from torcc's results files."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from torcc import __version__
from torcc.errors import InputError, exit_on_error
from torcc.files import staged
from torcc.report.page import render
from torcc.report.run import read_run

MAX_RUNS = 200


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="torcc-report", description=__doc__)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("results", type=Path, nargs="+", metavar="JOB.json", help="runs of one job also give scaling")
    parser.add_argument("-o", "--output", type=Path, default=Path("report.html"), help="default: report.html")
    parser.add_argument("--title", default="torcc report")
    options = parser.parse_args(arguments)
    with exit_on_error(parser.prog):
        if options.output.suffix.lower() not in (".html", ".htm"):  # so a slip cannot replace a results file
            raise InputError(f"-o {options.output}: the page's name must end in .html")
        if len(options.results) > MAX_RUNS:
            raise InputError(f"{len(options.results)} files exceed the limit of {MAX_RUNS} a page; make several pages")
        runs = [read_run(number, path) for number, path in enumerate(options.results, 1)]
        with staged(options.output) as draft:
            draft.write_text(render(runs, options.title), encoding="utf-8", errors="replace")
        print(f"Wrote {options.output}")
