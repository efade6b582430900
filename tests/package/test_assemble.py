"""How scripts/assemble.py judges programs that cannot be built here: they are no more than headers."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml
from harness import ROOT

X86_64, ARM64 = 62, 183


def program(machine, glibc="2.34"):
    return b"\x7fELF".ljust(18, b"\0") + bytes([machine, 0]) + f"\0GLIBC_2.2.5\0GLIBC_{glibc}\0".encode()


@pytest.fixture
def assemble(tmp_path):
    def assemble(lull, *functions):
        stack = tmp_path / "stack"
        stack.mkdir()
        shutil.copy(ROOT / ".aws-sam/build/template.yaml", stack)
        for number, function in enumerate(functions):
            (stack / str(number)).mkdir()
            (stack / str(number) / "bootstrap").write_bytes(function)
        (tmp_path / "lull").write_bytes(lull)
        script = [ROOT / ".tools/build/bin/python", ROOT / "scripts/assemble.py"]
        return subprocess.run(
            [*script, "stack", "lull", "out"], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    return assemble


def test_files_for_arm_say_so_and_the_bundle_deploys_as_nothing_else(assemble, tmp_path):
    bundle, command, wheel = map(Path, assemble(program(ARM64, "2.28"), program(ARM64)).stdout.split())
    assert bundle.name.endswith("-aws-arm64.tar.gz")
    assert command.name.endswith("-linux-aarch64.tar.gz")
    assert wheel.name.endswith("-manylinux_2_28_aarch64.whl")
    with tarfile.open(tmp_path / bundle) as tar:
        template = yaml.safe_load(tar.extractfile(bundle.name.replace(".tar.gz", "/template.yaml")))
    architecture = template["Parameters"]["Architecture"]
    assert (architecture["Default"], architecture["AllowedValues"]) == ("arm64", ["arm64"])


@pytest.mark.parametrize(
    ("lull", "functions", "error"),
    [
        (b"#!/bin/sh", [program(X86_64)], "not a Linux program"),
        (program(X86_64), [], "must hold what `sam build` left"),
        (program(X86_64), [program(X86_64), program(ARM64)], "for one architecture"),
        (program(X86_64), [program(X86_64, "2.35")], "newer glibc than Lambda has"),
    ],
    ids=["script", "no functions", "two architectures", "new glibc"],
)
def test_what_would_not_run_is_not_packed(assemble, tmp_path, lull, functions, error):
    result = assemble(lull, *functions)
    assert result.returncode == 1
    assert error in result.stderr
    assert not list(tmp_path.glob("out/*"))
