"""What the modules say of a name that is SciPy's and not ours."""

from pkgutil import resolve_name

import pytest

import shaderray as sr

from support import each

LACKING = "optimize fft.fht linalg.logm ndimage.generic_filter signal.find_peaks sparse.csr_matrix sparse.linalg.splu"
LACKING += " spatial.KDTree spatial.distance.directed_hausdorff special.airy"


@each("path", *LACKING.split())
def test_a_name_that_we_lack_points_to_scipys(path):
    module, _, name = f"scipy.{path}".rpartition(".")
    with pytest.raises(AttributeError, match=f"lacks scipy.{path}; to use SciPy's on the host"):
        getattr(resolve_name(f"shaderray.{module}"), name)


def test_the_advice_follows_the_library_of_the_name():
    with pytest.raises(AttributeError, match="to use SciPy's"):
        _ = sr.special.airy
    with pytest.raises(AttributeError, match="to use NumPy's"):
        _ = sr.datetime64
