"""The lengths at which a transform is quick."""

import operator
from functools import lru_cache


@lru_cache(maxsize=1024)
def _least_product(least: int, primes: tuple[int, ...]) -> int:
    """Return the first number from `least` on that has no prime factors but 2 and `primes`."""
    odd = [1]
    for prime in primes:
        for product in odd:  # which grows
            if product < least:
                odd.append(product * prime)
    return min(product << ((least - 1) // product).bit_length() for product in odd)


def next_fast_len(target: int, real: bool = False) -> int:
    """Return the first length from `target` on whose prime factors are at most 11; or, if `real`, at most 5.

    >>> sr.scipy.fft.next_fast_len(1001, real=True)
    1024
    """
    if (target := operator.index(target)) < 0:
        raise ValueError(f"next_fast_len: target length must be positive, not {target}")
    if target >= 1 << 61:
        raise ValueError(f"next_fast_len: target length is too large to perform an FFT: {target}")
    return target and _least_product(target, (3, 5) if real else (3, 5, 7, 11))
