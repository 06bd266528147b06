"""What runs on a platform: `trials.py TRIAL [PATTERN]`, for the cases whose names match.

A trial prints a line for each case, and a summary as its last. Its exit status is 1 after a miss.
"""

import ctypes
import logging
import os
import re
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager, nullcontext
from functools import cache
from unittest import mock

import numpy as np
import wgpu
from cases import FAMILIES, FUNCTIONS, INTERPRETED
from direct3d import Device

import shaderray as sr
from shaderray._devices import registry
from shaderray._runtime.interpreter import Interpreter

_FXC_SECONDS, _FXC_SECONDS_OF_DOUBLES = 5, 10


class Bench:
    """Runs cases on a device, and keeps what a trial has found out about each shader."""

    def __init__(self, pattern=""):
        self.device, self._pattern = registry.available("webgpu")[0], pattern  # not opened yet
        self.backend = self.device._backend
        self.findings = {}  # by the shader's text
        self.summary = ""
        self._used = {}  # the kernels of the present case, likewise

    def watch(self, observe):
        """Compile each kernel by `observe(kernel, compile)`, which returns the pipeline and a finding."""
        program, compile = self.backend.program, self.backend._compile

        def using(kernel):
            self._used[kernel.source] = kernel
            return program(kernel)

        def observed(kernel):
            pipeline, self.findings[kernel.source] = observe(kernel, compile)
            return pipeline

        self.backend.program, self.backend._compile = using, observed

    def run_nothing(self):
        """Only compile from now on, for a driver that has no GPU behind it. All results read as zeros."""
        backend = self.backend
        backend.is_open = True  # it could not pass the probe
        backend._transfer, backend._wait = lambda *_: None, lambda: None
        backend._submit = lambda batch: batch.sent()
        backend._read = lambda _, start, stop: np.zeros(stop - start, np.uint8)

    def _run(self, case):
        self._used.clear()
        with mock.patch.object(Interpreter, "serves_software", True) if case in INTERPRETED else nullcontext():
            found = np.asarray(case.function(sr, sr.asarray(case.operand(), device=self.device)))
        return found, [(kernel.name, self.findings[text]) for text, kernel in self._used.items()]

    def judge(self, cases, verdict):
        """Return the names of the cases that miss. `verdict(case, result, findings)` returns (is a miss, a remark)."""
        misses, chosen = [], [case for case in cases if re.search(self._pattern, case.name)]
        for case in chosen:
            print(f"{case.name:32}", end="", flush=True)
            try:
                is_miss, remark = verdict(case, *self._run(case))
            except Exception as error:
                is_miss, remark = True, f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            print("MISS" if is_miss else "ok  ", remark, flush=True)
            misses += [case.name] * is_miss
        self.summary = f"{len(chosen) - len(misses)} of {len(chosen)} cases"
        return misses


def values(bench):
    def verdict(case, found, _):
        return bool(fault := case.fault(found)), fault or ""

    return bench.judge(FAMILIES + INTERPRETED, verdict), "are right"


def fxc(bench):
    direct3d, slowest = Device(), {False: 0.0, True: 0.0}
    direct3d.time_the_driver()

    def timed(kernel, compile):
        start = time.process_time() - direct3d.driver_seconds
        return compile(kernel), time.process_time() - direct3d.driver_seconds - start

    def verdict(case, found, findings):
        seconds, fault = sum(each for _, each in findings), case.fault(found)
        slowest[case.is_double] = max(slowest[case.is_double], seconds)
        name, longest = max(findings, key=lambda finding: finding[1])
        is_slow = seconds > (_FXC_SECONDS_OF_DOUBLES if case.is_double else _FXC_SECONDS)
        return is_slow or bool(fault), fault or f"{seconds:4.1f} s, {longest:4.1f} of them for {name[:48]}"

    assert "D3D12" in registry.resolve(bench.device).name
    bench.watch(timed)
    misses = bench.judge(FAMILIES + FUNCTIONS, verdict)  # FXC gets no interpreter
    return misses, f"are right and quick; at most {slowest[False]:.1f} s, and {slowest[True]:.1f} s in float64"


