"""Prints src/codegen/math/coefficients.ts, and each fit's worst error in ulps on standard error. Needs mpmath."""
import sys

import mpmath as mp

mp.mp.dps = 80
PRECISION = {"f32": 24, "f64": 53}
POINTS = 240


def rounded(value, bits):
    with mp.workprec(bits):
        return +value


def fit(name, width, count, low, high, target, weight, stored=None):
    """A polynomial of `count` terms, for which `weight * (polynomial - target)` is small from `low` to `high`."""
    xs = [(low + high) / 2 + (high - low) / 2 * mp.cospi((i + mp.mpf(0.5)) / POINTS) for i in range(POINTS)]
    rest, weights = [target(x) for x in xs], [abs(weight(x)) for x in xs]
    powers = [[x**k for x in xs] for k in range(2 * count)]
    emphasis, chosen = [mp.mpf(1)] * POINTS, []
    for first in range(count):
        free = range(first, count)
        for _ in range(2 if first else 30):
            masses = [a * w * w for a, w in zip(emphasis, weights)]
            moments = [mp.fdot(masses, row) for row in powers]
            pulls = [m * r for m, r in zip(masses, rest)]
            solution = mp.lu_solve([[moments[i + j] for j in free] for i in free], [mp.fdot(pulls, powers[i]) for i in free])
            highest_first = list(solution)[::-1]
            errors = [abs(w * (mp.polyval(highest_first, x) * x**first - r)) for x, w, r in zip(xs, weights, rest)]
            worst = max(errors)
            emphasis = [a * error / worst + mp.mpf(10) ** -12 for a, error in zip(emphasis, errors)]
        chosen.append(rounded(solution[0], PRECISION[stored or width]))
        rest = [r - chosen[-1] * p for r, p in zip(rest, powers[first])]
    worst = max(abs(w * r) for w, r in zip(weights, rest)) * 2 ** PRECISION[width]
    print(f"{name} {width}: {count} terms, {mp.nstr(worst, 3)} ulp", file=sys.stderr)
    return show(chosen, stored or width)


def show(values, width="f64"):
    return "[" + ", ".join(f"{float(v):.9g}" if width == "f32" else repr(float(v)) for v in values) + "]"


def parts(value, widths):
    found = []
    for bits in widths:
        found.append(rounded(value - sum(found), bits))
    return found


def table(width, exp, expm1, log1p, erf, erf_limit, sin, cos, ln2_bits):
    reach, quarter, root = mp.log(2) / 2 * 1.001, (mp.pi / 4) ** 2 * 1.001, mp.sqrt
    # The fits end where erf is 1 to the last bit, and there the logarithm must still be right to a few percent.
    erf_weight = lambda x: x * max(mp.erfc(x) / mp.erf(x), 4 * mp.mpf(2) ** -PRECISION[width])
    rows = {
        "ln2": show(parts(mp.log(2), [ln2_bits, PRECISION[width]]), width),
        "exp": fit("exp", width, exp, -reach, reach, lambda x: mp.expm1(x) / x, lambda x: x / mp.exp(x)),
        "expm1": fit("expm1", width, expm1, -reach, reach, lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.expm1(x)),
        "log1p": fit("log1p", width, log1p, mp.mpf(-0.293), mp.mpf(0.4141), lambda x: (mp.log1p(x) - x) / x**2, lambda x: x**2 / mp.log1p(x)),
        "erfLimit": erf_limit,
        "logErfc": fit("logErfc", width, erf, 0, mp.mpf(erf_limit), lambda x: mp.log(mp.erfc(x)) / x, erf_weight),
        "sin": fit("sin", width, sin, 0, quarter, lambda s: (mp.sinc(root(s)) - 1) / s, lambda s: s / mp.sinc(root(s)), "f64"),
        "cos": fit("cos", width, cos, 0, quarter, lambda s: (mp.cos(root(s)) - 1) / s, lambda s: s / mp.cos(root(s)), "f64"),
    }
    return "{\n" + "".join(f"{name}: {row},\n" for name, row in rows.items()) + "}"


single = table("f32", exp=5, expm1=5, log1p=8, erf=9, erf_limit=4, sin=4, cos=4, ln2_bits=15)
double = table("f64", exp=11, expm1=11, log1p=20, erf=22, erf_limit=6, sin=6, cos=7, ln2_bits=40)
atanh = fit("atanhTail", "f64", 8, 0, mp.mpf(0.0295), lambda s: (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1 - s / 3) / s**2, lambda s: 2**10 * s**2)
with mp.workprec(1400):
    digits = [hex(int(2 / mp.pi * 2 ** (24 * place)) % 2**24) for place in range(1, 50)]

print(f"""// The constants of the elementary functions, printed by scripts/fit-coefficients.py.
//
// Each polynomial minimises the worst relative error of the function that uses it, by Lawson's reweighted least squares
// at 240 Chebyshev points in 80 digits. Coefficients are rounded one at a time, from the constant term, which is listed
// first, and the rest are fitted again to make up for it.

// biome-ignore-all lint/suspicious/noApproximativeNumericConstant: a fitted or truncated value only resembles a constant

interface Coefficients {{
/** Its first part is short enough that any exponent times it is exact. */
readonly ln2: readonly [number, number];
/** `(exp(x) - 1) / x`, for `|x| <= ln 2 / 2`. */
readonly exp: readonly number[];
/** `(exp(x) - 1 - x) / x²`, on the same range. */
readonly expm1: readonly number[];
/** `(log(1 + x) - x) / x²`, for `1 + x` from √½ to √2. */
readonly log1p: readonly number[];
/** From here on, `erf` rounds to 1. */
readonly erfLimit: number;
/** `log(erfc(x)) / x`, from 0 to that limit. */
readonly logErfc: readonly number[];
/** `(sin(x) - x) / x³` in powers of `x²`, for `|x| <= π / 4`. */
readonly sin: readonly number[];
/** `(cos(x) - 1) / x²`, likewise. */
readonly cos: readonly number[];
}}

export const coefficients: Record<"f32" | "f64", Coefficients> = {{
f32: {single},
f64: {double},
}};

/** `(atanh(x) - x - x³ / 3) / x⁵` in powers of `x²`, for `|x| <= 3 - 2√2`. */
export const atanhTail: readonly number[] = {atanh};

/** Their sum is π / 2. All but the last have 33 significant bits. */
export const halfPiParts: readonly number[] = {show(parts(mp.pi / 2, [33, 33, 33, 53]))};

/** The fraction 2 / π in base 2^24, far enough for the largest `f64`. */
export const twoOverPiDigits: readonly number[] = [{", ".join(digits)}];""")
