"""How much the tuned kernels give to each thread, by the GPU and its shader compiler."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

_NVIDIA, _AMD = 0x10DE, 0x1002  # as PCI numbers them
_FIRST_RDNA_CARD = 0x7310  # AMD's older cards and its integrated GPUs have lower numbers


class Tuning(NamedTuple):
    """But for the last two, these are what one thread keeps in its registers."""

    cell_bytes: int  # the sums of a matrix product
    keys: int  # of a sort: an odd number, up to 15
    point_bytes: int  # of an FFT
    largest_radix: int  # of an FFT's butterfly, whose code grows with the square of a prime
    matrix_bytes: int  # of a small matrix
    emulated_bytes: int  # of one in emulated float64, whose operations need many registers and are slow to compile
    spectrum_bytes: int  # of one that is kept beside its vectors
    panel_bytes: int  # of an elimination
    threads: int  # of the widest workgroup, which shares the registers of one core
    is_fxc: bool = False

    def has_room_for(self, cells: int, itemsize: int) -> bool:
        return cells * itemsize <= self.cell_bytes


# A thread may take 255 registers, and a core still runs several waves of such threads.
ROOMY = Tuning(
    cell_bytes=256,
    keys=15,
    point_bytes=256,
    largest_radix=61,
    matrix_bytes=288,
    emulated_bytes=128,
    spectrum_bytes=256,
    panel_bytes=256,
    threads=1024,
)
# AMD's RDNA has as many, but spills on large primes.
RDNA = ROOMY._replace(largest_radix=16)
# Past 128 registers Intel's Xe spills, and AMD's GCN is left with one wave. This is also for any GPU that is not known.
TIGHT = Tuning(
    cell_bytes=64,
    keys=7,
    point_bytes=128,
    largest_radix=16,
    matrix_bytes=144,
    emulated_bytes=72,
    spectrum_bytes=72,
    panel_bytes=128,
    threads=256,
)
# FXC's time grows with the square of a shader's length, whatever the GPU. See also rolling.py and fxc.py.
FXC = TIGHT._replace(is_fxc=True)


def tuning_for(adapter: Mapping[str, Any], features: Container[str]) -> Tuning:
    """Choose by what wgpu tells of an adapter. A software driver runs what the large GPUs do, and so tests that."""
    if adapter["backend_type"] == "D3D12" and "shader-int64" not in features:  # which comes only with DXC
        return FXC
    if adapter["vendor_id"] == _AMD and adapter["device_id"] >= _FIRST_RDNA_CARD:
        return RDNA
    return ROOMY if adapter["vendor_id"] == _NVIDIA or adapter["adapter_type"] == "CPU" else TIGHT
