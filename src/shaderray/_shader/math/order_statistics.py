"""The element of a given rank among a few, by a sorting network that stays in registers."""

from collections.abc import Iterator, Sequence

from shaderray._shader.formats import Format
from shaderray._shader.ir import Value, maximum, minimum, select


def _exchanges(count: int) -> Iterator[tuple[int, int]]:
    """Yield the pairs of Batcher's odd-even merge sort, without those that lie past `count`."""
    for level in range((count - 1).bit_length()):
        for shift in reversed(range(level + 1)):
            gap = 1 << shift
            for low in range(count - gap):
                if low >> level + 1 == low + gap >> level + 1 and bool(low & gap) == (shift < level):
                    yield low, low + gap


def of_integers(rank: Value, values: Sequence[Value]) -> Value:
    ordered = list(values)
    for low, high in _exchanges(len(ordered)):
        ordered[low], ordered[high] = minimum(ordered[low], ordered[high]), maximum(ordered[low], ordered[high])
    found = ordered[0]
    for place, value in enumerate(ordered[1:], 1):
        found = select(rank.eq(place), value, found)
    return found


def of_floats(layout: Format, rank: Value, values: Sequence[Value]) -> Value:
    """Take and return bits. NaN comes last."""
    every, lowest = 2 * layout.sign - 1, layout.sign - 1 - layout.infinity
    # Counting from minus infinity turns the negative NaNs around to the top.
    keys = [select(layout.is_negative(bits), bits ^ every, bits ^ layout.sign) - lowest & every for bits in values]
    key = of_integers(rank, keys) + lowest & every
    return select(layout.is_negative(key), key ^ layout.sign, key ^ every)
