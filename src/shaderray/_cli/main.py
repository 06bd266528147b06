"""Reads the command line."""

import argparse
import os
import sys
from collections.abc import Sequence

from shaderray._cli import models
from shaderray._cli.check import check
from shaderray._cli.info import info
from shaderray._errors import DeviceError

_OF_MODELS = (DeviceError, ImportError, IndexError, MemoryError, NotImplementedError, OSError, TypeError, ValueError)
_PIPE_CLOSED = 141  # what a shell reports of a program that SIGPIPE ended


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        try:
            return _dispatch(arguments)
        finally:
            _flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python flushes once more as it exits, which must not fail again.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2):
            os.dup2(nowhere, descriptor)
        return _PIPE_CLOSED


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()


def _dispatch(arguments: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser(prog="shaderray", description="NumPy on any GPU.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="list the devices, their limits and what each emulates")
    checking = commands.add_parser("check", help="test a device against NumPy, and print a report")
    checking.add_argument("device", nargs="?", help="such as webgpu or webgl:1; by default, the default device")
    checking.add_argument("--speed", action="store_true", help="also time a copy and a few other calls")
    running = commands.add_parser("run", help="run a TensorFlow.js or ONNX model, and print its outputs and time")
    exporting = commands.add_parser("export", help="write a model as a JavaScript module")
    for command in (running, exporting):
        command.add_argument("model", help="a model.json, an .onnx file, or a folder that holds one")
        if command is exporting:
            command.add_argument("out", help="the folder to write")
        command.add_argument("inputs", nargs="*", metavar="[NAME=]INPUT.npy", help="by default, inputs are made up")
        command.add_argument(
            "--shape", action="append", default=[], metavar="[NAME=]1,3,224,224", help="of a made-up input, or of all"
        )
    exporting.add_argument("--backend", choices=["webgpu", "webgl"], help="leave the other one out")
    running.add_argument("--device", help="such as webgpu or webgl:1")
    running.add_argument("--save", metavar="OUTPUTS.npz", help="save the outputs by name")
    options, rest = parser.parse_known_args(arguments)
    if rest and ("inputs" not in options or any(text.startswith("-") for text in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # argparse leaves over the files that follow an option
        options.inputs += rest
    refusals = _OF_MODELS if options.command in ("run", "export") else DeviceError
    try:
        if options.command == "run":
            return models.run(options.model, options.inputs, options.shape, options.device, options.save)
        if options.command == "export":
            return models.export(options.model, options.out, options.inputs, options.shape, options.backend)
        return info() if options.command == "info" else check(options.device, options.speed)
    except BrokenPipeError:  # an OSError, but no fault of a model's
        raise
    except refusals as error:
        print(f"shaderray: {error}", file=sys.stderr)
        return 2
