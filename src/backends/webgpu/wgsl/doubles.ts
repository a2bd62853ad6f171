// IEEE 754's `f64` in integer arithmetic, on the two words of its bits. Slow, but exact: the library computes random
// numbers and an optimiser's scalars in `f64`, so that they are the same on every back end.
//
// A driver compiles a copy of these for every use, so those that are used most make few calls.

export const doubleFunctions = `
struct Scaled {
  // Stands for digits * 2^exponent.
  digits: vec2u,
  exponent: i32,
}

fn scaled_to_top(a: Scaled) -> Scaled {
  let by = u64_leading_zeros(a.digits) & 63u;
  return Scaled(i64_shift_left(a.digits, by), a.exponent - i32(by));
}

fn u64_shift_sticky(a: vec2u, count: i32) -> vec2u {
  // The lowest bit says whether anything was lost. The counts of shifts are taken modulo 32.
  let by = u32(min(count, 63));
  let kept = a >> vec2u(by);
  let lost = (a << vec2u(1u)) << vec2u(~by);
  let near = vec2u(kept.x | lost.y | min(lost.x, 1u), kept.y);
  return select(near, vec2u(kept.y | min(lost.y | a.x, 1u), 0u), by >= 32u);
}

fn scaled_round(a: Scaled, fraction_bits: u32, bias: i32) -> vec3u {
  // The digits of the nearest float, and its exponent field less one: the leading digit, and a carry, step that field.
  let top = scaled_to_top(a);
  let field = top.exponent + 63 + bias;
  let guarded = u64_shift_sticky(top.digits, 61 - i32(fraction_bits) + max(1 - field, 0));
  let low = guarded.x + 1u + ((guarded.x >> 2u) & 1u);
  let high = guarded.y + u32(low < guarded.x);
  let finite = vec3u((low >> 2u) | (high << 30u), high >> 2u, u32(max(field - 1, 0)));
  return select(select(finite, vec3u(0u, 0u, u32(2 * bias + 1)), field > 2 * bias), vec3u(), all(a.digits == vec2u()));
}

fn f64_scaled(a: vec2u) -> Scaled {
  let field = (a.y >> 20u) & 0x7ffu;
  return Scaled(vec2u(a.x, (a.y & 0xfffffu) | (min(field, 1u) << 20u)), i32(max(field, 1u)) - 1075);
}

fn f64_with_sign(magnitude: vec2u, top_bit: u32) -> vec2u {
  return vec2u(magnitude.x, magnitude.y | (top_bit & 0x80000000u));
}

fn f64_nearest(a: Scaled) -> vec2u {
  let rounded = scaled_round(a, 52u, 1023);
  return vec2u(rounded.x, rounded.y + (rounded.z << 20u));
}

fn f32_nearest(a: Scaled) -> u32 {
  let rounded = scaled_round(a, 23u, 127);
  return rounded.x + (rounded.z << 23u);
}

fn f64_special(is_nan: bool) -> vec2u {
  return vec2u(0u, select(0x7ff00000u, 0x7ff80000u, is_nan));
}

fn f64_abs(a: vec2u) -> vec2u {
  return vec2u(a.x, a.y & 0x7fffffffu);
}

fn f64_negate(a: vec2u) -> vec2u {
  return vec2u(a.x, a.y ^ 0x80000000u);
}

fn f64_is_finite(a: vec2u) -> bool {
  return (a.y & 0x7fffffffu) < 0x7ff00000u;
}

fn f64_is_nan(a: vec2u) -> bool {
  return ((a.y & 0x7fffffffu) | min(a.x, 1u)) > 0x7ff00000u;
}

fn f64_is_zero(a: vec2u) -> bool {
  return (a.x | (a.y << 1u)) == 0u;
}

fn f64_rank(a: vec2u) -> vec2u {
  return i64_negate_if(f64_abs(a), i32(a.y) < 0);
}

fn f64_equal(a: vec2u, b: vec2u) -> bool {
  return (all(a == b) & !f64_is_nan(a)) | f64_is_zero(a | b);
}

fn f64_less(a: vec2u, b: vec2u) -> bool {
  return i64_less(f64_rank(a), f64_rank(b)) & !(f64_is_nan(a) | f64_is_nan(b));
}

fn f64_less_equal(a: vec2u, b: vec2u) -> bool {
  return !(i64_less(f64_rank(b), f64_rank(a)) | f64_is_nan(a) | f64_is_nan(b));
}

fn f64_min(a: vec2u, b: vec2u) -> vec2u {
  return select(b, a, f64_less(a, b));
}

fn f64_max(a: vec2u, b: vec2u) -> vec2u {
  return select(b, a, f64_less(b, a));
}

fn f64_add(a: vec2u, b: vec2u) -> vec2u {
  let swaps = select((a.y << 1u) < (b.y << 1u), a.x < b.x, (a.y << 1u) == (b.y << 1u));
  let larger = select(a, b, swaps);
  let x = f64_scaled(larger);
  let y = f64_scaled(select(b, a, swaps));
  let subtracts = i32(a.y ^ b.y) < 0;
  // Three more digits are enough to round by. To subtract is to add the complement and 1.
  let raised = vec2u(y.digits.x << 3u, (y.digits.y << 3u) | (y.digits.x >> 29u));
  let aligned = u64_shift_sticky(raised, x.exponent - y.exponent) ^ vec2u(0u - u32(subtracts));
  let low = (x.digits.x << 3u) + u32(subtracts) + aligned.x;
  let digits = vec2u(low, ((x.digits.y << 3u) | (x.digits.x >> 29u)) + aligned.y + u32(low < aligned.x));
  // Infinities and NaNs have the exponent 972.
  let is_nan = any(x.digits != vec2u(0u, 0x100000u)) | (subtracts & (y.exponent == 972));
  let sum = select(f64_nearest(Scaled(digits, x.exponent - 3)), f64_special(is_nan), x.exponent == 972);
  return f64_with_sign(sum, select(larger.y, a.y & b.y, all(digits == vec2u())));
}

fn f64_subtract(a: vec2u, b: vec2u) -> vec2u {
  return f64_add(a, f64_negate(b));
}

fn f64_multiply(a: vec2u, b: vec2u) -> vec2u {
  let x = scaled_to_top(f64_scaled(a));
  let y = scaled_to_top(f64_scaled(b));
  // The four products of a word and a word, side by side, from their halves.
  let left = x.digits.xxyy;
  let right = y.digits.xyxy;
  let half = vec4u(16u);
  let mask = vec4u(0xffffu);
  let lower = (left >> half) * (right & mask) + (((left & mask) * (right & mask)) >> half);
  let upper = (left & mask) * (right >> half) + (lower & mask);
  let low = left * right;
  let high = (left >> half) * (right >> half) + (lower >> half) + (upper >> half);
  let part = high.x + low.y;
  let lost = part + low.z;
  let middle = vec2u(high.y + u32(part < low.y), high.z + u32(lost < part));
  let digits = i64_add(i64_add(vec2u(low.w, high.w), vec2u(middle.x, 0u)), vec2u(middle.y, 0u));
  let product = f64_nearest(Scaled(digits | vec2u(min(low.x | lost, 1u), 0u), x.exponent + y.exponent + 64));
  let tops = (vec2u(a.y, b.y) & vec2u(0x7fffffffu)) | min(vec2u(a.x, b.x), vec2u(1u));
  let special = f64_special((max(tops.x, tops.y) > 0x7ff00000u) | (min(tops.x, tops.y) == 0u));
  return f64_with_sign(select(special, product, max(tops.x, tops.y) < 0x7ff00000u), a.y ^ b.y);
}

fn f64_divide(a: vec2u, b: vec2u) -> vec2u {
  let x = scaled_to_top(f64_scaled(a));
  let y = scaled_to_top(f64_scaled(b));
  let divisor = u64_shift_right(y.digits, 1u);
  var rest = u64_shift_right(x.digits, 1u);
  var digits = vec2u();
  for (var turn = 0; turn < 56; turn++) {
    let fits = !u64_less(rest, divisor);
    rest = i64_shift_left(select(rest, i64_subtract(rest, divisor), fits), 1u);
    digits = i64_shift_left(digits, 1u) | vec2u(u32(fits), 0u);
  }
  let quotient = f64_nearest(Scaled(digits | vec2u(min(rest.x | rest.y, 1u), 0u), x.exponent - y.exponent - 55));
  let is_nan = f64_is_nan(a) | f64_is_nan(b) | f64_is_zero(a | b) | !(f64_is_finite(a) | f64_is_finite(b));
  let is_special = is_nan | f64_is_zero(b) | !f64_is_finite(a);
  return f64_with_sign(select(select(vec2u(), quotient, f64_is_finite(b)), f64_special(is_nan), is_special), a.y ^ b.y);
}

fn f64_sqrt(a: vec2u) -> vec2u {
  let x = scaled_to_top(f64_scaled(a));
  let odd = x.exponent & 1;
  var unread = u64_shift_right(x.digits, u32(odd));
  var rest = vec2u();
  var digits = vec2u();
  for (var turn = 0; turn < 56; turn++) {
    rest = i64_shift_left(rest, 2u) | vec2u(unread.y >> 30u, 0u);
    unread = i64_shift_left(unread, 2u);
    let trial = i64_shift_left(digits, 2u) | vec2u(1u, 0u);
    let fits = !u64_less(rest, trial);
    rest = select(rest, i64_subtract(rest, trial), fits);
    digits = i64_shift_left(digits, 1u) | vec2u(u32(fits), 0u);
  }
  let root = f64_nearest(Scaled(digits | vec2u(min(rest.x | rest.y, 1u), 0u), ((x.exponent + odd) >> 1u) - 24));
  let is_own_root = f64_is_zero(a) | ((i32(a.y) >= 0) & !f64_is_finite(a));
  return select(select(root, f64_special(true), i32(a.y) < 0), a, is_own_root);
}

fn f64_whole(a: vec2u, rounds_away: bool, rounds_to_nearest: bool) -> vec2u {
  let x = f64_scaled(a);
  let guarded = u64_shift_sticky(i64_shift_left(x.digits, 2u), max(-x.exponent, 0));
  let step = select(select(0u, 3u, rounds_away), 1u + ((guarded.x >> 2u) & 1u), rounds_to_nearest);
  let whole = f64_nearest(Scaled(u64_shift_right(i64_add(guarded, vec2u(step, 0u)), 2u), 0));
  return select(a, f64_with_sign(whole, a.y), x.exponent < 0);
}

fn f64_truncate(a: vec2u) -> vec2u {
  return f64_whole(a, false, false);
}

fn f64_floor(a: vec2u) -> vec2u {
  return f64_whole(a, i32(a.y) < 0, false);
}

fn f64_ceil(a: vec2u) -> vec2u {
  return f64_whole(a, i32(a.y) >= 0, false);
}

fn f64_round(a: vec2u) -> vec2u {
  return f64_whole(a, false, true);
}

fn f64_from_i64(a: vec2u) -> vec2u {
  return f64_with_sign(f64_nearest(Scaled(i64_magnitude(a), 0)), a.y);
}

fn f32_scaled(bits: u32) -> Scaled {
  let field = (bits >> 23u) & 0xffu;
  return Scaled(vec2u((bits & 0x7fffffu) | (min(field, 1u) << 23u), 0u), i32(max(field, 1u)) - 150);
}

fn f64_from_f32(a: f32) -> vec2u {
  let bits = bitcast<u32>(a);
  let is_finite = (bits & 0x7fffffffu) < 0x7f800000u;
  return f64_with_sign(select(f64_special(f32_is_nan(a)), f64_nearest(f32_scaled(bits)), is_finite), bits);
}

fn f32_from_f64(a: vec2u) -> f32 {
  return bitcast<f32>(select(f32_nearest(f64_scaled(a)), 0x7fc00000u, f64_is_nan(a)) | (a.y & 0x80000000u));
}

fn f32_from_i64(a: vec2u) -> f32 {
  return bitcast<f32>(f32_nearest(Scaled(i64_magnitude(a), 0)) | (a.y & 0x80000000u));
}

fn scaled_truncate(a: Scaled, top_bit: u32) -> vec2u {
  let by = u32(min(abs(a.exponent), 63));
  let magnitude = select(i64_shift_left(a.digits, by), u64_shift_right(a.digits, by), a.exponent < 0);
  return i64_negate_if(magnitude, i32(top_bit) < 0);
}

fn i64_from_f32(a: f32) -> vec2u {
  return scaled_truncate(f32_scaled(bitcast<u32>(a)), bitcast<u32>(a));
}

fn i64_from_f64(a: vec2u) -> vec2u {
  return scaled_truncate(f64_scaled(a), a.y);
}
`;
