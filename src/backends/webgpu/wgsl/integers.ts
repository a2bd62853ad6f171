// 64-bit integers in WGSL, which has none: a `vec2u` holds the low word, then the high one.

export const integerFunctions = `
fn i64_add(a: vec2u, b: vec2u) -> vec2u {
  let low = a.x + b.x;
  return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn i64_subtract(a: vec2u, b: vec2u) -> vec2u {
  return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn i64_negate(a: vec2u) -> vec2u {
  return i64_subtract(vec2u(), a);
}

fn i64_negate_if(a: vec2u, condition: bool) -> vec2u {
  return select(a, i64_negate(a), condition);
}

fn i64_magnitude(a: vec2u) -> vec2u {
  return i64_negate_if(a, i32(a.y) < 0);
}

fn u32_product(a: u32, b: u32) -> vec2u {
  let lower = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let upper = (a & 0xffffu) * (b >> 16u) + (lower & 0xffffu);
  return vec2u(a * b, (a >> 16u) * (b >> 16u) + (lower >> 16u) + (upper >> 16u));
}

fn i64_multiply(a: vec2u, b: vec2u) -> vec2u {
  let low = u32_product(a.x, b.x);
  return vec2u(low.x, low.y + a.x * b.y + a.y * b.x);
}

fn i64_equal(a: vec2u, b: vec2u) -> bool {
  return all(a == b);
}

fn u64_less(a: vec2u, b: vec2u) -> bool {
  return select(a.y < b.y, a.x < b.x, a.y == b.y);
}

fn i64_less(a: vec2u, b: vec2u) -> bool {
  return select(i32(a.y) < i32(b.y), a.x < b.x, a.y == b.y);
}

fn i64_less_equal(a: vec2u, b: vec2u) -> bool {
  return !i64_less(b, a);
}

fn i64_min(a: vec2u, b: vec2u) -> vec2u {
  return select(b, a, i64_less(a, b));
}

fn i64_max(a: vec2u, b: vec2u) -> vec2u {
  return select(b, a, i64_less(b, a));
}

fn i64_shift_left(a: vec2u, count: u32) -> vec2u {
  // Counts are taken modulo 32, so the bits that cross between the words move in two steps.
  let by = count & 31u;
  return select(vec2u(a.x << by, (a.y << by) | ((a.x >> 1u) >> (31u - by))), vec2u(0u, a.x << by), count >= 32u);
}

fn u64_shift_right(a: vec2u, count: u32) -> vec2u {
  let by = count & 31u;
  return select(vec2u((a.x >> by) | ((a.y << 1u) << (31u - by)), a.y >> by), vec2u(a.y >> by, 0u), count >= 32u);
}

fn i64_shift_right(a: vec2u, count: u32) -> vec2u {
  let fill = vec2u(u32(i32(a.y) >> 31u));
  return u64_shift_right(a ^ fill, count) ^ fill;
}

fn u64_leading_zeros(a: vec2u) -> u32 {
  // Of a number that is not 0, by a float's exponent. With the bit below its first cleared, it cannot round up too far.
  let word = select(a.y, a.x, a.y == 0u);
  return select(158u, 190u, a.y == 0u) - (bitcast<u32>(f32(word & ~(word >> 1u))) >> 23u);
}

fn u64_divide(a: vec2u, b: vec2u) -> vec4u {
  // The quotient, then the remainder.
  if ((a.y | b.y) == 0u) {
    return vec4u(a.x / b.x, 0u, a.x % b.x, 0u);
  }
  var quotient = vec2u();
  var rest = a;
  for (var bit = min(i32(u64_leading_zeros(b)), 63) - i32(u64_leading_zeros(a)); bit >= 0; bit--) {
    let part = i64_shift_left(b, u32(bit));
    let fits = !u64_less(rest, part);
    rest = select(rest, i64_subtract(rest, part), fits);
    quotient = i64_shift_left(quotient, 1u) | vec2u(u32(fits), 0u);
  }
  return vec4u(quotient, rest);
}

fn i64_divide(a: vec2u, b: vec2u) -> vec2u {
  return i64_negate_if(u64_divide(i64_magnitude(a), i64_magnitude(b)).xy, i32(a.y ^ b.y) < 0);
}

fn i64_remainder(a: vec2u, b: vec2u) -> vec2u {
  return i64_negate_if(u64_divide(i64_magnitude(a), i64_magnitude(b)).zw, i32(a.y) < 0);
}

fn i64_from_i32(a: i32) -> vec2u {
  return vec2u(u32(a), u32(a >> 31u));
}

fn i32_from_i64(a: vec2u) -> i32 {
  return i32(a.x);
}
`;
