"""The expressions and statements of random programs that need no more than their blanks filled in.

`x` is an array, and `s` a small number. `y` broadcasts to `x`, `z` has its dtype too, and `w` its dtype and its shape.
`mask` is bool and of its shape. `axis` has length `n`, and `picks` are indices along it. `loose` marks a result whose
zeros may have either sign, and `apart` a value that NumPy needs copied. `guards.py` has the other names.
"""

import re


def parted(text):
    """Three spaces part one form from the next."""
    return re.split(r"\s{3,}", text.strip())


FOLDS = "add add add multiply maximum minimum fmax logical_or logical_xor bitwise_and bitwise_xor gcd".split()

UNARY = parted("""
    -{x}   ~{x}   {x} + s   {x} * s   s - {x}   {x} * 2 + 1   {x} > s   {x} % 3   {x} // 2   {x} << 1   {x} >> s
    {x} * 0   {x} - {x}   {x} + 0   {x} != {x}   {x}.real / 4   {x} * (s - 1.5)   ({x} + 1e8) - 1e8
    {x}.real * 0.3 + 0.7   xp.conj({x})   abs({x}.real)   xp.sign({x}.real)   xp.floor({x})   xp.rint({x})
    xp.square(factor({x}))   xp.isnan({x})   xp.isinf({x})   xp.nan_to_num({x}, posinf=7, neginf=-7)
    xp.logical_not({x})   xp.trunc({x})   loose(xp.clip({x}, 0, 2))   xp.zeros_like({x})   xp.full_like({x}, s)
    {x}.copy()   {x}.copy('F')   {x}.copy('K')   xp.sqrt(small({x}.real, 45).astype('f4') ** 2)   xp.ldexp({x}.real, s)
    xp.modf({x})[0]   xp.frexp(finite({x}))[1]
    loose(xp.rint(xp.exp(xp.log(xp.abs(small({x}.real, 30).astype('f4')) + 1))))
    xp.rint(xp.tan(xp.arctan(finite(small({x}.real, 9)).astype('f4'))))
""")

# These show the sign of a zero.
SIGNED = parted("""
    xp.signbit({x}) & ({x} == {x})   xp.copysign(2, finite({x}))   1 / xp.sign({x}.real)   1 / ({x}.real * 0)
    finite({x}).copy().view('u1')   2 // summable({x}, 1)
""")

BINARY = parted("""
    {x} + {y}   {x} + {y}   {x} - {y}   factor({x}) * factor({y})   {x}.real * {y}.real + {x}.real   {x} ^ {y}
    {x} & {y}   loose(xp.maximum({x}, {y}))   loose(xp.fmin({x}, {y}))   {x} == {y}   {x} < {y}   {x} >= {y}   {x} % {y}
    summable({x}, 1) // (summable({y}, 1) + 0)   xp.where({x} != 0, {y}, {x})   xp.gcd({x}, {y})
    xp.logical_and({x}, {y})   xp.lcm({x}, {y})   xp.isclose(small({x}.real, 99), small({y}.real, 99), 0.25, 1)
""")

REARRANGING = parted("""
    xp.roll({x}, -2, {axis})   xp.roll({x}, 5)   xp.repeat({x}, 2, {axis})   xp.tile({x}, 2)   {x}.flatten('F')
    xp.stack([{x}, {w}], {axis})   xp.concatenate([{w}, {x}, {x}], {axis})   xp.append({x}, {y})
    xp.diag({x}.flat[:40])   xp.triu(xp.atleast_2d({x}), 1)   xp.delete({x}, {n} // 2, {axis})
    xp.insert({x}, {n} // 2, 1, {axis})   xp.diff({x}, 2, {axis})   xp.select([{mask}, {x} != 0], [{w}, {x}], 1)
    xp.choose({mask}.astype('i1'), [{x}, {z}])   xp.stack([*{x}[:6], {w}[0], *{x}[:-4:-1], {x}[0]], -1)
""")

GATHERING = parted("""
    xp.take({x}, {picks}, {axis})   xp.take({x}, {picks} * 3, {axis}, mode='wrap')   xp.take({x}, {picks}, mode='clip')
    xp.moveaxis({x}, {axis}, 0)[{picks}]   xp.moveaxis({x}, {axis}, -1)[..., None, {picks}]   {x}.flat[{picks}]
    xp.moveaxis({x}, {axis}, 0)[{picks}[:, None], ..., [0, -1]]   {x}[[-1, 0, 0]]
""")

SORTING = parted("""
    xp.sort({x}, {axis}, stable=True)   xp.argsort({x}, {axis}, stable=True)   xp.sort({x}, None, stable=True)
    xp.argsort({x}, {axis}, stable=True)   xp.lexsort(({x}, {w}), {axis})   xp.isin({x}, {w}.flat[:5])
    xp.searchsorted(xp.sort({w}.flat[:9]), {x})   xp.searchsorted(xp.sort({x}, None), {z}, 'right')
""")

