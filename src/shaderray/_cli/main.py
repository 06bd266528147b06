"""Reads the command line."""

import argparse
import sys
from collections.abc import Sequence

from shaderray._cli.check import check
from shaderray._cli.info import info
from shaderray._errors import DeviceError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="shaderray", description="NumPy on any GPU.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="list the devices, their limits and what each emulates")
    checking = commands.add_parser("check", help="test a device against NumPy, and print a report")
    checking.add_argument("device", nargs="?", help="such as webgpu or webgl:1; by default, the default device")
    options = parser.parse_args(arguments)
    try:
        return info() if options.command == "info" else check(options.device)
    except DeviceError as error:
        print(f"shaderray: {error}", file=sys.stderr)
        return 2
