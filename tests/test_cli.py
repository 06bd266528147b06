import pytest

from shaderray._cli import check
from shaderray._cli.main import main

from support import DEVICES


def test_info_lists_limits_and_emulation(capsys):
    assert main(["info"]) == 0
    report = capsys.readouterr().out
    assert all(f"{kind}:0" in report for kind in DEVICES)
    assert "134,217,728 bytes" in report
    assert "int64, uint64, float64, complex128" in report


@pytest.mark.parametrize("name", DEVICES)
def test_check_passes(capsys, name):
    status, report = main(["check", name]), capsys.readouterr().out
    assert status == 0, report
    assert f"{name}:0" in report


def test_check_reports_a_wrong_result(capsys, monkeypatch):
    monkeypatch.setattr(check.sr, "tanh", check.sr.sin)
    assert main(["check", "cpu"]) == 1
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines() if "FAILED" in line] == ["tanh"] * 2


def test_check_of_an_unknown_device(capsys):
    assert main(["check", "cuda"]) == 2
    assert "unknown device 'cuda'" in capsys.readouterr().err