SEARCHING = parted("""
    xp.searchsorted(xp.arange(-2, 3), {x}.real)   xp.searchsorted(xp.sort({z}, None), {x}, 'right')
    xp.searchsorted(xp.cumsum({x}.ravel() != 0), xp.arange(20))   xp.isin({x}, [1, 2])
""")

STATISTICS = parted("""
    xp.count_nonzero({x}, {axes})   xp.any({x}, {axes})   xp.all({x}, {axes})   loose(xp.ptp({x}.real, {axes}))
    xp.nansum(summable({x}, {x}.size), {axes})   loose(xp.nanmax({x}.real, {axes}))
    xp.nancumsum(summable({x}, {n}), {axis})   xp.sum(summable({x}, {x}.size), {axes}, where={mask})
    loose(xp.max({x}.real, {axes}, where={mask}, initial=1))
    loose(xp.rint(xp.mean(small({x}.real, 9).astype('f8'), {axis}) * {n}))
    loose(xp.median(small({x}.real, 999), {axis}))
    loose(xp.rint(xp.var(small({x}.real, 9).astype('f8'), {axis}) * {n} * {n}))
    xp.histogram(small({x}.real, 999).astype('f4'), 4, (-4, 4))[0]   xp.digitize({x}.real, [-1, 0, 2])
    xp.histogram(small({x}.real, 999).astype('f4'), 64, (-32, 32), weights=small({w}.real, 9).astype('f8'))[0]
    loose(xp.maximum.at(m := {x}.real.flatten(), {picks}, {w}.real.flat[{picks}[::-1]]) or m)
    loose(xp.fmin.at(m := {x}.real.flatten(), {picks}, {w}.real.flat[{picks}[::-1]]) or m)
    loose(xp.rint(xp.nanmean(xp.where({mask}, small({x}.real, 9).astype('f4'), xp.nan), {axis}) * {mask}.sum({axis})))
    xp.add.reduceat(summable({x}, {n}), [0, {n} // 2], {axis})   xp.trace(summable({x}, {x}.size))
""")

# The shapes of these depend on the data.
SELECTING = parted("""
    {x}[{mask}]   xp.argwhere({x})   xp.flatnonzero({mask})   loose(xp.unique({x}.real))
    xp.compress({mask}.flat[:{n}], {x}, {axis})   xp.unique({x}.real, return_counts=True)[1]
    xp.unique({x}.real, return_inverse=True)[1]   xp.bincount({picks} % 50)
    xp.repeat({x}.flat[:50], {mask}.flat[:50] * 2)   loose(xp.union1d({x}.real, {z}.real))
    xp.concatenate(xp.unique(xp.resize(castable({x}.real).astype('i4'), 5000), return_counts=True))
    xp.unique(xp.resize(small({x}.real, 99).astype('i2'), 5000), return_inverse=True)[1]
    loose(xp.intersect1d({x}.real, {z}.real))   loose(xp.setxor1d({x}.real, {z}.real))
    xp.sort(xp.random.default_rng(0).permutation(4000 + {x}.size))   xp.random.default_rng(0).binomial({picks} % 50, 1)
""")

# Each gives whole numbers, but for rounding errors. `c` is `x` as small complex numbers.
SPECTRA = parted("""
    xp.fft.fft(xp.fft.fft({c}, axis={axis}), axis={axis}, norm='forward')
    xp.fft.ifft(xp.fft.fft({c}, {n} + 3, {axis}), axis={axis})
    xp.fft.ifftn(xp.fft.fftn({c}, axes={axes}), axes={axes})
    xp.fft.irfft(xp.fft.rfft({c}.real, axis={axis}), {n}, {axis})
    xp.fft.irfft(xp.fft.rfft({c}.real, 2 * {n} + 2, {axis}), axis={axis})
""")

# `p` and `q` are `x` and `w`, where all their products add up exactly.
CONTRACTIONS = parted("""
    xp.vecdot({p}, {q}, axis={axis})   xp.vdot({p}, {q})   xp.einsum('...i,...i->...', {p}, {q})
    xp.convolve({p}.flatten(), {q}.flat[:5], 'same')   xp.outer({p}.flat[:70], {q}.flat[:33])
    xp.correlate({p}.flatten(), {q}.flat[:300], 'full')   xp.correlate({p}.flat[:19], {q}.flatten())
    (m := {p}.reshape(-1, {x}.shape[-1])[:, :500]).T @ m
    xp.tensordot({p}, {q}[..., :3], [range({x}.ndim - 1)] * 2)   xp.einsum('i...,i...->i', {p}, {q})
""")

