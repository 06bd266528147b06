import os
import subprocess
import sys

import numpy as np
import pytest

from shaderray._cli.main import main

from onnx_files import one_node, saved
from support import DEVICES
from systems import on_posix


def test_info_lists_limits_and_emulation(capsys):
    assert main(["info"]) == 0
    report = capsys.readouterr().out
    assert all(f"{kind}:0" in report for kind in DEVICES)
    assert "134,217,728 bytes" in report
    assert "int64, uint64, float64, complex128" in report


@on_posix("EPIPE")
@pytest.mark.sampled
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", ["info", "check cpu", "run model.onnx --device cpu", "export model.onnx out", "-h"])
def test_a_closed_pipe_ends_a_command_quietly(command, unbuffered, tmp_path):
    saved(one_node("Relu", np.ones(3, "f4")), tmp_path)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        ended = subprocess.run(
            [sys.executable, "-W", "ignore", "-m", "shaderray", *command.split()],
            stdout=pipe,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        )
    assert ended.stderr == b""
    assert ended.returncode == 141 or (command, ended.returncode) == ("-h", 0)  # argparse ignores a failed write
