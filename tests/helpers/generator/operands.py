"""The operands in the lines of random programs: parts of the arrays at hand, and loads.

A load is an expression that a kernel reads through without its being stored: a view, a pad, a join, a gather, a
broadcast or generated values, perhaps of other loads.
"""

from math import prod
from string import Formatter

import numpy as np

from generator.guards import require

_PAD_MODES = ("constant_values=s", "'constant'", "'constant'", "'edge'", "'reflect'", "'symmetric'", "'wrap'")


def resized(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


class Operands:
    """Methods return text. `x` is the name of one of `arrays`."""

    def __init__(self, rng, room, is_jitted, is_brief):
        self.rng, self.room, self.is_jitted, self.is_brief = rng, room, is_jitted, is_brief
        self.arrays = {}
        self.is_fusing = False  # whether operands may be loads, whose memory order is not always NumPy's
        self.grain = 1  # seams and offsets are multiples of this many elements

    def blanks(self, x, shape, axis):
        """Return a function for each blank that `forms.py` explains."""
        n, is_complex = shape[axis] if shape else 1, self.arrays[x].dtype.kind == "c"
        return {
            "n": lambda: n,
            "y": lambda: self.fitting(shape),
            "z": lambda: self.like(x, shape),
            "w": lambda: self.whole(x, shape),
            "mask": lambda: f"xp.broadcast_to({self.fitting(shape)}.real > {self.rng.choice('01s')}, {shape})",
            "axes": lambda: self.axes(shape),
            "picks": lambda: self.indices(n, (self.rng.choice((1, 3, n)),)),
            "c": lambda: f"finite(small({x}, 100)).astype('{self.rng.choice(('c8', 'c8', 'c16'))}')",
            "p": lambda: f"summable({f'finite({x})' if is_complex else x}, 16 * {x}.size)",
            "q": lambda: f"finite(small({self.whole(x, shape)}, 8))",
        }

    def filled(self, choices, x, shape, **given):
        """Return one of the forms, with its blanks filled in."""
        axis = self.axis(shape) if shape else 0
        values = {name: (lambda value=value: value) for name, value in {"x": x, "axis": axis, **given}.items()}
        return self.completed(self.rng.choice(choices), self.blanks(x, shape, axis) | values)

    def completed(self, form, blanks):
        used = {name for _, name, _, _ in Formatter().parse(form)}
        return form.format(**{name: blank() for name, blank in blanks.items() if name in used})

    def axis(self, shape):
        return self.rng.choice((len(shape) - 1, self.rng.randrange(len(shape))))

    def axes(self, shape):
        some = self.rng.sample(range(len(shape)), self.rng.randint(1, len(shape)))
        return self.rng.choice(((self.axis(shape),), tuple(sorted(some))))

    def cut(self, size, length):
        """Return a slice that takes `length` of `size` elements."""
        step = self.rng.choice([1, 1, 1, -1] + [k for k in (2, -2, 3) if (length - 1) * abs(k) < size])
        reach = max(0, (length - 1) * abs(step) + 1)
        start = self.rng.choice((0, self.rng.randint(0, size - reach)))
        if step > 0 or not length:
            return f"{start}:{start + reach}:{abs(step)}"
        return f"{start + reach - 1}:{start - 1 if start else ''}:{step}"

    def part(self, shape):
        """Return a basic index, and the shape that it leaves."""
        items, left = [], []
        for size in shape:
            lengths = (size, size, size, max(size - 1, 1), -(-size // 2), size // 4 * 4, self.rng.randint(0, size), -1)
            length = self.rng.choice(lengths)
            items.append(str(self.rng.randrange(-size, size)) if length < 0 else self.cut(size, length))
            left += [length] * (length >= 0)
        return f"[{', '.join([*items, '...'])}]", tuple(left)

    def piece(self, x, shape):
        """Return elements of `x` in that very shape."""
        have, size = self.arrays[x].shape, prod(shape)
        for turn, sides in (("", have), (".T", have[::-1])):
            if len(sides) == len(shape) and all(side >= n for side, n in zip(sides, shape)):
                return f"{x}{turn}[{', '.join([*map(self.cut, sides, shape), '...'])}]"
        if size <= self.arrays[x].size:
            return f"{x}.flatten()[{self.cut(self.arrays[x].size, size)}].reshape({shape})"
        return f"xp.resize({x}, {shape}).copy()"

    def fitting(self, shape):
        """Return an operand that broadcasts to `shape`."""
        name, wanted = self.rng.choice(list(self.arrays)), tuple(1 if self.rng.random() < 0.15 else n for n in shape)
        if not self.is_fusing:
            return self.piece(name, wanted)
        return self.load(name, wanted, self.rng.randint(0, 1))

    def like(self, x, shape):
        """As `fitting`, and in the dtype of `x`."""
        return self.converted(self.fitting(shape), self.arrays[x].dtype)

    def whole(self, x, shape):
        """As `like`, and of that very shape."""
        return f"xp.broadcast_to({self.like(x, shape)}, {shape})"

    def converted(self, x, dtype):
        return f"castable({x}.real).astype('i4').astype('{dtype}')" if dtype.kind in "iu" else f"{x}.astype('{dtype}')"

    def indices(self, size, shape):
        require(size)
        if self.rng.random() < 0.5:
            return f"xp.broadcast_to({self.converted(self.fitting(shape), np.dtype('i4'))} % {size}, {shape})"
        return self.counted(size, shape)

    def counted(self, size, shape):
        """Return indices that no array holds."""
        return f"((xp.arange({prod(shape)}).reshape({shape}) * {self.rng.choice((1, 3, 7))} + s) % {2 * size} - {size})"

    def tamed(self, x, text, dtype):
        """Make whole numbers up to 8 of an expression in the dtype of `x`."""
        values = self.arrays[x].real
        if np.isin(values.flat[:200], range(-8, 9)).all() and self.rng.random() < 0.8:
            text = f"finite(small({text}.real, 8))"
        elif values.dtype.kind in "iu":
            text = f"({text} % 7)"
        else:
            text = self.rng.choice((f"({text}.real > 0)", f"xp.clip(xp.nan_to_num(xp.rint({text}.real)), -3, 3)"))
        return self.converted(text, np.dtype(dtype))

    def rounded(self, shape):
        """Return a shape of about that size, mostly with rows that divide into the runs which threads load at once."""
        size, run = max(prod(shape), 1), self.rng.choice((4, 8, 16, 16))
        *leading, last = self.rng.choice((shape or (1,), shape or (1,), (size,), (max(size // 48, 1), 48)))
        return (*leading, last if self.rng.random() < 0.15 else -(-last // run) * run)

    def seam(self, size):
        """Return a place within an axis. Multiples of 2, 4 and 8 are aligned for some widths and not for others."""
        unit = self.rng.choice([k for k in (1, 1, 2, 2, 4, 8) if k < size] or [1])
        unit = self.grain if 1 < self.grain < size else unit
        places = range(unit, size, unit) or [0]
        return self.rng.choice(self.rng.choice((places, places[:16])))

    def load(self, x, shape, depth):
        """Return a load in the dtype of `x`, of up to `depth` layers."""
        if not shape or not prod(shape):
            return self.piece(x, shape)
        if depth <= 0:
            return self.stretch(x, shape)
        ways = [self.padded, self.joined] * 4 + [self.gathered, self.viewed, self.repeated] * 2
        way = self.rng.choice([*ways, self.generated, self.other, self.chosen])
        return way(x, shape, lambda shape: self.load(x, shape, depth - self.rng.randint(1, 2)))

    def stretch(self, x, shape):
        """As `piece`, but mostly contiguous, at any remainder of 16 bytes."""
        spare = self.arrays[x].size - prod(shape)
        if spare < 0 or self.rng.random() < 0.3 / self.grain**2:
            return self.piece(x, shape)
        start = self.rng.choice((0, 0, self.rng.randrange(0, min(spare, 16) + 1, self.grain)))
        return f"{x}.ravel()[{start}:{start + prod(shape)}].reshape({shape})"

    def padded(self, x, shape, inner):
        widths = [(0, 0)] * len(shape)
        for axis in sorted({self.axis(shape), self.axis(shape)}):
            before = self.seam(shape[axis])
            widths[axis] = self.rng.choice(((before, 0), (0, before), (before, self.seam(shape[axis] - before))))
        within = tuple(size - sum(pair) for size, pair in zip(shape, widths))
        return f"xp.pad({inner(within)}, {widths}, {self.rng.choice(_PAD_MODES)})"

    def joined(self, x, shape, inner):
        axis = self.axis(shape)
        if self.rng.random() < 0.15:
            return f"xp.roll({inner(shape)}, {self.seam(shape[axis])}, {axis})"
        seams = sorted(self.seam(shape[axis]) for _ in range(self.rng.choice((1, 1, 1, 2, 3))))
        parts = [inner(resized(shape, axis, stop - start)) for start, stop in zip([0, *seams], [*seams, shape[axis]])]
        return f"xp.concatenate([{', '.join(parts)}], {axis})"

    def gathered(self, x, shape, inner):
        axis = self.axis(shape)
        size = self.rng.randint(1, shape[axis])
        source = inner(resized(shape, axis, size))
        if self.rng.random() < 0.3:
            return f"xp.take_along_axis({source}, {self.counted(size, shape)}, {axis})"
        return f"xp.take({source}, {self.counted(size, (shape[axis],))}, {axis})"

    def viewed(self, x, shape, inner):
        axis = self.axis(shape)
        size = shape[axis] + self.rng.choice((1, 2, 4, 16, shape[axis]))
        match self.rng.randrange(5):
            case 0:
                return f"{inner(resized(shape, axis, size))}[{':, ' * axis}{self.cut(size, shape[axis])}]"
            case 1:
                return f"xp.flip({inner(shape)}, {axis})"
            case 2:
                return f"{inner(shape[::-1])}.T"
            case 3:
                return f"{inner((prod(shape),))}.reshape({shape})"
        side = self.rng.choice([k for k in (1, 2, 3, 4, 8, *shape) if prod(shape) % k == 0])
        return f"{inner((side, prod(shape) // side))}{self.rng.choice(('', '.T'))}.reshape({shape})"

    def repeated(self, x, shape, inner):
        axis = self.axis(shape)
        times = self.rng.choice([k for k in (2, 3, 4, 8, shape[axis]) if shape[axis] % k == 0])
        source = inner(resized(shape, axis, shape[axis] // times))
        if times == shape[axis]:
            return f"xp.broadcast_to({source}, {shape})"
        counts = resized((1,) * len(shape), axis, times)
        return self.rng.choice((f"xp.tile({source}, {counts})", f"xp.repeat({source}, {times}, {axis})"))

    def generated(self, x, shape, inner):
        dtype, sides = self.arrays[x].dtype, f"{prod(shape[:-1])}, {shape[-1]}, {self.rng.randint(-2, 5)}"
        values = [f"xp.eye({sides}, '{dtype}')", f"xp.tri({sides}, '{dtype}')", f"xp.full({shape}, s, '{dtype}')"]
        made = self.rng.choice([*values, f"(xp.arange({prod(shape)}) % 7).astype('{dtype}')"]) + f".reshape({shape})"
        return self.rng.choice((made, f"({made} + {inner(shape)})"))

    def other(self, x, shape, inner):
        """Load another array, whose elements may have another width."""
        return self.converted(self.load(self.rng.choice(list(self.arrays)), shape, 1), self.arrays[x].dtype)

    def chosen(self, x, shape, inner):
        mask = self.load(self.rng.choice(list(self.arrays)), shape, 1)
        return f"xp.where({mask}.real > 0, {inner(shape)}, {inner(shape)})"
