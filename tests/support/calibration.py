"""Calibration files with made-up rates."""

import json
from pathlib import Path


def write_rates(path: Path, **rates: float) -> Path:
    path.write_text(json.dumps({"format": "torcc-calibration", "version": 1, "rates": rates}))
    return path
