"""Packs built programs into the files of a release, and prints their paths. scripts/package runs it."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
LAMBDA_GLIBC = (2, 34)


@dataclass(frozen=True)
class Architecture:
    in_lambda: str
    in_linux: str


ELF_MACHINES = {62: Architecture("x86_64", "x86_64"), 183: Architecture("arm64", "aarch64")}


@dataclass(frozen=True)
class Program:
    """What a Linux program needs of the machine that runs it."""

    architecture: Architecture
    glibc: tuple[int, int]

    @classmethod
    def read(cls, path: Path) -> "Program":
        data = path.read_bytes()
        architecture = ELF_MACHINES.get(int.from_bytes(data[18:20], "little"))
        if not data.startswith(b"\x7fELF") or not architecture:
            sys.exit(f"{path} is not a Linux program for x86_64 or arm64")
        # 2.17 is the oldest that Rust runs on.
        minor = max([17, *map(int, re.findall(rb"\0GLIBC_2\.(\d+)", data))])
        return cls(architecture, (2, minor))


def bundle(stack: Path, work: Path, out: Path) -> Path:
    """The template and the functions, for the architecture that they were built for and no other."""
    functions = {path: Program.read(path) for path in stack.glob("*/bootstrap")}
    architectures = {program.architecture for program in functions.values()}
    if len(architectures) != 1:
        sys.exit(f"{stack} must hold what `sam build` left, for one architecture")
    for path, program in functions.items():
        if program.glibc > LAMBDA_GLIBC:
            sys.exit(f"{path} needs a newer glibc than Lambda has; build it with `sam build`")
    architecture = architectures.pop().in_lambda

    folder = shutil.copytree(stack, work / f"lull-{VERSION}-aws-{architecture}")
    template = yaml.safe_load((folder / "template.yaml").read_text())
    template["Parameters"]["Architecture"] |= {
        "Description": "What this bundle was built for.",
        "Default": architecture,
        "AllowedValues": [architecture],
    }
    # All that points into the checkout, or asks for a toolchain.
    template.pop("Metadata", None)
    template["Globals"]["Function"].pop("CodeUri", None)
    for resource in template["Resources"].values():
        resource.pop("Metadata", None)
    # Through JSON, since CloudFormation takes no YAML aliases.
    (folder / "template.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(template)), sort_keys=False))
    shutil.copy(ROOT / "samconfig.toml", folder)
    return archive(folder, out)


def command(lull: Path, work: Path, out: Path) -> Path:
    folder = work / f"lull-{VERSION}-linux-{Program.read(lull).architecture.in_linux}"
    install(lull, folder)
    return archive(folder, out)


def wheel(lull: Path, work: Path, out: Path) -> Path:
    """A wheel with no Python in it: installers put what is in its `scripts` on the path."""
    program = Program.read(lull)
    tag = "py3-none-manylinux_{}_{}_{}".format(*program.glibc, program.architecture.in_linux)
    name = f"lull_cli-{VERSION}"
    summary = tomllib.loads((ROOT / "cli/Cargo.toml").read_text())["package"]["description"]

    install(lull, work / name / f"{name}.data/scripts")
    info = work / name / f"{name}.dist-info"
    (info / "licenses").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", info / "licenses")
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.4\nName: lull-cli\nVersion: {VERSION}\nSummary: {summary}\n"
        "License-Expression: MIT\nLicense-File: LICENSE\n"
    )
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: lull\nRoot-Is-Purelib: false\nTag: {tag}\n")
    pack = [sys.executable, "-m", "wheel", "pack", "--dest-dir", str(out), str(work / name)]
    subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    return out / f"{name}-{tag}.whl"


def install(lull: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    shutil.copyfile(lull, folder / "lull").chmod(0o755)


def archive(folder: Path, out: Path) -> Path:
    shutil.copy(ROOT / "LICENSE", folder)
    path = out / f"{folder.name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as tar:
        tar.add(folder, folder.name, filter=anonymous)
    return path


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main(stack: Path, lull: Path, out: Path) -> None:
    Program.read(lull)  # Before anything is written.
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        for make, source in (bundle, stack), (command, lull), (wheel, lull):
            print(make(source, Path(work), out))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