def _dropped_casts(wgsl, hlsl):
    """Count the casts to 64-bit types that the WGSL has and its HLSL lacks. Those of literals are folded."""
    return sum(
        max(len(re.findall(rf"\b{ours}>?\((?!\d\w*\))", wgsl)) - len(re.findall(rf"\b{theirs}\(", hlsl)), 0)
        for ours, theirs in (("i64", "int64_t"), ("u64", "uint64_t"), ("f64", "double"))
    )


def dxc(bench):
    logged = []
    wgpu.logger.handlers, wgpu.logger.propagate = [logging.NullHandler()], False
    wgpu.logger.addFilter(lambda record: logged.append(record.getMessage()))
    wgpu.logger.setLevel("DEBUG")

    def translated(kernel, compile):
        logged.clear()
        pipeline = compile(kernel)
        (hlsl,) = (message for message in logged if "struct Params" in message and "numthreads" in message)
        return pipeline, _dropped_casts(kernel.source, hlsl)

    def verdict(_, __, findings):
        dropped = sum(count for _, count in findings)
        return dropped > 0, f"{dropped} casts dropped"

    assert bench.backend.target.int64, "wgpu did not take DXC"
    bench.run_nothing()
    bench.watch(translated)
    cases = [case for case in FAMILIES + INTERPRETED + FUNCTIONS if case.is_double or case.dtype == "i8"]
    return bench.judge(cases, verdict), "compile, and keep every 64-bit cast"


@cache  # which keeps its callbacks alive
def _load_dxc():
    """This must come before wgpu lists the adapters."""
    ctypes.WinDLL(os.environ["DXC"])
    direct3d = Device()
    direct3d.claim_shader_model_6()
    direct3d.drop_pipelines()
    return direct3d


@contextmanager
def _driver_output():
    """Yield a list that afterwards holds what was written to the standard error."""
    libc = ctypes.CDLL(None)
    libc.setvbuf(ctypes.c_void_p.in_dll(libc, "stderr"), None, 0, 1 << 16)  # or each word is a system call
    with tempfile.TemporaryFile("w+") as file:
        saved, text = os.dup(2), []
        os.dup2(file.fileno(), 2)
        try:
            yield text
        finally:
            libc.fflush(None)
            os.dup2(saved, 2)
            os.close(saved)
        file.seek(0)
        text.append(file.read())


def _judge_registers(bench, read):
    """`read` finds in a compiler's report whether it is a miss, how near it comes to one, and a remark."""

    def reported(kernel, compile):
        with _driver_output() as text:
            pipeline = compile(kernel)
        # The driver says nothing of a shader that differs only in its names from one that it has compiled.
        return pipeline, read(text[0]) if text[0] or not bench.findings else (False, 0, "as before")

    def verdict(_, __, findings):
        name, (is_miss, _, remark) = max(findings, key=lambda finding: finding[1])
        return is_miss, f"{remark} in {name[:48]}"

    with _driver_output():  # wgpu compiles shaders of its own as a device opens
        _ = bench.backend._gpu
    bench.run_nothing()
    bench.watch(reported)
    return bench.judge(FAMILIES + INTERPRETED, verdict)


def intel(bench):
    def read(report):
        found = re.findall(r"SIMD(\d+) shader:.* (\d+):\d+ spills:fills", report)
        spills, width = max((int(spills), int(width)) for width, spills in found)
        return spills > 0, spills, f"{spills} spills at SIMD{width}"

    return _judge_registers(bench, read), "have no spills"


def amd(bench):
    def read(report):
        names = "VGPRs", "Spilled VGPRs", "Scratch size", "Subgroups per SIMD"
        registers, spills, scratch, waves = (int(re.search(rf"(?m)^{name}: (\d+)", report)[1]) for name in names)
        remark = f"{spills} spills, {scratch} bytes of scratch, {registers} registers, {waves} waves"
        return spills + scratch > 0 or waves < 2, registers, remark

    return _judge_registers(bench, read), "have no spills, and two waves a SIMD or more"


def main(trial, *arguments):
    warnings.simplefilter("ignore", sr.PerformanceWarning)
    if trial == "dxc":
        _load_dxc()
    bench = Bench(*arguments)
    print(repr(bench.device), bench.backend.driver, flush=True)
    misses, claim = {each.__name__: each for each in (values, fxc, dxc, intel, amd)}[trial](bench)
    print(bench.summary, claim, flush=True)
    os._exit(bool(misses))  # a driver with no GPU behind it would wait for ever to close


if __name__ == "__main__":
    main(*sys.argv[1:])
