"""How much the tuned kernels give to each thread, by the GPU and its shader compiler."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

_NVIDIA, _AMD = 0x10DE, 0x1002  # as PCI numbers them
_FIRST_RDNA_CARD = 0x7310  # AMD's older cards and its integrated GPUs have lower numbers


class Tuning(NamedTuple):
    cell_bytes: int  # the sums of a matrix product
    keys: int  # of a sort: an odd number, up to 15
    point_bytes: int  # of an FFT
    largest_radix: int  # of an FFT's butterfly in registers, whose code grows with the square of a prime
    matrix_bytes: int  # of a small matrix
    emulated_bytes: int  # of one in emulated float64, which takes more registers and is slow to compile
    panel_bytes: int  # of an elimination
    threads: int  # of the widest workgroup, whose threads must all fit in one core's registers
    is_fxc: bool = False


# A thread may take 255 registers, and a core still runs several waves of such threads.
ROOMY = Tuning(
    cell_bytes=256,
    keys=15,
    point_bytes=256,
    largest_radix=61,
    matrix_bytes=288,
    emulated_bytes=128,
    panel_bytes=256,
    threads=1024,
)
# Past 128 registers Intel's Xe spills, and AMD's GCN is left with one wave. It is also the choice for an unknown GPU.
TIGHT = Tuning(
    cell_bytes=64,
    keys=7,
    point_bytes=128,
    largest_radix=16,
    matrix_bytes=144,
    emulated_bytes=72,
    panel_bytes=128,
    threads=256,
)
# FXC's time grows with the square of a shader's length, whatever the GPU. See also rolling.py and fxc.py.
FXC = TIGHT._replace(is_fxc=True)


def tuning_for(adapter: Mapping[str, Any], features: Container[str]) -> Tuning:
    """Choose by what wgpu tells of an adapter. A software driver runs what the large GPUs do, and so tests that."""
    if adapter["backend_type"] == "D3D12" and "shader-int64" not in features:  # which comes only with DXC
        return FXC
    vendor, is_software = adapter["vendor_id"], adapter["adapter_type"] == "CPU"
    is_roomy = vendor == _NVIDIA or (vendor == _AMD and adapter["device_id"] >= _FIRST_RDNA_CARD) or is_software
    return ROOMY if is_roomy else TIGHT