WRITES = parted("""
    {x}[{mask}] = s   {x}[{x} > s] = 1   {x}.fill(s)   xp.copyto({x}, apart({z}), where=apart({mask}))
    {x}.sort({axis}, stable=True)   xp.putmask({x}, apart({mask}), apart({w}))   xp.put({x}, apart({picks}), s)
    {x}.flat[1::3] = s   xp.fill_diagonal({x}, s)   xp.add({x}, {z}, out={x}, where={mask})
    xp.subtract({w}, {x}, out=xp.flip({x}))   xp.negative(xp.flip({x}), out={x})
    xp.cumsum(summable({x}, {n}), {axis}, {x}.dtype, out={x})
    xp.sum(summable({x}, len({x})), 0, {x}.dtype, out={x}[0, ...])   {x}[...] = apart({x}.T)   {x} += {x}.T   {x} += {x}
    {x}[...] = apart(xp.flip({x}, {axis}))   {x}.real[...] = apart({x}.imag)
    {x}[0], {x}[-1] = {x}[-1].copy(), {x}[0].copy()   xp.moveaxis({x}, {axis}, 0)[apart({picks})] += s
    xp.put_along_axis({x}, xp.argsort({w}, {axis}, stable=True), apart({x}), {axis})   {x}[apart({mask})] = {w}[{mask}]
""")

# What a kernel does to its result before it writes it. Most change the width of the elements.
EPILOGUES = parted("""
    {}   {}   ({} != 0)   ({}.real > 0)   ({}.real < 2)   ({}.real > 0).astype('u1')   {}.astype('?')
    ({}.real > 0).astype('i2')   ({}.real > s)   ({} == 1)   castable({}.real).astype('i4').astype('u1')
    castable({}.real).astype('i4').astype('i2')   castable({}.real).astype('i8')   {}.real.astype('f2')
    {}.real.astype('f4')   {}.real.astype('f8')   {}.astype('c8')   xp.where({}.real > 0, 2, s).astype('i1')
""")

# Loads whose seam or offset is `k`. `a` and `b` have rows of `n` elements, and `rest` is the widths of the other axes.
SWEPT = parted("""
    xp.concatenate([{a}[..., :k], {b}[..., : {n} - k]], -1)   xp.concatenate([{a}[..., k:], {b}[..., -k:]], -1)
    xp.pad({a}[..., : {n} - k], [{rest}(k, 0)])   xp.pad({a}[..., k:], [{rest}(0, k)], constant_values=s)
    xp.pad({a}[..., : {n} - k], [{rest}(k, 0)], 'edge')   xp.roll({a}, k, -1)   xp.roll({a}, -k)
    xp.concatenate([{a}, {b}], -1)[..., k : {n} + k]   xp.pad({a}, [{rest}(k, 16)])[..., : {n}]
""")

# These name no size, so they serve a program that is run again on other sizes.
RESIZABLE = parted("""
    {x}[1:] - {x}[:-1]   {x}[..., ::2] + s   {x}[..., {x}.shape[-1] // 2 :] > 0   {x}.T.copy()   {x}.reshape(-1)[3:] * 2
    xp.pad({x}, (2, 1)) != 0   xp.pad({x}, 1, 'wrap')   xp.concatenate([{x}, {w}], {axis}).real > 0
    loose(summable({x}, {x}.size).sum({axes}))   loose(summable({x}, {n}).cumsum({axis}))   {x}.argmax({axis})
    {x}.real - loose({x}.real.max({axes}, keepdims=True))   {x}.ravel() + xp.arange({x}.size)
    loose({p}[..., :40, :] @ {q}[..., :33, :].mT)   loose({p} @ {q}.flat[: {x}.shape[-1]])
    {x}.T.reshape({x}.shape) + {w}
""")

RESIZABLE_WRITES = parted("""
    {x}[1:] += {x}[:-1]   {x}[..., 1:-1] = apart({w}[..., 2:])   {x}[len({x}) // 2 :] = s   {x}[-1] -= {w}[0]
    {x}[..., ::2] = apart({w}[..., ::-2])   xp.moveaxis({x}, {axis}, 0)[apart({picks})] = s
""")

# The body of a loop over `i`.
TURNS = parted("""
    {x} = xp.asarray({x} + {z})   {x} = xp.asarray(xp.roll({x}, i, {axis}) - {z}, order='C')
    {x} = xp.flip({x}, {axis}).copy()   {x} = xp.asarray(xp.where({mask}, {x}, {z}), order='C')
    {x}[i % len({x})] += {x}[(i - 1) % len({x})]   {x}[i % len({x})] = i % 5   {x}[1:] -= {x}[:-1]
    {x}[..., i % {x}.shape[-1]] = apart({x}[..., 0])   {x} += {x}.any({axis}, keepdims=True)
    {x}.flat[i % {x}.size] += {w}.flat[0]
""")
