"""The build as it is installed and packaged runs the example, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from molecules import WATER, Molecule
from program import EXECUTABLE, MPIEXEC, ROOT, launch, write_job

BUILD = EXECUTABLE.parents[1]
needs_build = pytest.mark.skipif(not (BUILD / "CPackConfig.cmake").exists(), reason="TORCC is not in a build folder")


def output_of(*words: object, **keywords) -> str:
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True, **keywords).stdout


def package(generator: str, folder: Path, pattern: str) -> Path:
    output_of("cpack", "-G", generator, "-B", folder, cwd=BUILD)
    (path,) = folder.glob(pattern)
    return path


@pytest.fixture
def check(case, tmp_path):
    """Checks what is under a prefix."""

    def run(prefix: Path) -> None:
        program, data, manual = prefix / "bin/torcc", prefix / "share/torcc", prefix / "share/doc/torcc"
        plain = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
        assert str(BUILD) not in output_of("ldd", program, env=plain)
        folder = shutil.copytree(data / "input", tmp_path / "job")
        output_of(MPIEXEC, "-n", 2, program, "run", "water.ini", cwd=folder, env=plain, timeout=120)
        exact = case(Molecule(WATER.atoms, "cc-pvdz")).energies(frozen=1)
        found = json.loads((folder / "water.json").read_text())["return_result"]
        assert found == pytest.approx(exact["reference"] + exact["ccsd"] + exact["triples"], abs=1e-6)

        assert os.access(data / "jobscripts/slurm.sh", os.X_OK)
        assert (data / "tools/torcc/report/page.html").exists()
        pages = re.findall(r"\]\((docs/\w+\.md)", (manual / "README.md").read_text())
        assert pages
        assert [page for page in pages if not (manual / page).exists()] == []

    return run


@needs_build
def test_an_installation_runs_the_example(tmp_path, check):
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "my prefix")
    check(tmp_path / "my prefix")


@needs_build
def test_the_archive_runs_the_example(tmp_path, check):
    shutil.unpack_archive(package("TGZ", tmp_path / "made", "*.tar.gz"), tmp_path / "unpacked")
    (prefix,) = (tmp_path / "unpacked").iterdir()
    check(prefix)


@needs_build
def test_the_debian_package_names_its_dependencies_and_runs_the_example(tmp_path, check):
    if "CPACK_DEBIAN_PACKAGE_DEPENDS" not in (BUILD / "CPackConfig.cmake").read_text():
        pytest.skip("this build is not on Debian's libraries")
    path = package("DEB", tmp_path / "made", "*.deb")
    depends = output_of("dpkg-deb", "--field", path, "Depends")
    for needed in (r"\b(mpich|openmpi-bin)(,|$)", "libhdf5", "libscalapack", "libopenblas|libblas"):
        assert re.search(needed, depends), depends
    output_of("dpkg-deb", "--extract", path, tmp_path / "root")
    check(tmp_path / "root/usr")


def test_every_file_gives_the_programs_version():
    version = output_of(EXECUTABLE, "--version").split()[1]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
    assert f'__version__ = "{version}"' in (ROOT / "tools/torcc/__init__.py").read_text()


def test_this_launcher_can_fake_nodes(case, tmp_path):
    """Otherwise the tests of separate nodes would pass on one. Under Open MPI, use the build's bin/test-mpiexec."""
    job = write_job(tmp_path, case(WATER).path, method="mp2")
    assert launch(job, ranks=2, separate_nodes=True).expect_status(0).extras["nodes"] == 2
