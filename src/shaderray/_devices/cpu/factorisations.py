"""The factorisations on the cpu device. LAPACK, as NumPy offers it, raises for a whole stack and keeps its pivots."""

import numpy as np

from shaderray._compiler.snapshot import Record
from shaderray._devices.cpu.elementwise import Host
from shaderray._graph.primitives import JACOBI_FLAGS


def _eliminate(work: Host, steps: int, mends: bool = False) -> Host:
    """Leave LAPACK's packed LU in a stack of matrices, and return the row that each was swapped with."""
    each, partners = np.arange(len(work)), np.empty((len(work), steps), np.intp)
    for k in range(steps):
        partners[:, k] = best = k + np.argmax(abs(work[:, k:, k].real) + abs(work[:, k:, k].imag), axis=1)
        work[each, best], work[:, k] = work[:, k].copy(), work[each, best]
        pivots = work[:, k, k]
        if mends:
            pivots[pivots == 0] = np.finfo(work.dtype).eps
        work[:, k + 1 :, k] /= np.where(pivots == 0, 1, pivots)[:, None]
        work[:, k + 1 :, k + 1 :] -= work[:, k + 1 :, k, None] * work[:, None, k, k + 1 :]
    return partners


def _substitute(upper: Host, x: Host) -> None:
    for k in reversed(range(x.shape[-2])):
        x[..., k, :] -= (upper[..., None, k, k + 1 :] @ x[..., k + 1 :, :])[..., 0, :]
        x[..., k, :] /= upper[..., k, k, None]


def solve(record: Record, out: Host, a: Host, *b: Host) -> None:
    n, (inverts, mends) = a.shape[-1], record.attr
    work = np.concatenate([a, np.broadcast_to(np.eye(n, dtype=a.dtype), a.shape)] if inverts else [a, *b], axis=-1)
    work = work.reshape(-1, *work.shape[-2:])
    is_kept = _eliminate(work, n, mends) == np.arange(n)
    pivots, x = np.diagonal(work, 0, 1, 2), work[..., n:]
    if not x.size:
        out[...] = np.where(is_kept, pivots, -pivots).reshape(out.shape)
        return
    _substitute(work[..., :n], x)
    out[: x.size], out[x.size :] = x.reshape(-1), (pivots == 0).any()


def lu(record: Record, out: Host, a: Host) -> None:
    stack, steps = out.reshape(-1, *out.shape[-2:]), min(a.shape[-2:])
    out[..., :-1, :], out[..., -1, :] = a.mT, 0
    stack[:, -1, :steps] = _eliminate(stack[:, :-1].mT, steps)


def triangular(record: Record, out: Host, a: Host, b: Host) -> None:
    out[...] = b
    _substitute(a, out)


def cholesky(record: Record, out: Host, a: Host) -> None:
    out[...] = np.tril(a)
    for k in range(a.shape[-1]):
        column = out[..., k:, k]
        column -= (out[..., k:, :k] @ out[..., k, :k, None].conj())[..., 0]
        pivots = column[..., :1].real
        roots = np.where(pivots < 0, pivots, np.sqrt(pivots))
        column /= roots
        column[..., :1] = roots


def householder(record: Record, out: Host, a: Host) -> None:
    packed, taus = np.linalg.qr(a, "raw")
    np.concatenate([packed.reshape(*a.shape[:-2], -1), taus], axis=-1, out=out)


def orthogonal(record: Record, out: Host, both: Host) -> None:
    m, n = record.attr
    out[...] = np.eye(out.shape[-2], m)
    for k in reversed(range(min(m, n))):
        normal, rest = both[..., None, k * m + k : (k + 1) * m].copy(), out[..., k:, k:]
        normal[..., 0] = 1
        rest -= both[..., m * n + k, None, None] * (rest @ normal.conj().mT) * normal


def hermitian(record: Record, out: Host, a: Host) -> None:
    finite = np.where(np.isfinite(a), a, 0)
    if record.attr:
        out[..., 0, :], out.mT[..., 1:] = np.linalg.eigh(finite)
    else:
        out[..., 0, :] = np.linalg.eigvalsh(finite)


def jacobi(record: Record, out: Host, a: Host) -> None:
    """LAPACK arrives at once where the sweeps would."""
    n, has_vectors, is_first, _ = record.attr
    if not is_first:
        out[...] = a
        return
    finite = np.where(np.isfinite(a), a, 0)
    if has_vectors:
        left, values, right = np.linalg.svd(finite)
        vectors = right.conj().mT
    else:
        left, values, vectors = np.eye(n), np.linalg.svdvals(finite), finite
    matrices = [left * values[..., None, :], vectors][: 1 + has_vectors]
    out[..., :-JACOBI_FLAGS] = np.concatenate([x.mT for x in matrices], axis=-2).reshape(*a.shape[:-2], -1)
    out[..., -JACOBI_FLAGS:] = 0


def spectrum(record: Record, out: Host, a: Host) -> None:
    is_hermitian, has_vectors, _ = record.attr
    is_finite = np.isfinite(np.tril(a) if is_hermitian else a).all(axis=(-2, -1), keepdims=True)
    finite = np.where(is_finite, a, 0)
    if is_hermitian:
        parts = [*np.linalg.eigh(finite)] if has_vectors else [np.linalg.eigvalsh(finite)]
    elif has_vectors:
        u, values, vh = np.linalg.svd(finite, full_matrices=False)
        parts = [values, u, vh]
    else:
        parts = [np.linalg.svdvals(finite)]
    np.concatenate([x.reshape(*a.shape[:-2], -1) for x in (*parts, ~is_finite)], axis=-1, out=out)
