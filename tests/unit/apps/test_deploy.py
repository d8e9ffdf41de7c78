"""The files in deploy/ keep up with the server's flags."""

import configparser
import re

import yaml
from helpers.needs import ROOT

from asr_runtime.apps.cli import serve
from asr_runtime.apps.cli.environment import PREFIX
from asr_runtime.apps.cli.shell import Parser


def test_compose_takes_every_variable_of_the_server():
    serve.add_flags(parser := Parser(prog="serve"))
    flags = {action.option_strings[-1] for action in parser._actions} - {"--help", "--version"}
    wanted = {PREFIX + flag[2:].upper().replace("-", "_") for flag in flags}
    service = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["asr"]
    passed = {name for name, value in service["environment"].items() if value is None}
    used = re.findall(r"\$\{(\w+)", str(service))
    assert (wanted | {"HF_TOKEN", "HF_HUB_OFFLINE"}) - passed - {*used} == set()


def test_the_unit_does_not_hide_the_gpu():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "deploy/asr-runtime.service")
    assert not unit["Service"].getboolean("PrivateDevices")
    assert "render" in unit["Service"]["SupplementaryGroups"].split()
