"""The tuned FFT: several of Stockham's passes in one kernel, with the data in registers between them.

The passes of `radices` fall apart into columns, each of as many elements as their product. A workgroup takes a few
columns. Between two passes its threads exchange their elements through workgroup memory, a word at a time.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from shaderray._kernels import elements
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import from_words, to_words
from shaderray._kernels.fft import as_number, mirrored, packed_term, real_ends, scaled
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.products import as_element
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import when
from shaderray._shader.ir import COUNT, FIRST, Like, Value, const, fma, minimum, parameter
from shaderray._shader.math.complexes import Complex
from shaderray._shader.memory import Buffer, Shared, barrier, thread, workgroup
from shaderray._shader.target import Target
from shaderray._shader.types import U32

BANKS = 32  # a word of padding after this many spreads any power-of-two stride over the memory banks


class Layout(NamedTuple):
    radices: tuple[int, ...]
    columns: int  # of a workgroup: a power of two
    threads: int


class Tables(NamedTuple):
    """The numbers of buffers. Each but the first adds a step to the kernel, unless it is 0."""

    roots: int
    weights: int  # the step of `Mirror`: as it loads for the inverse, or else on whole rows at the end
    chirp: int  # the first `results` of each row are conjugated, and multiplied by these; the rest are dropped
    response: int  # whole rows are multiplied by these, conjugated, and transformed a second time


class Butterflies(NamedTuple):
    """The program's axes are those that number the rows, and the one along a row. An item is a column."""

    program: Program
    layout: Layout
    tables: Tables
    is_inverse: bool
    is_first: bool
    is_last: bool
    length: Param
    done: Param  # the length of the transforms that earlier kernels have made
    results: Param
    inner: Param | None  # how many rows lie side by side in memory, if several do
    factor: tuple[Param, ...]  # the words of a real number that scales the result, if one does


def _plus(a: Complex, b: Complex) -> Complex:
    return Complex(a.real + b.real, a.imag + b.imag)


def _minus(a: Complex, b: Complex) -> Complex:
    return Complex(a.real - b.real, a.imag - b.imag)


def _times(z: Complex, real: Like, imag: Like) -> Complex:
    return Complex(fma(z.real, real, -(z.imag * imag)), fma(z.real, imag, z.imag * real))


def _conjugate(z: Complex) -> Complex:
    return Complex(z.real, -z.imag)


