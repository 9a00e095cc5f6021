import json
import os
import shutil
import subprocess

import pytest

from warpfront.cli import execute


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder, and returns its JSON."""
    monkeypatch.chdir(tmp_path)

    def run(line, *words, status=0):
        assert execute([*line.split(), *map(str, words), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture(scope="session")
def needs():
    def check(program):
        if not shutil.which(program) and not os.environ.get("CI"):
            pytest.skip(f"{program} is not installed")

    return check


@pytest.fixture
def icarus(needs):
    """Compiles Verilog files, and returns a function that runs them and gives their output."""
    needs("iverilog")

    def build(*files, seconds=120):
        built = subprocess.run(["iverilog", "-g2005", "-o", "sim", *files], capture_output=True)
        assert (built.returncode, built.stderr.decode()) == (0, "")
        return lambda: subprocess.check_output(["vvp", "-n", "sim"], text=True, timeout=seconds)

    return build
