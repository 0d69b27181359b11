"""Puts the `duda` command in the wheel: the binary that `DUDA` names, or else one that cargo builds."""

import json
import os
import shutil
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommandHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = os.environ.get("DUDA") or build(self.root)
        build_data["shared_scripts"] = {os.path.abspath(binary): "duda"}
        # It suits any Python. Only `make wheel` shows that it suits other machines, and tags it so.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False


def build(root: str) -> str:
    if not shutil.which("cargo"):
        raise SystemExit("cargo is missing. Install Rust with rustup, or install a wheel of duda")
    flags = ["--release", "--locked", "--features=cuda", "--message-format=json-render-diagnostics"]
    printed = subprocess.run(["cargo", "build", *flags], cwd=root, check=True, stdout=subprocess.PIPE).stdout
    messages = map(json.loads, printed.splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))