def _turned(z: Complex, power: int, order: int) -> Complex:
    """Return `z * exp(2 pi i power / order)`."""
    if 4 * power % order:
        return _times(z, math.cos(math.tau * power / order), math.sin(math.tau * power / order))
    for _ in range(4 * power // order % 4):
        z = Complex(-z.imag, z.real)
    return z


def _prime_transform(zs: Sequence[Complex], sign: int) -> list[Complex]:
    """Terms k and n - k have conjugate weights, and so do those outputs."""
    n, first = len(zs), zs[0]
    if n == 2:
        return [_plus(*zs), _minus(*zs)]
    pairs = {k: (_plus(zs[k], zs[-k]), _minus(zs[k], zs[-k])) for k in range(1, n // 2 + 1)}
    outputs = [first] * n
    for total, _ in pairs.values():
        outputs[0] = _plus(outputs[0], total)
    for j in pairs:
        even, odd = first, Complex(*[const(first.real.type, 0)] * 2)
        for k, (total, gap) in pairs.items():
            cos, sin = math.cos(math.tau * (j * k % n) / n), sign * math.sin(math.tau * (j * k % n) / n)
            even = Complex(fma(total.real, cos, even.real), fma(total.imag, cos, even.imag))
            odd = Complex(fma(gap.imag, -sin, odd.real), fma(gap.real, sin, odd.imag))
        outputs[j], outputs[-j] = _plus(even, odd), _minus(even, odd)
    return outputs


def _transform(zs: Sequence[Complex], sign: int) -> list[Complex]:
    """Return the discrete Fourier transform of a few numbers, by Cooley and Tukey's splitting."""
    n = len(zs)
    prime = next(p for p in range(2, n + 1) if n % p == 0)
    if prime == n:
        return _prime_transform(zs, sign)
    parts = [_transform(zs[k::prime], sign) for k in range(prime)]
    joined = [
        _prime_transform([_turned(z, sign * j * k, n) for k, z in enumerate(terms)], sign)
        for j, terms in enumerate(zip(*parts))
    ]
    return [z for outputs in zip(*joined) for z in outputs]


class _Butterfly(NamedTuple):
    column: Value  # within the workgroup
    number: Value  # within the column
    exists: Value


@kept
def butterflies_kernel(spec: Butterflies, target: Target) -> Kernel:
    program, (radices, columns, threads), tables, is_inverse, is_first, is_last = spec[:6]
    dtype, size, is_whole = program.dtype, math.prod(radices), is_first and is_last and not spec.inner
    length = const(U32, size) if is_first and is_last else parameter(*spec.length)
    done = const(U32, 1) if is_first else parameter(*spec.done)
    inner = parameter(*spec.inner) if spec.inner else const(U32, 1)
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs)]
    buffers += [Buffer(name) for name, number in tables._asdict().items() if number > program.inputs]
    line = Shared("line", U32, size * columns + size * columns // BANKS)

    def look_up(table: int, index: Value) -> Complex:
        return as_number(elements.load(buffers[table], index, dtype), dtype)

    def deal(radix: int, is_final: bool) -> list[_Butterfly]:
        """Return this thread's butterflies, such that neighbouring threads touch neighbouring memory."""
        count, dealt = size // radix, []
        for first in range(0, count * columns, threads):
            is_short = first + threads > count * columns
            index = minimum(thread() + first, count * columns - 1) if is_short else thread() + first
            exists = thread() + first < count * columns if is_short else const(U32, 0).eq(0)
            if is_whole or (is_first and is_final and not spec.inner):
                dealt.append(_Butterfly(index // count, index % count, exists))
            else:
                dealt.append(_Butterfly(thread() % columns, index // columns, exists))
        return dealt

    def locate(column: Value) -> tuple[Value, Value, Value]:
        """Return the block of `inner` rows that a column is in, its number within its row, and which row that is."""
        item = FIRST + minimum(workgroup() * columns + column, COUNT - 1)
        return item // inner // (length // size), item // inner % (length // size), item % inner

    def slots(column: Value, start: Value, step: int, count: int) -> list[Value]:
        first, step = (column * size + start, step) if is_whole else (start * columns + column, step * columns)
        if size & size - 1:
            return [first + k * step + (first + k * step) // BANKS for k in range(count)]
        # The bits of the two terms do not meet, so the padding of the second is a constant.
        return [first + first // BANKS + (k * step + k * step // BANKS) for k in range(count)]

    def twist(zs: list[Complex], low: Value, joined: Value) -> list[Complex]:
        """Turn term k by the root of order `joined`, to the power `k * low`. Few are looked up: that is scattered."""
        roots: dict[int, Complex] = {}
        for k in range(1, len(zs)):
            top = 1 << k.bit_length() - 1
            if k == top:
                roots[k] = look_up(tables.roots, low * (length // joined) * k)
            else:
                roots[k] = _times(roots[top], *roots[k - top])
        return [zs[0], *(_times(zs[k], *root) for k, root in roots.items())]

    def exchange(zs: list[Complex], leaving: list[tuple[Value, Value]], taking: list[Value]) -> list[Complex]:
        taken = []
        for words in zip(*(to_words(as_element(z, dtype), dtype) for z in zs)):
            for (slot, exists), word in zip(leaving, words):
                with when(exists):
                    line[slot] = word
            barrier()
            taken.append([line[slot] for slot in taking])
            barrier()
        return [as_number(from_words(words, dtype), dtype) for words in zip(*taken)]

    def load(butterfly: _Butterfly, k: int) -> Complex:
        block, column, row = locate(butterfly.column)
        place = column + (butterfly.number + k * (size // radices[0])) * (length // size)

        def term(at: Value) -> Complex:
            return as_number(
                evaluate(program, buffers, [*unravel(block * inner + row, program.sizes[0]), at])[0], dtype
            )

        is_packed = tables.weights and is_inverse
        return packed_term(term, place, length, look_up(tables.weights, place)) if is_packed else term(place)

    def is_wanted(butterfly: _Butterfly) -> Value:
        return butterfly.exists & (workgroup() * columns + butterfly.column < COUNT)

    def write(index: Value, z: Complex) -> None:
        result = as_element(z, dtype)
        elements.store(buffers[0], index, scaled(result, spec.factor, dtype) if spec.factor else result, dtype)

    def spread(zs: list[Complex], radix: int) -> list[tuple[_Butterfly, list[Complex]]]:
        """Pair the outputs of a final pass with their butterflies. Output k is term `number + k * size / radix`."""
        return [(b, zs[piece * radix : (piece + 1) * radix]) for piece, b in enumerate(deal(radix, is_final=True))]

    def store(butterfly: _Butterfly, zs: list[Complex]) -> None:
        block, column, row = locate(butterfly.column)
        place = column // done * done * size + column % done + butterfly.number * done
        stride = size // len(zs) * done
        if tables.chirp:
            results = parameter(*spec.results)
            places = [place + k * stride for k in range(len(zs))]
            zs = [_times(_conjugate(z), *look_up(tables.chirp, minimum(at, results - 1))) for z, at in zip(zs, places)]
            for z, at in zip(zs, places):
                with when(is_wanted(butterfly) & (at < results)):
                    write((block * results + at) * inner + row, z)
            return
        first = (block * length + place) * inner + row
        with when(is_wanted(butterfly)):
            for k, z in enumerate(zs):
                write(first + k * (stride * inner), z)

    def store_mirrored(zs: list[Complex], radix: int) -> None:
        """Finish rows of real numbers: each term is joined with its mirror image, which another thread has made."""
        butterflies, stride = deal(radix, is_final=True), size // radix
        places = [(b, k, b.number + k * stride) for b in butterflies for k in range(radix)]
        leaving = [(slot, b.exists) for b in butterflies for slot in slots(b.column, b.number, stride, radix)]
        taking = [slots(b.column, size - at if k else (size - at) % size, 0, 1)[0] for b, k, at in places]
        joined = [
            mirrored(z, image, look_up(tables.weights, at), is_inverse=False)
            for z, image, (_, _, at) in zip(zs, exchange(zs, leaving, taking), places)
        ]
        for (butterfly, terms), own in zip(spread(joined, radix), zs[::radix]):
            block, _, row = locate(butterfly.column)
            first = (block * (size + 1) + butterfly.number) * inner + row
            with when(is_wanted(butterfly)):
                for k, z in enumerate(terms):
                    write(first + k * stride * inner, z)
                with when(butterfly.number.eq(0)):
                    for place, end in zip((0, size), real_ends(own)):
                        write(first + place * inner, end)

    def passes(zs: list[Complex], order: Sequence[int]) -> list[Complex]:
        made = 1
        for stage, radix in enumerate(order):
            outputs, leaving = [], []
            for piece, butterfly in enumerate(deal(radix, stage == len(order) - 1)):
                terms, low = zs[piece * radix : (piece + 1) * radix], butterfly.number % made
                if stage or not is_first:
                    terms = twist(terms, low * done + locate(butterfly.column)[1] % done, done * (made * radix))
                outputs += _transform(terms, 1 if is_inverse else -1)
                places = slots(butterfly.column, (butterfly.number - low) * radix + low, made, radix)
                leaving += [(slot, butterfly.exists) for slot in places]
            for following in order[stage + 1 : stage + 2]:
                takers = deal(following, stage == len(order) - 2)
                taking = [slot for b in takers for slot in slots(*b[:2], size // following, following)]
                zs, made = exchange(outputs, leaving, taking), made * radix
        return outputs

    def transform_columns() -> None:
        zs = [load(butterfly, k) for butterfly in deal(radices[0], len(radices) == 1) for k in range(radices[0])]
        zs, radix = passes(zs, radices), radices[-1]
        if tables.response:
            # With the passes in reverse order, each thread already holds the inputs of its first butterflies.
            zs = [
                _conjugate(_times(z, *look_up(tables.response, butterfly.number + k * (size // radix))))
                for butterfly, terms in spread(zs, radix)
                for k, z in enumerate(terms)
            ]
            zs, radix = passes(zs, radices[::-1]), radices[0]
        if tables.weights and not is_inverse:
            store_mirrored(zs, radix)
            return
        for butterfly, terms in spread(zs, radix):
            store(butterfly, terms)

    def build() -> None:
        with when(workgroup() * columns < COUNT):
            transform_columns()

    name = f"fft {dtype}, by {' x '.join(map(str, radices))}: {program.describe()}"
    return make_kernel(name, buffers, target, build, is_trusted=True, threads=threads)
