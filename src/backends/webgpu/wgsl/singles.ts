// `f32` as IEEE 754 has it. WGSL lets a driver assume that there is no NaN or infinity, and rearrange sums.

export const singleFunctions = `
fn f32_from_bits(bits: u32) -> f32 {
  // The driver cannot know that this word is zero, and so can assume nothing about the result.
  return bitcast<f32>(bits ^ given.zero);
}

fn f32_opaque(a: f32) -> f32 {
  return f32_from_bits(bitcast<u32>(a));
}

fn f32_is_nan(a: f32) -> bool {
  return (bitcast<u32>(a) & 0x7fffffffu) > 0x7f800000u;
}

fn f32_are_ordered(a: f32, b: f32) -> bool {
  return !(f32_is_nan(a) | f32_is_nan(b));
}

fn f32_equal(a: f32, b: f32) -> bool {
  return (a == b) & f32_are_ordered(a, b);
}

fn f32_less(a: f32, b: f32) -> bool {
  return (a < b) & f32_are_ordered(a, b);
}

fn f32_less_equal(a: f32, b: f32) -> bool {
  return (a <= b) & f32_are_ordered(a, b);
}

fn f32_min(a: f32, b: f32) -> f32 {
  return select(b, a, f32_less(a, b));
}

fn f32_max(a: f32, b: f32) -> f32 {
  return select(b, a, f32_less(b, a));
}

fn f32_subtract(a: f32, b: f32) -> f32 {
  // The elementary functions round by (x + c) - c, which must not become x.
  return f32_opaque(a) - f32_opaque(b);
}

fn f32_negate(a: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(a) ^ 0x80000000u);
}
`;
