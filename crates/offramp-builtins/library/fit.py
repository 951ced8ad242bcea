#!/usr/bin/env python3
"""Writes fitted_f32.h and fitted_f64.h: the library's constants and polynomials.

Needs mpmath. Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to
the minimax fit, with the fewest terms that meet its tolerance. The leading coefficients are
rounded one at a time and the rest fitted again, so that they absorb the rounding.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from mpmath import mp, mpf

mp.dps = 100
NODES = 96
REFITTED = 3


@dataclass
class Fit:
    """`weight` turns an error of the polynomial into a relative error of the final result."""

    name: str
    meaning: str
    low: float
    high: float
    target: Callable
    weight: Callable
    tolerance: float = 0.25  # In units of half an ulp of 1.


def rounded(value, precision):
    with mp.workprec(precision):
        return +value


def solve(rows, values, first, count):
    """Least squares over the columns `first` up to `count`."""
    columns = [[row[k] for row in rows] for k in range(first, count)]
    normal = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    return list(mp.lu_solve(normal, [mp.fdot(a, values) for a in columns]))


def coefficients(fit, precision):
    middle, radius = (mpf(fit.high) + fit.low) / 2, (mpf(fit.high) - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mpf(2 * k + 1) / (2 * NODES)) for k in range(NODES)]
    rows = [[fit.weight(x) * x**k for k in range(32)] for x in nodes]
    values = [fit.weight(x) * fit.target(x) for x in nodes]
    for count in range(2, 32):
        terms = solve(rows, values, 0, count)
        error = max(abs(mp.fdot(row[:count], terms) - v) for row, v in zip(rows, values))
        if error * 2**precision < fit.tolerance:
            break
    else:
        raise ValueError(f"{fit.name} does not converge")
    fixed = []
    while len(fixed) < min(REFITTED, count - 1):
        fixed.append(rounded(terms[0], precision))
        values = [v - fixed[-1] * row[len(fixed) - 1] for row, v in zip(rows, values)]
        terms = solve(rows, values, len(fixed), count)
    return fixed + [rounded(term, precision) for term in terms]


def odd_tail(name, of, high, tolerance=0.25):
    """Fits P in of(x) = x + x^3 P(x^2), for |x| up to `high`."""
    function = getattr(mp, of)
    return Fit(
        name, f"({of}(x) - x) / x^3, in x^2", 0, high**2,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)), tolerance)


def scaled_erfc(q):
    x = 4 * (1 + q) / (1 - q)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def stirling(t):
    x = 1 / t
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def fits(precision):
    single = precision == 24
    s_max = 0.1716
    yield Fit("exp", "(e^x - 1 - x) / x^2", -0.347, 0.347,
              lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.expm1(x), 0.4)
    yield Fit("exp2", "(2^x - 1) / x", -0.5, 0.5, lambda x: (2**x - 1) / x, lambda x: x / 2**x)
    yield Fit("exp10", "(10^x - 1) / x", -0.151, 0.151,
              lambda x: (10**x - 1) / x, lambda x: x / 10**x)
    if single:
        yield Fit("log", "(log(1 + x) - x) / x^2", -0.293, 0.4143,
                  lambda x: (mp.log1p(x) - x) / x**2, lambda x: x**2 / mp.log1p(x))
    else:
        yield odd_tail("atanh", "atanh", s_max)
    yield Fit("atanh_rest", "(atanh(x) - x - x^3 / 3) / x^5, in x^2", 0, s_max**2,
              lambda z: (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
              lambda z: z**2, 0.005 if single else 0.001)
    yield odd_tail("sin", "sin", 0.81)
    yield odd_tail("wide_sin", "sin", 1.59, 0.3)
    yield Fit("cos", "(cos(x) - 1) / x^2, in x^2", 0, 0.81**2,
              lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z / mp.cos(mp.sqrt(z)))
    yield odd_tail("asin", "asin", 0.5)
    yield odd_tail("atan", "atan", 1, 0.4)
    yield odd_tail("sinh", "sinh", 1)
    yield Fit("cbrt", "cbrt(x), to 15 bits", 1, 2, mp.cbrt, lambda x: 1 / mp.cbrt(x),
              2.0 ** (precision - 15))
    yield Fit("erf", "erf(x) / x - 1, in x^2", 0, 1,
              lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: 1)
    yield Fit("erfc", "(1 + 2x) e^(x^2) erfc(x), in (x - 4) / (x + 4)", -1,
              0.44 if single else 0.75, scaled_erfc, lambda q: 1, 0.5)
    yield Fit("lgamma", "lgamma(2 + x) / x", -0.5, 0.5,
              lambda x: mp.loggamma(2 + x) / x, lambda x: 2.4, 0.5)
    yield Fit("stirling", "x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2), in 1 / x",
              0, 0.4, stirling, lambda t: t * 3)


# Name, value, and the number of parts whose sum gives it.
CONSTANTS = [
    ("PI", mp.pi, 3),
    ("INV_PI", 1 / mp.pi, 2),
    ("LN_2", mp.log(2), 2),
    ("LOG2_E", 1 / mp.log(2), 2),
    ("LOG2_10", mp.log(10, 2), 1),
    ("LOG10_E", 1 / mp.log(10), 2),
    ("LOG10_2", mp.log10(2), 2),
    ("LN_SQRT_2PI", mp.log(2 * mp.pi) / 2, 2),
    ("TWO_THIRDS", mpf(2) / 3, 2),
    ("SQRT_HALF", mp.sqrt(0.5), 1),
    ("CBRT_2", mp.cbrt(2), 1),
    ("CBRT_4", mp.cbrt(4), 1),
]


def literal(value, precision):
    digits, exponent = float(value).hex().split("p")
    digits = digits.rstrip("0").rstrip(".")
    return f"{digits}p{exponent}" + ("f" if precision == 24 else "")


def header(precision):
    lines = ["// Written by fit.py. A constant's _LO and _LO2 parts are what rounding left over.", ""]
    for name, value, parts in CONSTANTS:
        for suffix in ["", "_LO", "_LO2"][:parts]:
            part = rounded(mpf(value), precision)
            lines.append(f"#define {name}{suffix} ({literal(part, precision)})")
            value = value - part
    for fit in fits(precision):
        terms = [literal(term, precision) for term in reversed(coefficients(fit, precision))]
        lines += ["", f"// {fit.meaning}, on [{fit.low:.4g}, {fit.high:.4g}]."]
        lines += [f"static real {fit.name}_poly(real x) {{", f"    real p = {terms[0]};"]
        lines += [f"    p = fma(p, x, {term});" for term in terms[1:]]
        lines += ["    return p;", "}"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for width, precision in [(32, 24), (64, 53)]:
        Path(__file__).with_name(f"fitted_f{width}.h").write_text(header(precision))
