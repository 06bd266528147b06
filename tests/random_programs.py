"""Runs many random programs against NumPy, and prints those that fail. helpers/generator makes them.

python tests/random_programs.py 20000 --first 0 --devices cpu webgpu --processes 8
python tests/random_programs.py 30000 --devices webgpu webgpu-baseline webgl --shares 8 1 1 --processes 16
"""

import argparse
import multiprocessing
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("helpers")))
from generator.programs import check
from support import DEVICES


def main():
    parser = argparse.ArgumentParser(description="Compare random programs with NumPy.")
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--devices", nargs="+", default=DEVICES)
    parser.add_argument("--shares", nargs="+", type=int, help="run each seed on one device, in these proportions")
    parser.add_argument("--brief", action="store_true", help="make programs that need few shaders")
    parser.add_argument("--seams", action="store_true", help="make the binding so small that arrays lie in parts")
    parser.add_argument("--accel", action="store_true", help="run under the accelerator, which moves memory on a whim")
    parser.add_argument("--processes", type=int, default=1)
    options = parser.parse_args()
    turns = [options.devices]
    if options.shares:
        if len(options.shares) != len(options.devices) or min(options.shares) < 1:
            parser.error("--shares needs a positive number for each device")
        turns = [[device] for device, share in zip(options.devices, options.shares) for _ in range(share)]
    seeds = range(options.first, options.first + options.count)
    places, programs, faults = [turns[seed % len(turns)] for seed in seeds], Counter(), Counter()
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        run = partial(check, is_brief=options.brief, has_seams=options.seams, is_accelerated=options.accel)
        outcomes = pool.map(run, seeds, places)
        for done, (devices, reports) in enumerate(zip(places, outcomes), 1):
            programs.update(devices)
            faults.update(list(reports))
            for report in reports.values():
                print(report, end="\n\n", flush=True)
            if done % 100 == 0:
                print(f"{done} programs, {faults.total()} faults", flush=True)
    for device in options.devices:
        print(f"{device}: {programs[device]} programs, {faults[device]} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
