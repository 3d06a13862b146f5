"""The layers of lib/ include only what lies below them, and each library is reached through one layer."""

import re

import pytest

from program import ROOT

ORDER = re.search(r"foreach\(layer ([a-z ]+)\)", (ROOT / "lib/CMakeLists.txt").read_text())[1].split()
SOURCES = sorted(source for pattern in ("*/*.?pp", "*/*.cu") for source in (ROOT / "lib").glob(pattern))


def test_every_folder_is_a_layer():
    assert {source.parent.name for source in SOURCES} <= set(ORDER)


def test_includes_point_downwards():
    for source in SOURCES:
        layer = source.parent.name
        allowed = {"core", "tensor", "methods"} if layer == "methods" else set(ORDER[: ORDER.index(layer) + 1])
        included = set(re.findall(r'#include "(\w+)/', source.read_text()))
        assert included <= allowed, f"{source.relative_to(ROOT)} includes {included - allowed}"


@pytest.mark.parametrize(
    ("pattern", "layer"),
    [
        (r"<mpi\.h>|\bMPI_[A-Z][a-z_]+\(", "comm"),
        (r"<hdf5\.h>|\bH5[A-Z]+[a-z_]+\d?\(", "io"),
        (r"cblas|<hwy/|\b[sd](gemm|gemv|syrk)_\(", "kernel"),
        (r"<boost/", "job"),
        (r"<cuda|<cublas|__global__", "device"),
    ],
)
def test_a_library_belongs_to_one_layer(pattern, layer):
    users = {source.relative_to(ROOT) for source in SOURCES if re.search(pattern, source.read_text())}
    assert {user.parent.name for user in users} == {layer}, users


def test_no_two_types_share_a_name():
    """The linker would silently mix their templates, wherever those are not inlined."""
    homes = {}
    for source in SOURCES:
        namespaces = []
        for line in source.read_text().splitlines():
            if opened := re.fullmatch(r"namespace ?([\w:]*) \{", line):
                namespaces.append(opened[1] or str(source))
            elif line.startswith("}  // namespace"):
                namespaces.pop()
            elif defined := re.match(r"(?:struct|class|enum class) (\w+)(?: final)? [{:]", line):
                name = "::".join([*namespaces, defined[1]])
                assert homes.setdefault(name, source) == source, name
    assert "torcc::Tensor" in homes
