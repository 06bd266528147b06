"""Loops whose turns are almost alike, which a cache of plans or a fast path for repeated work must tell apart.

A loop works on arrays of its own, all of whole numbers: vectors `a` and `b` of length `n`, a matrix `m` of `n` by `n`,
`g` with `n` rows that may be long enough for their count to decide the form of a kernel, `c` whose length changes, the
scalar `t`, and a list `kept`. The index `i` runs from 1 to `n - 1`, up or down, and `j` jumps about.
"""

import re

from generator.forms import parted
from generator.operands import Operands

_SLICES = parted("""
    a[i] = (a[i] - summable(m[i, :i], 8 * n) @ small(a[:i], 8)) % 7   a[i:] -= a[i] * b[i:]   a[:i] += a[:i][::-1]
    m[i, : i + 1] *= s   b[i] = summable(a[:i], n).sum() % 5   t = t + loose(a[i:].max())   a[:i] = apart(a[n - i :])
    m[i:, i:] = (m[i:, i:] - xp.outer(m[i:, i - 1], m[i - 1, i:])) % 7   m[:i, i] += m[i, :i]   m[i, i:] = b[i:] > s
    m[i:, i] = (summable(m[i:, :i], 8 * n) @ small(m[i, :i], 8)) % 5   b[:i] = summable(a[:i], n).cumsum() % 7
    a[i:] = loose(xp.sort(a[i:]))   a[::i] += 1   a[i % 4 : i % 4 + 2] += b[j // 2 : j // 2 + 2]   b = xp.roll(b, i) + a
    a = xp.pad(a[i:], (0, i)) + b   b = xp.concatenate([a[i:], b[:i]])   b[i] = a[:i].argmax()   m[[i, j]] = m[[j, i]]
    g[i:] += g[i - 1]   g[i] = summable(g[:i], n).sum(0) % 7   g[:i, i % 3 :] -= a[:i, None]   b[:i] = g[:i].any(1)
    g[i] = (small(a[:i], 8) @ summable(g[:i], 8 * n)) % 5   a[i:] += a[i - 1 : i]   a[: i // 2] += b[j]
""")

_ELEMENTS = parted("""
    for k in range(1, 4): m[i, k] = m[i, k - 1] + m[i - 1, k]   a[i] = a[i - 1] + b[j]   a[i], a[j] = a[j], a[i]
    for k in range(max(i - 3, 0), i): m[i, k] -= m[k, i] * s   t = a[i] - t; b[j] = t   m[i, j] += a[j] * i
    a[i] = loose(xp.maximum(a[i - 1], a[j])) + 1   m[j, i] = m[i, j] > a[i]   b[i] = i % 3   a[j] += s
""")

_CHANGES = parted("""
    c = xp.concatenate([c, a[i : i + 2]])   c = xp.append(c[1:], b[:i])   c = c[1:] - c[:-1]   kept.append(a[:i] + s)
    kept.append(a[i])   kept.append(b[i - 1 :])   u = a + b; a = u - s; kept += [u] * (i % 4 == 3)
    kept = [*kept[-2:], a * 2]   if i % 3 == 0: a += b   if i % 2: a, b = b, a   a = a + b if i % 5 else a - b
    if i == n - 3: a = a.astype({other})   if i == 4: b = a   if i == n // 2: b = a[::-1]   if i == n - 2: m = m.T
    if i == 4: a = m[2]   if i % 4 == 1: read(a)   compute(a, m)   a = a + b   b += a   b = a.copy(); a += 1
    a = a * (s if i < n - 2 else i % 2)   m[i] = apart(a if i % 3 else m[0])   a += xp.arange(n) < i
""")

# These look at values, which `jit` does not allow.
_BRANCHES = parted("""
    a[i] = max(a[i - 1], a[j]) + b[i]   if a[i] > 0: b[:i] += 1   if a[j] > b[i]: a, b = b + 1, a
    c = c[xp.arange(len(c)) % 5 != i % 7] + 1   a[a > a[i]] -= 1   kept.append(a[a > b[j]])   b[: int(a[i] % 4)] += 1
    if (a[:i] == 5).any(): continue   if a[i] == 2 and i > 4: break   m[i, int(b[i] % 5)] += 1   t = min(t, m[i, j])
    k = i - 1 + int(m[i - 1 :, i].argmax()); m[[i, k]] = m[[k, i]]   a[i] += bool(b[j] > s)   c = c[c != c[:1].sum()]
""")

# Each turn adds views to a chain, with no arithmetic between them that would have it stored.
_LINKS = parted("""
    a.reshape(2, -1).T.ravel()   a.reshape(-1, 4).T.ravel()   xp.tile(a, 2)[3 : 3 + a.size]   xp.roll(a, 3)
    a.reshape(2, 2, -1).transpose(2, 0, 1)[::-1].ravel()   xp.repeat(a, 2)[1 : 1 + a.size]   xp.pad(a, (2, 0))[:-2]
    xp.concatenate([a[i % 4 :], a[: i % 4]])   a.reshape(4, -1)[:, ::-1].ravel()
""")

# A dtype, and another that its values may be assigned to and from.
_DTYPES = [
    ("f4", "f8"),
    ("f4", "f2"),
    ("f4", "f8"),
    ("f8", "f4"),
    ("i4", "i8"),
    ("i8", "i2"),
    ("i2", "i4"),
    ("u1", "u4"),
]


class Loops(Operands):
    """Each method returns statements, of which the last is an expression, given an array's name and its shape."""

    def changing(self, x, shape):
        rng, (dtype, other) = self.rng, self.rng.choice(_DTYPES)
        forms = [_SLICES, _SLICES, _ELEMENTS, _CHANGES, _CHANGES] + [_BRANCHES] * (not self.is_jitted)
        body = [rng.choice(rng.choice(forms)).format(other=repr(other)) for _ in range(rng.randint(1, 3))]
        used = {"a", *re.findall(r"\w+", " ".join(body))}
        width, start = rng.choice((4, 16, 33, 2500)), rng.choice((0, 0, 1, 2, 3))
        starts = {
            "a": f"xp.resize(source, n + {start}).copy()[{start}:]",
            "b": "xp.resize(source[::-1], n).copy()",
            "c": "xp.resize(source, 2 * n).copy()",
            "m": "xp.resize(source, (n, n)).copy()",
            "g": f"xp.resize(source, (n, {width})).copy()",
            "t": "source[0]",
        }
        names = [name for name in starts if name in used]
        return "\n".join(
            [
                f"n, kept = {rng.choice((6, 6, 6, 8, 8, 12, 18, 37))} + {x}.size % 5, []",
                f"source = {self.tamed(x, x, dtype)}.flatten()",
                *(f"{name} = {starts[name]}" for name in names),
                *[f"compute({', '.join(names)})"] * rng.randint(0, 1),
                f"for i in {rng.choice(('range(1, n)', 'range(1, n)', 'range(n - 1, 0, -1)'))}:",
                *(f"    {line}" for line in ["j = (3 * i + 1) % n"] * ("j" in used) + body),
                f"xp.concatenate([xp.ravel(each) for each in ({', '.join(names)}, *kept)])",
            ]
        )

    def chain(self, x, shape):
        links = self.rng.sample(_LINKS, self.rng.randint(1, 2))
        turns = self.rng.choice((2, 3, 5) if self.is_brief else (3, 3, 8, 8, 20, 50))
        start = f"a = xp.resize({x}, min({x}.size, 20000) // 4 * 4 + {self.rng.choice((4, 12, 52))})"
        return "\n".join([start, f"for i in range({turns}): {'; '.join(f'a = {link}' for link in links)}", "a"])
