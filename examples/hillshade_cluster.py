"""Shades a grid that is ten times as large as one GPU buffer on two Dask workers, and checks it against NumPy.

The grid is the terrain of hillshade.py, mirrored again and again over a wide dome. No process ever holds all of it.
"""

import argparse
import math
import os
import sys
import time
from pathlib import Path

import dask.array as da
import numpy as np
import psutil  # which comes with distributed
from dask import delayed
from distributed import Client, LocalCluster, as_completed
from hillshade import hillshade, read_heights, scene
from PIL import Image

import shaderray as sr

MIB = 1 << 20
TERRAIN, DOME = read_heights(None), 600  # metres
_, PALETTE, LOW, HIGH, CELL = scene(np, TERRAIN)
SUN = np.radians(np.float32([315, 45]))
OVERVIEW = 2048  # the most pixels along a side of the picture that is saved


def read_rows(rows, side):
    """Return some rows of the grid. A real program would read them from a file."""
    places = rows, np.arange(side)
    mirrored = [size - 1 - abs(at % (2 * size - 2) - size + 1) for at, size in zip(places, TERRAIN.shape)]
    down, across = (np.sin(at * (np.pi / side)).astype(np.float32) for at in places)
    return TERRAIN[mirrored[0]].take(mirrored[1], axis=1) + np.outer(DOME * down, across)


def read_band(side, block_info=None):
    return read_rows(np.arange(*block_info[None]["array-location"][0]), side)


def shade_band(heights):
    """Return the picture of all but the first and last row, which only give the slopes. NumPy's arrays do too."""
    xp = heights.__array_namespace__()
    palette = xp.asarray(PALETTE, device=heights.device)
    return hillshade(xp, heights, palette, LOW, HIGH + DOME, CELL, *SUN)[0][1:-1]


def shaded_grid(side, band):
    """Return the picture as a Dask array, whose chunks are bands of rows on the workers' devices."""
    chunks = da.core.normalize_chunks((band, side), (side, side))
    heights = da.map_blocks(read_band, side, chunks=chunks, meta=np.empty((0, 0), np.float32)).to_backend("shaderray")
    result = {"chunks": (*chunks, 3), "new_axis": 2, "meta": sr.empty((0, 0, 0), np.uint8)}
    return heights.map_overlap(shade_band, depth=(1, 0), boundary="nearest", trim=False, **result)


def check_band(picture, top, step):
    """Return how many values differ from NumPy's, the largest difference, and this band's part of the overview."""
    picture, (height, side, _) = np.asarray(picture), picture.shape
    expected = shade_band(read_rows(np.arange(top - 1, top + height + 1).clip(0, side - 1), side))
    gaps = np.abs(picture.astype(np.int16) - expected)
    return np.count_nonzero(gaps), int(gaps.max()), picture[-top % step :: step, ::step].copy()


def peak_host_bytes():
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def describe_process():
    host, device, counts = peak_host_bytes(), sr.empty(0).device, sr.stats()
    return (
        f"process {os.getpid()} on {device!r}: {counts.launches} launches; "
        f"at most {host / MIB:,.0f} MiB on the host and {counts.peak_bytes / MIB:,.1f} MiB on the device"
    )


def kill_a_worker(client):
    address, pid = min(client.run(os.getpid).items())
    print(f"killing worker {client.run(describe_process, workers=[address])[address]}")
    psutil.Process(pid).kill()
    while address in client.nthreads():
        time.sleep(0.05)


def render(client, side, band, kill):
    """Return the count of values that differ from NumPy's, the largest difference, and the overview."""
    step, bands = math.ceil(side / OVERVIEW), shaded_grid(side, band).to_delayed().ravel()
    futures = client.compute([delayed(check_band)(part, number * band, step) for number, part in enumerate(bands)])
    for done, _ in enumerate(as_completed(futures)):
        if kill and done == len(futures) // 2:
            kill_a_worker(client)
    counts, gaps, parts = zip(*client.gather(futures))
    return sum(counts), max(gaps), np.vstack(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("hillshade-overview.png"))
    parser.add_argument("--limit", type=float, default=128, help="MiB of the largest buffer; see `shaderray info`")
    parser.add_argument("--chunk", type=float, default=16, help="MiB of a band of rows")
    parser.add_argument("--threads", type=int, default=1, help="threads of each worker")
    parser.add_argument("--kill", action="store_true", help="kill one worker when half of the bands are done")
    options = parser.parse_args()
    if not (0 < options.chunk <= options.limit / 2 < math.inf and options.threads > 0):
        parser.error("--chunk must be above zero and at most half of --limit, and --threads at least 1")
    side = math.ceil(math.sqrt(10 * options.limit * MIB / TERRAIN.itemsize))
    band = math.ceil(options.chunk * MIB / (side * TERRAIN.itemsize))
    print(f"grid: {side:,} x {side:,} float32, {side**2 * TERRAIN.itemsize / MIB:,.0f} MiB, in bands of {band} rows")

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=options.threads,
        preload="shaderray.dask",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # the scheduler always serves a few pages of status
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client:
        start = time.perf_counter()
        count, gap, overview = render(client, side, band, options.kill)
        print(f"shaded and checked in {time.perf_counter() - start:.1f} s")
        client.wait_for_workers(2, timeout=120)  # Dask replaces one that was killed
        for description in client.run(describe_process).values():
            print(f"worker {description}")
    print(f"client {describe_process()}")
    print(f"against NumPy: {count:,} of {3 * side**2:,} values differ, by at most {gap} of 255")
    try:
        Image.fromarray(overview).save(options.output)
    except (OSError, ValueError) as error:
        parser.error(f"cannot write {options.output}: {error}")
    print(f"wrote {options.output}")
    sys.exit(gap > 1)


if __name__ == "__main__":
    main()
