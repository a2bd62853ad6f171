// Reads and writes single elements of any type.
#include "tables.h"

static bool is_float(Element element) { return element >= OF_F16; }

static double from_bits(u64 bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static double from_half(Element element, u16 bits) {
  int fraction_bits = element == OF_F16 ? 10 : 7, bias = element == OF_F16 ? 15 : 127;
  int exponent = (bits & 0x7fff) >> fraction_bits, fraction = bits & ((1 << fraction_bits) - 1);
  double unit = from_bits((u64)(1023 + (exponent ? exponent : 1) - bias - fraction_bits) << 52);
  double magnitude = unit * (exponent ? fraction + (1 << fraction_bits) : fraction);
  if (exponent == 2 * bias + 1) magnitude = fraction ? __builtin_nan("") : __builtin_inf();
  return bits >> 15 ? -magnitude : magnitude;
}

// Magnitudes rise with their bits, so the nearest can be searched for.
static u16 to_half(Element element, double value) {
  u16 infinity = element == OF_F16 ? 0x7c00 : 0x7f80, below = 0;
  if (value != value) return 0x7fff;
  double magnitude = __builtin_fabs(value);
  for (u16 step = 0x4000; step; step >>= 1) {
    if (below + step < infinity && from_half(element, below + step) <= magnitude) below += step;
  }
  double low = from_half(element, below);
  double gap = below + 1 < infinity ? from_half(element, below + 1) - low : low - from_half(element, below - 1);
  bool goes_up = magnitude - low > gap / 2 || (magnitude - low == gap / 2 && below % 2);
  return (u16)((__builtin_signbit(value) ? 0x8000 : 0) | (below + goes_up));
}

static i64 integer_at(Element element, const void *data, i64 position) {
  if (element == OF_I64) return ((const i64 *)data)[position];
  if (element == OF_I32) return ((const i32 *)data)[position];
  return element == OF_I16 ? ((const i16 *)data)[position] : ((const u8 *)data)[position];
}

static double float_at(Element element, const void *data, i64 position) {
  if (element == OF_F64) return ((const f64 *)data)[position];
  return element == OF_F32 ? ((const f32 *)data)[position] : from_half(element, ((const u16 *)data)[position]);
}

static void scalar_to_slot(Element element, const void *scalar, i64 *slot) {
  if (is_float(element)) *(f64 *)slot = float_at(element, scalar, 0);
  else *slot = integer_at(element, scalar, 0);
}

static void scalar_from_slot(Element element, const i64 *slot, void *scalar) {
  if (element == OF_F32) *(f32 *)scalar = (f32)(*(const f64 *)slot);
  else if (element == OF_F16 || element == OF_BF16) *(u16 *)scalar = to_half(element, *(const f64 *)slot);
  else memcpy(scalar, slot, (size_t)element_bytes[element]);
}
