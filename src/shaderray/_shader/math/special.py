"""The elementwise operations of `sr.special`: fitted polynomials, and loops whose length depends on the element.

The formulas around them are in _scipy/special, where the planner may cut them into several kernels. Each loop takes
its count of turns first, as a float, which is zero for an element that needs none. A loop with two results returns
them as a complex number.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from shaderray._shader.control import Variable, loop
from shaderray._shader.ir import Value, const
from shaderray._shader.math import bessel_loops, coefficients, gamma_loops, special_coefficients
from shaderray._shader.math.complexes import Complex
from shaderray._shader.math.counted import entry, turns_if


def _complex_polynomial(table: dict[int, tuple[float, ...]], count: Value, x: Value, y: Value) -> Complex:
    terms = len(table[x.type.bits])
    real, imag = Variable(const(x.type, 0)), Variable(const(x.type, 0))
    with loop(turns_if(count, terms), most=terms) as turn:
        a, b = real.get(), imag.get()
        real.set(a * x - b * y + entry(table, turn, x))
        imag.set(a * y + b * x)
    return Complex(real.get(), imag.get())


POLYNOMIALS = coefficients.SPECIAL | special_coefficients.POLYNOMIALS

LOOPS: dict[str, Callable[..., Any]] = {
    "erf_series": partial(_complex_polynomial, special_coefficients.ERF_SERIES),
    "erfcx_series": partial(_complex_polynomial, special_coefficients.ERFCX_SERIES),
    "falling_product": gamma_loops.falling_product,
    "rising_excess": gamma_loops.rising_excess,
    "hurwitz_terms": gamma_loops.hurwitz_terms,
    "hurwitz_tail": gamma_loops.hurwitz_tail,
    "small_shape_series": gamma_loops.small_shape_series,
    "gamma_series": gamma_loops.gamma_series,
    "gamma_fraction": gamma_loops.gamma_fraction,
    "beta_fraction": gamma_loops.beta_fraction,
    "tail_integral": gamma_loops.tail_integral,
    "bessel_series": bessel_loops.power_series,
    "bessel_temme": bessel_loops.temme_series,
    "bessel_decay": bessel_loops.decay,
    "bessel_wave": bessel_loops.wave,
    "bessel_debye": bessel_loops.debye_series,
    "bessel_ratio": bessel_loops.ratio,
    "bessel_y_steps": partial(bessel_loops.steps, is_modified=False),
    "bessel_k_steps": partial(bessel_loops.steps, is_modified=True),
}
