// What each PTX instruction does, after NVIDIA's "Parallel Thread Execution ISA". A register holds 64 bits, and only
// those of an instruction's type count.
#include <cmath>

#include "emulator.h"

namespace {

using Run = decltype(Instruction::run);
using i128 = __int128;
#define ALWAYS inline __attribute__((always_inline))

ALWAYS i64 extended(u64 bits, Type type) {
  int spare = 64 - type.bits;
  return type.kind == Type::SIGNED ? (i64)(bits << spare) >> spare : (i64)(bits << spare >> spare);
}

// The number itself, also where it is unsigned and above 2^63.
ALWAYS i128 exact(u64 bits, Type type) {
  return type.kind == Type::SIGNED ? (i128)extended(bits, type) : (i128)(u64)extended(bits, type);
}

template <class Float> ALWAYS Float floatOf(u64 bits) {
  Float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <class Float> ALWAYS u64 bitsOf(Float value) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

ALWAYS double wide(u64 bits, Type type) { return type.bits == 32 ? floatOf<float>(bits) : floatOf<double>(bits); }

#define RAW(k) thread.registers[in.operand[k]]
#define INT(k) (u64) extended(RAW(k), in.type)
#define EXACT(k) exact(RAW(k), in.type)
#define COUNT(k) (u32) RAW(k)
#define DO(...) [](Thread & thread, const Instruction &in) -> const Instruction * { __VA_ARGS__; return &in + 1; }
#define GIVES(...) DO(RAW(0) = (u64)(__VA_ARGS__))
#define WAITS(why) [](Thread & thread, const Instruction &) -> const Instruction * { return thread.state = Thread::why, nullptr; }
#define WITH(Float, ...) \
  DO([[maybe_unused]] Float a = floatOf<Float>(RAW(1)), b = floatOf<Float>(RAW(2)), c = floatOf<Float>(RAW(3)); \
     RAW(0) = bitsOf<Float>(__VA_ARGS__))
#define FLOATS(name, ...) {name ".f32", WITH(float, __VA_ARGS__)}, {name ".f64", WITH(double, __VA_ARGS__)}

// One bit for each outcome that makes a comparison true.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
template <class Number> ALWAYS int order(Number a, Number b) { return a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED; }

enum { AS_IT_IS, TO_NEAREST, TO_ZERO, DOWN, UP };

struct Mode {
  const char *name;
  u8 value;
};

const Mode modes[] = {
    {"eq", EQUAL}, {"ne", LESS | GREATER}, {"lt", LESS}, {"le", LESS | EQUAL}, {"gt", GREATER}, {"ge", GREATER | EQUAL},
    {"lo", LESS}, {"ls", LESS | EQUAL}, {"hi", GREATER}, {"hs", GREATER | EQUAL},
    {"equ", 8 | EQUAL}, {"neu", 8 | LESS | GREATER}, {"ltu", 8 | LESS}, {"leu", 8 | LESS | EQUAL}, {"gtu", 8 | GREATER},
    {"geu", 8 | GREATER | EQUAL}, {"num", LESS | EQUAL | GREATER}, {"nan", UNORDERED},
    {"rni", TO_NEAREST}, {"rzi", TO_ZERO}, {"rmi", DOWN}, {"rpi", UP},
};

u64 convert(u64 bits, const Instruction &in) {
  bool givesFloat = in.type.kind == Type::FLOAT;
  if (in.source.kind != Type::FLOAT) {
    i128 value = exact(bits, in.source);
    return !givesFloat ? extended(value, in.type) : in.type.bits == 32 ? bitsOf((float)value) : bitsOf((double)value);
  }
  double x = wide(bits, in.source);
  x = in.mode == TO_NEAREST ? nearbyint(x) : in.mode == TO_ZERO ? trunc(x) : in.mode == DOWN ? floor(x) : in.mode == UP ? ceil(x) : x;
  if (givesFloat) return in.type.bits == 32 ? bitsOf((float)x) : bitsOf(x);
  bool isSigned = in.type.kind == Type::SIGNED;
  if (x != x) return in.source.bits == 64 || in.type.bits == 64 ? 1ull << (in.type.bits - 1) : 0;
  i128 end = (i128)1 << (in.type.bits - isSigned), least = isSigned ? -end : 0;
  return x >= (double)end ? end - 1 : x <= (double)least ? least : (i128)x;
}

i128 divisor(i128 value) {
  if (!value) fail(CUDA_ERROR_LAUNCH_FAILED, "an integer is divided by zero");
  return value;
}

u64 lowBits(u32 count) { return count >= 64 ? ~0ull : (1ull << count) - 1; }

u64 field(u64 value, u8 start, u8 length, Type type) {
  u64 shifted = type.kind == Type::SIGNED ? (i64)value >> (start > 63 ? 63 : start) : start > 63 ? 0 : value >> start;
  return length ? extended(shifted, {type.kind, length > 64 ? (u8)64 : length}) : 0;
}

u32 permute(u32 a, u32 b, u32 picks) {
  u64 bytes = (u64)b << 32 | a;
  u32 result = 0;
  for (int k = 0; k < 4; k++, picks >>= 4) {
    u8 byte = bytes >> 8 * (picks & 7);
    result |= (u32)(u8)(picks & 8 ? (int8_t)byte >> 7 : byte) << 8 * k;
  }
  return result;
}

// A NaN gives way to a number, and -0 is below 0.
template <class Float> Float least(Float a, Float b) { return a == b && std::signbit(b) ? b : std::fmin(a, b); }

ALWAYS void load(Thread &thread, const Instruction &in) {
  u32 width = in.type.bits / 8;
  const u8 *from = reach(thread, in.space, RAW(in.lanes) + in.offset, width, in.lanes, nullptr);
  for (int lane = 0; lane < in.lanes; lane++, from += width) {
    u64 bits = width == 4 ? *(const u32 *)from : width == 8 ? *(const u64 *)from : width == 2 ? *(const uint16_t *)from : *from;
    RAW(lane) = extended(bits, in.type);
  }
}

ALWAYS void store(Thread &thread, const Instruction &in) {
  u32 width = in.type.bits / 8;
  u8 bytes[40];
  for (int lane = 0; lane < in.lanes; lane++) memcpy(bytes + lane * width, &RAW(1 + lane), 8);
  memcpy(reach(thread, in.space, RAW(0) + in.offset, width, in.lanes, bytes), bytes, width * in.lanes);
}

void repack(Thread &thread, const Instruction &in) {
  u32 bits = in.type.bits / in.lanes;
  u64 whole = in.mode ? RAW(in.lanes) : 0;
  for (int lane = 0; lane < in.lanes; lane++) {
    if (in.mode) RAW(lane) = whole >> lane * bits;
    else whole |= (RAW(1 + lane) & lowBits(bits)) << lane * bits;
  }
  if (!in.mode) RAW(0) = whole;
}

ALWAYS u64 windowOf(Space space) { return space == SHARED ? sharedWindow : space == LOCAL ? localWindow : 0; }
ALWAYS u64 joined(u32 low, u32 high) { return (u64)high << 32 | low; }

const struct {
  const char *name;
  Run run;
} table[] = {
    {"mov", GIVES(RAW(1))},
    {"mov.parts", DO(repack(thread, in))},
    {"ld", DO(load(thread, in))},
    {"st", DO(store(thread, in))},
    {"cvta", GIVES(RAW(1) + windowOf(in.space))},
    {"cvta.to", GIVES(RAW(1) - windowOf(in.space))},
    {"cvt", GIVES(convert(RAW(1), in))},
    {"selp", GIVES(RAW(3) & 1 ? RAW(1) : RAW(2))},
    {"setp", GIVES((order(EXACT(1), EXACT(2)) & in.mode) != 0)},
    {"setp.f32", GIVES((order(floatOf<float>(RAW(1)), floatOf<float>(RAW(2))) & in.mode) != 0)},
    {"setp.f64", GIVES((order(floatOf<double>(RAW(1)), floatOf<double>(RAW(2))) & in.mode) != 0)},

    {"add", GIVES(RAW(1) + RAW(2))},
    {"sub", GIVES(RAW(1) - RAW(2))},
    {"neg", GIVES(-RAW(1))},
    {"abs", GIVES(EXACT(1) < 0 ? -RAW(1) : RAW(1))},
    {"mul.lo", GIVES(RAW(1) * RAW(2))},
    {"mul.wide", GIVES(INT(1) * INT(2))},
    {"mul.hi", GIVES((unsigned __int128)EXACT(1) * EXACT(2) >> in.type.bits)},
    {"mad.lo", GIVES(RAW(1) * RAW(2) + RAW(3))},
    {"mad.wide", GIVES(INT(1) * INT(2) + RAW(3))},
    {"div", GIVES(EXACT(1) / divisor(EXACT(2)))},
    {"rem", GIVES(EXACT(1) % divisor(EXACT(2)))},
    {"min", GIVES(EXACT(1) < EXACT(2) ? RAW(1) : RAW(2))},
    {"max", GIVES(EXACT(1) > EXACT(2) ? RAW(1) : RAW(2))},
    {"and", GIVES(RAW(1) & RAW(2))},
    {"or", GIVES(RAW(1) | RAW(2))},
    {"xor", GIVES(RAW(1) ^ RAW(2))},
    {"not", GIVES(~RAW(1))},
    {"shl", GIVES(COUNT(2) > 63 ? 0 : RAW(1) << COUNT(2))},
    {"shr", GIVES(EXACT(1) >> (COUNT(2) > 64 ? 64 : COUNT(2)))},
    {"shf.l.wrap", GIVES(joined(RAW(1), RAW(2)) << (COUNT(3) & 31) >> 32)},
    {"shf.r.wrap", GIVES(joined(RAW(1), RAW(2)) >> (COUNT(3) & 31))},
    {"bfe", GIVES(field(INT(1), RAW(2), RAW(3), in.type))},
    {"bfi", DO(u64 mask = lowBits((u8)RAW(4)) << (u8)RAW(3); RAW(0) = (RAW(2) & ~mask) | (RAW(1) << (u8)RAW(3) & mask))},
    {"prmt", GIVES(permute(RAW(1), RAW(2), RAW(3)))},
    {"popc", GIVES(__builtin_popcountll(INT(1)))},
    {"clz", GIVES(INT(1) ? __builtin_clzll(INT(1)) - (64 - in.type.bits) : in.type.bits)},

    FLOATS("add", a + b),
    FLOATS("sub", a - b),
    FLOATS("mul", a * b),
    FLOATS("div", a / b),
    FLOATS("rcp", 1 / a),
    FLOATS("fma", std::fma(a, b, c)),
    FLOATS("sqrt", std::sqrt(a)),
    FLOATS("neg", -a),
    FLOATS("abs", std::fabs(a)),
    FLOATS("copysign", std::copysign(b, a)),
    FLOATS("min", least(a, b)),
    FLOATS("max", -least(-a, -b)),
    FLOATS("min.NaN", a != a || b != b ? NAN : least(a, b)),
    FLOATS("max.NaN", a != a || b != b ? NAN : -least(-a, -b)),

    {"bra", [](Thread &, const Instruction &in) { return &in + in.offset; }},
    {"ret", WAITS(ENDED)},
    {"bar.sync", WAITS(AT_BARRIER)},
    {"barrier.sync", WAITS(AT_BARRIER)},
    {"shfl.sync.bfly", WAITS(AT_SHUFFLE)},
};

Run named(const std::string &name) {
  static std::map<std::string, Run> byName;
  if (byName.empty()) {
    for (auto &row : table) byName[row.name] = row.run;
  }
  return byName[name];
}

bool isOneOf(const std::string &word, std::initializer_list<const char *> words) {
  for (const char *each : words) {
    if (word == each) return true;
  }
  return false;
}

} // namespace

void decode(Instruction &in, const std::vector<std::string> &words) {
  std::string name = words[0], whole = name;
  for (size_t k = 1; k < words.size(); k++) {
    const std::string &word = words[k];
    const Mode *mode = nullptr;
    for (const Mode &each : modes) mode = word == each.name && isOneOf(name, {"setp", "cvt"}) ? &each : mode;
    whole += "." + word;
    if (word == "pred") in.type = {Type::UNSIGNED, 1};
    else if (strchr("usbf", word[0]) && isdigit(word[1]) && word != "f16" && word.size() <= 3) {
      Type::Kind kind = word[0] == 'f' ? Type::FLOAT : word[0] == 's' ? Type::SIGNED : Type::UNSIGNED;
      (in.type.bits ? in.source : in.type) = {kind, (u8)atoi(word.c_str() + 1)};
    } else if (mode) in.mode = mode->value;
    else if (word == "global") in.space = GLOBAL;
    else if (word == "shared") in.space = SHARED;
    else if (word == "local") in.space = LOCAL;
    else if (word == "param") in.space = PARAMETER;
    else if (!isOneOf(word, {"rn", "v2", "v4", "nc", "uni", "aligned"})) name += "." + word;
  }
  bool isFloat = in.type.kind == Type::FLOAT, onlyMoves = isOneOf(name, {"mov", "ld", "st", "selp", "cvt"});
  if (name == "mov" && in.lanes > 1) name = "mov.parts";
  if (isFloat && !onlyMoves) name += in.type.bits == 32 ? ".f32" : ".f64";
  in.run = named(name);
  if (!in.run) fail(CUDA_ERROR_INVALID_PTX, "line %u: the emulator does not know `%s`", in.line, whole.c_str());
}
