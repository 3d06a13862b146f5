"""Fills in the page's template, which escapes every value."""

import math
from collections.abc import Sequence

import jinja2

from torcc.report import charts
from torcc.report.run import Run
from torcc.report.scaling import scaling_series

NOT_KNOWN = "\N{EN DASH}"


def _number(value: float, form: str) -> str:
    return format(value, form) if math.isfinite(value) else NOT_KNOWN


def _amount(value: float, unit: str) -> str:
    if not 0 < value < math.inf:
        return NOT_KNOWN
    power = min(max(int(math.log10(value * 1.0005) // 3), 0), 6)  # 999.7 would print as 1e+03
    return f"{value / 1000**power:.3g} {' kMGTPE'[power].strip()}{unit}"


def _duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1e3:.1f} ms"
    if seconds < 3600:
        return f"{seconds:.2f} s"
    return f"{seconds / 3600:.2f} h" if math.isfinite(seconds) else NOT_KNOWN


def render(runs: Sequence[Run], title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("torcc.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, amount=_amount, duration=_duration)
    template = environment.get_template("page.html")
    return template.render(title=title, runs=runs, series=scaling_series(runs), charts=charts)
