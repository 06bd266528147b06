"""`shaderray check`, and that it leaves out no kernel and no emulation."""

import pkgutil
import re
from contextlib import suppress
from importlib import import_module
from unittest import mock

import numpy as np
import pytest

import shaderray as sr
from shaderray import _kernels
from shaderray._cli import check, speed
from shaderray._cli.cases import cases
from shaderray._cli.main import main
from shaderray._compiler import planner
from shaderray._compiler.schedule import Schedule
from shaderray._devices import registry
from shaderray._runtime import opcodes

from adapters import NVIDIA_D3D12, NVIDIA_VULKAN, miscompile, pretend
from planning import planning
from support import DTYPES, SHADER_DEVICES, emulated_in_full_only


def named(*names):
    return [case for case in cases() if case.name in names]


@pytest.mark.parametrize(
    "device", ["cpu", *(pytest.param(name, marks=pytest.mark.full_only) for name in SHADER_DEVICES)], indirect=True
)
def test_check_passes(device, capsys):
    status, report = main(["check", device.kind]), capsys.readouterr().out
    assert status == 0, report
    assert f"{device.kind}:0" in report


def test_check_reports_a_wrong_result(capsys, monkeypatch):
    monkeypatch.setattr(sr, "tanh", sr.sin)
    monkeypatch.setattr(sr.linalg, "cholesky", lambda a: sr.asarray(np.linalg.cholesky(np.asarray(a))) * 1.0001)
    assert main(["check", "cpu"]) == 1
    failed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "FAILED" in line]
    assert failed == ["tanh", "tanh", "cholesky", "cholesky"]


def test_check_of_an_unknown_device(capsys):
    assert main(["check", "cuda"]) == 2
    assert "unknown device 'cuda'" in capsys.readouterr().err


def test_a_device_that_fails_the_probe_is_still_checked_and_stays_refused(capsys, monkeypatch):
    pretend(monkeypatch, NVIDIA_VULKAN, NVIDIA_D3D12)
    monkeypatch.setattr(check, "cases", lambda: named("update"))
    miscompile(registry.find("webgpu-baseline:0"), lambda source: source.replace("atomicAdd", "atomicMax"))
    assert main(["check", "webgpu-baseline:0"]) == 1
    assert re.search(r"(?s)Vulkan, NVIDIA 580.1.*FAILED: +it gives wrong .* atomics.*1 of 1", capsys.readouterr().out)
    with pytest.raises(sr.DeviceError, match="atomics"):
        sr.ones(1, device="webgpu-baseline:0")


def test_the_report_names_a_driver_that_was_passed_over(capsys, monkeypatch):
    pretend(monkeypatch, NVIDIA_VULKAN, NVIDIA_D3D12)
    monkeypatch.setattr(check, "cases", list)
    miscompile(registry.find("webgpu:0"), lambda source: "nonsense")
    assert main(["check"]) == 0
    assert re.search(r"(?s)note: .*webgpu:0.*cannot be trusted.*driver: +D3D12, 32", capsys.readouterr().out)


@emulated_in_full_only
def test_speed_prints_the_copy_bandwidth_and_other_rows(device, capsys, monkeypatch):
    monkeypatch.setattr(check, "cases", list)
    monkeypatch.setattr(speed, "_BATCH_SECONDS", 0)
    before = sr.stats().launches
    assert main(["check", device.kind, "--speed"]) == 0
    rows = re.findall(r"(?m)^(\S+).* ms .* ms +[\d,.]+ (.*)$", capsys.readouterr().out)
    assert rows[0] == ("copy", "GB/s")
    assert sr.stats().launches - before >= 4 * (len(rows) - 1) > 20  # only the upload launches nothing


def _compute(case):
    sr.compute(case.program(sr, *map(sr.asarray, case.inputs)))


def _planned(kind, is_wanted):
    """Return the names of the kernels that the cases launch."""
    with planning(kind) as launches:
        for case in cases():
            if is_wanted(case.name):
                with suppress(np.linalg.LinAlgError):  # this device reads only zeros
                    _compute(case)
    return {launch.kernel.name for launch in launches}


def test_check_reaches_every_family_kernel_and_dtype(monkeypatch):
    """A new kernel needs a case in `_cli/cases.py`."""
    modules = [import_module(x.name) for x in pkgutil.walk_packages(_kernels.__path__, "shaderray._kernels.")]
    builders = {x for module in modules for name, x in vars(module).items() if name.endswith("_kernel")}
    families = {op: mock.Mock(wraps=family) for op, family in planner._FAMILIES.items()}
    monkeypatch.setattr(planner, "_FAMILIES", families)
    with mock.patch.object(Schedule, "kernel", autospec=True, side_effect=Schedule.kernel) as built:
        names = _planned("webgpu", lambda name: name != "sr.kernel")
        names |= _planned("webgl", lambda name: " by " not in name)  # its factorisations are composed of the others
        pretend(monkeypatch, NVIDIA_VULKAN)
        for case in named("sr.kernel", "mask"):  # these need a driver, and a true count
            _compute(case)
    assert [op for op, family in families.items() if not family.called] == []
    unreached = {builder.__name__ for builder in builders - {call.args[1] for call in built.call_args_list}}
    assert unreached == {"make_kernel", "custom_kernel", "interpreter_kernel", "probe_kernel"}  # no schedule's
    for dtype in DTYPES:
        assert any(re.match(f"map {dtype}: .*(multiply|bitwise_xor)", name) for name in names), dtype


def test_check_reaches_the_interpreter(monkeypatch):
    monkeypatch.setattr(opcodes, "interpreter_kernel", mock.Mock(side_effect=NotImplementedError))
    pretend(monkeypatch, NVIDIA_VULKAN)
    with pytest.raises(NotImplementedError):
        _compute(*named("small steps"))
