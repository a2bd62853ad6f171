// The constants of the elementary functions, printed by scripts/fit-coefficients.py.
//
// Each polynomial minimises the worst relative error of the function that uses it, by Lawson's reweighted least squares
// at 240 Chebyshev points in 80 digits. Coefficients are rounded one at a time, from the constant term, which is listed
// first, and the rest are fitted again to make up for it.

// biome-ignore-all lint/suspicious/noApproximativeNumericConstant: a fitted or truncated value only resembles a constant

interface Coefficients {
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
}

export const coefficients: Record<"f32" | "f64", Coefficients> = {
  f32: {
    ln2: [0.693145752, 1.42860677e-6],
    exp: [0.999999702, 0.499991447, 0.166676477, 0.04189853, 0.00828983728],
    expm1: [0.49999997, 0.166665435, 0.0416675024, 0.00836655125, 0.00138646096],
    log1p: [-0.499999911, 0.333339512, -0.250018001, 0.199620768, -0.165694892, 0.149168149, -0.14314419, 0.087470375],
    erfLimit: 4,
    logErfc: [
      -1.12837923, -0.636617839, -0.102790259, 0.019196583, 8.21104477e-5, -0.00158954284, 0.000590424461,
      -0.000105667161, 7.9017027e-6,
    ],
    sin: [-0.16666666640690672, 0.008333329292520453, -0.00019839308300525292, 2.7180837070962633e-6],
    cos: [-0.4999999969319493, 0.04166662021312311, -0.0013886677109065345, 2.438314073023504e-5],
  },
  f64: {
    ln2: [0.6931471805601177, -1.7239444525614835e-13],
    exp: [
      1.0, 0.5000000000000012, 0.1666666666666648, 0.04166666666651937, 0.008333333333453138, 0.001388888894608559,
      0.00019841269593659893, 2.4801490808877737e-5, 2.7557510037743065e-6, 2.763100166114923e-7, 2.5023906092994086e-8,
    ],
    expm1: [
      0.5, 0.16666666666666677, 0.041666666666666616, 0.008333333333321442, 0.0013888888888919696, 0.000198412698865772,
      2.480158724594028e-5, 2.7557243768157267e-6, 2.7557345695800153e-7, 2.5109189105605524e-8, 2.089170256223214e-9,
    ],
    log1p: [
      -0.5000000000000003, 0.3333333333333301, -0.24999999999976424, 0.2000000000009038, -0.16666666671190875,
      0.14285714279051917, -0.12499999613115556, 0.11111111130626852, -0.10000017696712657, 0.09090926449391064,
      -0.08332867788896088, 0.0769145145291207, -0.07149910666525114, 0.06685740124451539, -0.061943779177718934,
      0.056600522803879984, -0.0567907556395656, 0.06527312007517978, -0.060020966804571814, 0.026157760455882383,
    ],
    erfLimit: 6,
    logErfc: [
      -1.1283791670955123, -0.636619772367657, -0.10277260329755547, 0.019128446907551083, 0.0002091958790921816,
      -0.0016962151333641381, 0.0005901684121387347, -2.6026113203077735e-5, -6.412062607317872e-5,
      2.902070968378312e-5, -2.3823953985774028e-6, -4.002051214057611e-6, 2.791696507802552e-6, -1.0892552719757019e-6,
      2.948695937124542e-7, -5.704249528013309e-8, 7.523132690501245e-9, -5.539417922187996e-10, -4.300459235852545e-12,
      5.54266588634117e-12, -5.220896566156651e-13, 1.758787093239404e-14,
    ],
    sin: [
      -0.1666666666666663, 0.008333333333321905, -0.00019841269829441055, 2.755731357472019e-6, -2.5050740964968548e-8,
      1.589585696622867e-10,
    ],
    cos: [
      -0.5, 0.04166666666666658, -0.0013888888888871338, 2.4801587287919178e-5, -2.7557313939276476e-7,
      2.0875671246094264e-9, -1.1357127408439857e-11,
    ],
  },
};

/** `(atanh(x) - x - x³ / 3) / x⁵` in powers of `x²`, for `|x| <= 3 - 2√2`. */
export const atanhTail: readonly number[] = [
  0.19999999999999987, 0.14285714285723375, 0.11111111108594993, 0.09090909454084158, 0.0769227726581422,
  0.06668200016792829, 0.05836631475182385, 0.060005660527540985,
];

/** Their sum is π / 2. All but the last have 33 significant bits. */
export const halfPiParts: readonly number[] = [
  1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32,
];

/** The fraction 2 / π in base 2^24, far enough for the largest `f64`. */
export const twoOverPiDigits: readonly number[] = [
  0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163, 0xabdebb, 0xc561b7,
  0x246e3a, 0x424dd2, 0xe00649, 0x2eea09, 0xd1921c, 0xfe1deb, 0x1cb129, 0xa73ee8, 0x8235f5, 0x2ebb44, 0x84e99c,
  0x7026b4, 0x5f7e41, 0x3991d6, 0x398353, 0x39f49c, 0x845f8b, 0xbdf928, 0x3b1ff8, 0x97ffde, 0x5980f, 0xef2f11, 0x8b5a0a,
  0x6d1f6d, 0x367ecf, 0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d, 0x7527ba, 0xc7ebe5, 0xf17b3d, 0x739f7, 0x8a5292, 0xea6bfb,
  0x5fb11f, 0x8d5d08, 0x560330,
];
