"""Lines for programs under the accelerator: calls that only NumPy has, and other libraries' uses of an array."""

from accelerating import installed

NAMES = installed("""
import pickle
import numpy as np

def turn_over(x):
    x = np.asarray(x)
    if x.ndim and x.flags.writeable:
        x[...] = x[::-1].copy()

def turn_over_without_converting(x):
    if x.ndim and x.flags.writeable:
        x[...] = np.flip(x).copy()

def turn_over_bytes(x):
    if x.ndim and x.size and x.flags.c_contiguous and x.flags.writeable:
        flat = np.frombuffer(x, x.dtype)
        flat[:] = flat[::-1].copy()

def keep(kept, x):
    kept.append(np.asarray(x))

def keep_a_part(kept, x):
    kept.append(x[1:] if x.ndim else np.asarray(x))

def repickled(x):
    return pickle.loads(pickle.dumps(x, 5))
""")

_LINES = (
    "turn_over({v})",
    "turn_over_without_converting({v})",
    "turn_over_bytes({v})",
    "keep(kept, {v})",
    "keep_a_part(kept, {v})",
    "kept.append({v}.flat)",
    "for each_kept in kept: turn_over(each_kept)",
    "for each_kept in kept: turn_over(each_kept)",
    "for each_kept in kept: read(each_kept)",
    "kept.clear(); each_kept = None",
    "read(repickled({v}))",
    "read(xp.delete({v}, 0))",
    "read(xp.trim_zeros(xp.ravel({v})))",
    "read(xp.ma.masked_equal({v}, 1).filled(2))",
    "read({v}.astype(object).astype({v}.dtype))",
    "read({v}.tolist())",
    "xp.random.default_rng(s).shuffle({v})",
    "xp.random.RandomState(s).shuffle({v})",
    "{v}.flat[0] = {v}.flat[-1]",
    "{v}.byteswap(True).byteswap(True)",
)


def draw(rng, arrays):
    return rng.choice(_LINES).format(v=rng.choice(arrays))
