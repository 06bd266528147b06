"""The lower envelope on the cpu device. As in the shader, each place searches between its neighbours' sites."""

import numpy as np

from shaderray._compiler.snapshot import Record
from shaderray._devices.cpu.elementwise import Host


def nearest_sites(record: Record, out: Host, heights: Host) -> None:
    metric, axis, spacing = record.attr
    turned = np.moveaxis(heights, axis, -1)
    length, flat = turned.shape[-1], turned.ravel()
    sites = np.zeros((flat.size // length, length + 2), np.intp)  # with a bound before the places, and one after
    sites[:, -1] = length - 1
    for level in reversed(range(length.bit_length())):
        places = np.arange(1 << level, length + 1, 2 << level)
        ends = sites[:, places - (1 << level)], sites[:, np.minimum(places + (1 << level), length + 1)]
        low, counts = np.minimum(*ends).ravel(), abs(ends[1] - ends[0]).ravel() + 1
        starts, owners = np.cumsum(counts) - counts, np.repeat(np.arange(counts.size), counts)
        tried, (line, place) = np.arange(owners.size) + (low - starts)[owners], np.divmod(owners, places.size)
        height, gap = flat[line * length + tried], abs(places[place] - 1 - tried) * spacing
        costs = np.maximum(height, gap) if metric == "chessboard" else height + gap ** (1 + (metric == "euclidean"))
        winners = np.where(costs == np.minimum.reduceat(costs, starts)[owners], tried, length)
        sites[:, places] = np.minimum.reduceat(winners, starts).reshape(len(sites), -1)
    np.moveaxis(out, axis, -1)[...] = sites[:, 1:-1].reshape(turned.shape)
