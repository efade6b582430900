"""Stands in for `sam build`, with the debug binaries that `cargo build` left."""

import json
import shutil
import subprocess
from pathlib import Path

from samtranslator.yaml_helper import yaml_parse

build = Path(".aws-sam/build")
shutil.rmtree(build, ignore_errors=True)
template = yaml_parse(Path("template.yaml").read_text())
del template["Globals"]["Function"]["CodeUri"], template["Metadata"]

for name, resource in template["Resources"].items():
    if binary := resource.get("Metadata", {}).get("BuildProperties", {}).get("Binary"):
        (build / name).mkdir(parents=True)
        subprocess.run(["strip", "-o", build / name / "bootstrap", f"target/debug/{binary}"], check=True)
        resource["Properties"]["CodeUri"] = name
    elif resource.get("Metadata", {}).get("BuildMethod") == "makefile":
        (build / name).mkdir(parents=True)
        make = ["make", "--silent", f"build-{name}", f"ARTIFACTS_DIR={(build / name).resolve()}"]
        subprocess.run(make, cwd=resource["Properties"]["ContentUri"], check=True)
        resource["Properties"]["ContentUri"] = name

(build / "template.yaml").write_text(json.dumps(template))
