"""torcc-report, on results files written here."""

import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from torcc.report.command import main
from torcc.report.run import Run
from torcc.report.scaling import scaling_series

MARKUP = '</title><script>alert("x")</script>{{ 7 * 7 }}&'


def results(ranks=2, seconds=10.0, reference=-76.0, **extras):
    return {
        "return_result": reference - 0.25,
        "model": {"method": "ccsd"},
        "provenance": {"routine": "run", "wall_time": seconds},
        "properties": {"scf_total_energy": reference, "ccsd_correlation_energy": -0.25},
        "extras": {"status": "finished", "ranks": ranks, "threads": 1, "nodes": 1, "precision": "mixed", **extras},
    }


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.links = "", set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def report(folder, contents, *flags, name="job"):
    paths = [folder / f"{name}{number}.json" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    main([*map(str, paths), "-o", str(folder / "page.html"), *flags])
    return Page(folder / "page.html")


def test_page_gives_the_figures_and_needs_nothing_else(tmp_path):
    steps = [{"energy_change": x, "residual": x, "seconds": 1, "precision": "fp32"} for x in (0.1, 0, 1e300, None)]
    line = {"program": "ladder", "text": "R += T * V", "seconds": 2, "flops": 999.9e9, "remote_bytes": 2.5e6}
    page = report(tmp_path, [results(iterations=steps, profile=[line], busy_seconds=[3, 1])])
    for figure in ("-76.250000000", "R += T * V", "1 TFlop", "2.5 MB", "50.0% above the mean"):
        assert figure in page.text
    assert [link.split(",")[0] for link in page.links] == ["#run-1", *["data:image/svg+xml;base64"] * 3]


def test_users_text_stays_text(tmp_path):
    content = results(integrals=MARKUP, profile=[{"program": MARKUP, "text": MARKUP}])
    page = report(tmp_path, [content | {"error": {"error_message": MARKUP}}], "--title", MARKUP, name="<i>é")
    assert not page.tags & {"script", "i"}
    assert page.text.count(MARKUP) == 6
    assert "<i>é0.json" in page.text


def test_failed_run_shows_its_error(tmp_path):
    failed = {"provenance": {}, "error": {"error_message": "no such key"}, "extras": {"status": "bad-input"}}
    page = report(tmp_path, [failed, results()])
    assert "bad-input: no such key" in page.text
    assert "No two of these runs" in page.text
    assert "nan" not in page.text


def test_scaling_compares_only_the_same_whole_work(tmp_path):
    others = [results(reference=-1), results(precision="double"), results(resumed_iterations=3), results(status="x")]
    contents = [results(8, 2.5), results(2, 8), *others]
    [points] = scaling_series([Run(number, Path(), content) for number, content in enumerate(contents, 1)])
    assert [(point.run.number, point.speed_up, point.efficiency) for point in points] == [(2, 1, 1), (1, 3.2, 0.8)]
    assert "Speed-up over run 2" in report(tmp_path, contents).text


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("integrals = h.h5", [], "line 1 is not JSON"),
        ("[1]", [], "not laid out"),
        (results(iterations=[{"residual": "x"}]), [], "not laid out"),
        (results(), ["-o", "job0.json"], "must end in .html"),
    ],
)
def test_bad_input_is_named(tmp_path, capsys, content, flags, cause):
    with pytest.raises(SystemExit, match="2"):
        report(tmp_path, [content], *flags)
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "page.html").exists()
