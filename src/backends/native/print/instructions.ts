// The processor's own instructions for vector operations that C has no operator for, or that GCC would take apart.
// They are reached through builtins, since including <immintrin.h> takes longer than compiling a small module.

import { indices } from "../../../base/lists.ts";
import { bytesOf, type Element, elementBytes, type Prelude, type Variant, type Vector } from "./prelude.ts";

const x86 = (feature: string, builtin: string, write: (callee: string) => string): Variant => ({
  when: `defined(${feature}) && __has_builtin(__builtin_ia32_${builtin})`,
  body: write(`__builtin_ia32_${builtin}`),
});

const returning = (feature: string, builtin: string, operands: string): Variant =>
  x86(feature, builtin, (callee) => `return ${callee}(${operands});`);

export const avx512 = "QUOIN_AVX512";
/** These take twenty cycles over one. */
export const slowMaskedStores =
  "defined(__znver1__) || defined(__znver2__) || (defined(__znver3__) && !defined(QUOIN_AVX512))";
const currentRounding = 4;
const everyLane = -1;

const isWide = ({ element }: Vector): boolean => elementBytes[element] === 8;
const precision = (vector: Vector): string => (isWide(vector) ? "pd" : "ps");
const floatsOf = (vector: Vector): Vector => ({ element: isWide(vector) ? "f64" : "f32", lanes: vector.lanes });

/** An instruction with a 128-bit form under one feature, and a 256-bit form under AVX. */
function upTo256(vector: Vector, feature: string, name: string, write: (callee: string) => string): Variant[] {
  const stem = `${name}${precision(vector)}`;
  if (bytesOf(vector) === 16) return [x86(feature, stem, write)];
  return bytesOf(vector) === 32 ? [x86(feature === "__FMA__" ? feature : "__AVX__", `${stem}256`, write)] : [];
}

/** `operands` are inputs that follow the register `a`, which the instruction overwrites. */
function neon(vector: Vector, instruction: string, result: string, operands: readonly string[]): Variant[] {
  if (bytesOf(vector) > 16) return [];
  const arrangement = `${vector.lanes}${isWide(vector) ? "d" : "s"}`;
  const registers = [0, ...operands.map((_, index) => index + 1)].map((index) => `%${index}.${arrangement}`);
  const output = `"${operands.includes(result) ? "=" : "+"}w"(${result})`;
  const inputs = operands.map((operand) => `"w"(${operand})`).join(", ");
  const body = `__asm__("${instruction} ${registers.join(", ")}" : ${output} : ${inputs});\nreturn ${result};`;
  return [{ when: "defined(__aarch64__)", body }];
}

/** GCC has only the masked form of these, and Clang only the plain one. */
function plain(vector: Vector, name: string, operands: string): Variant[] {
  if (bytesOf(vector) < 64) return upTo256(vector, "__SSE2__", name, (callee) => `return ${callee}(${operands});`);
  const stem = `${name}${precision(vector)}512`;
  return [
    returning(avx512, `${stem}_mask`, `${operands}, a, ${everyLane}, ${currentRounding}`),
    returning(avx512, stem, `${operands}, ${currentRounding}`),
  ];
}

export const extreme = (vector: Vector, name: "min" | "max"): Variant[] => plain(vector, name, "a, b");

export const squareRoot = (vector: Vector): Variant[] => [
  ...plain(vector, "sqrt", "a"),
  ...neon(vector, "fsqrt", "a", ["a"]),
];

export function multiplyAdd(vector: Vector): Variant[] {
  if (bytesOf(vector) === 64) {
    return [returning(avx512, `vfmadd${precision(vector)}512_mask`, `a, b, c, ${everyLane}, ${currentRounding}`)];
  }
  return [
    ...upTo256(vector, "__FMA__", "vfmadd", (callee) => `return ${callee}(a, b, c);`),
    ...neon(vector, "fmla", "c", ["a", "b"]),
  ];
}

const roundings = {
  round: { mode: 8, instruction: "frintn" },
  floor: { mode: 9, instruction: "frintm" },
  ceil: { mode: 10, instruction: "frintp" },
} as const;

export function rounding(vector: Vector, name: keyof typeof roundings): Variant[] {
  const { mode, instruction } = roundings[name];
  if (bytesOf(vector) === 64) {
    return [returning(avx512, `rndscale${precision(vector)}_mask`, `a, ${mode}, a, ${everyLane}, ${currentRounding}`)];
  }
  return [
    ...upTo256(vector, "__SSE4_1__", "round", (callee) => `return ${callee}(a, ${mode});`),
    ...neon(vector, instruction, "a", ["a"]),
  ];
}

export function blend(prelude: Prelude, vector: Vector): Variant[] {
  const [own, floats] = [prelude.type(vector), prelude.type(floatsOf(vector))];
  const write = (callee: string) => `return (${own})${callee}((${floats})b, (${floats})a, (${floats})mask);`;
  return upTo256(vector, "__SSE4_1__", "blendv", write);
}

export function anyLane(prelude: Prelude, mask: Vector): Variant[] {
  if (bytesOf(mask) === 64) return [returning(avx512, `cvt${isWide(mask) ? "q" : "d"}2mask512`, "mask")];
  return upTo256(mask, "__SSE2__", "movmsk", (callee) => `return ${callee}((${prelude.type(floatsOf(mask))})mask);`);
}

const firstLanes = "(1u << count) - 1";

const laneMask = (prelude: Prelude, vector: Vector): string => {
  const element = isWide(vector) ? "i64" : "i32";
  const type = prelude.type({ element, lanes: vector.lanes });
  return `(${type})((${type}){${indices(vector.lanes).join(", ")}} < (${element})count)`;
};

/** The name of an AVX-512 move, and the type that its builtin takes. */
function maskedMove(vector: Vector): { stem: string; as: Vector } {
  const bits = 8 * bytesOf(vector);
  if (vector.element === "u8") return { stem: `dquqi${bits}_mask`, as: { ...vector, element: "char" } };
  if (elementBytes[vector.element] === 2) return { stem: `dquhi${bits}_mask`, as: { ...vector, element: "i16" } };
  return { stem: `u${precision(vector)}${bits}_mask`, as: floatsOf(vector) };
}

export function maskedLoad(prelude: Prelude, vector: Vector): Variant[] {
  if (bytesOf(vector) < 16) return [];
  const { stem, as } = maskedMove(vector);
  const [own, taken] = [prelude.type(vector), prelude.type(as)];
  const masked = x86(
    avx512,
    `load${stem}`,
    (callee) => `return (${own})${callee}(from, (${taken}){0}, ${firstLanes});`,
  );
  if (elementBytes[vector.element] < 4) return [masked];
  const write = (callee: string) => `return (${own})${callee}(from, ${laneMask(prelude, vector)});`;
  return [masked, ...upTo256(vector, "__AVX__", "maskload", write)];
}

export function maskedStore(prelude: Prelude, vector: Vector): Variant[] {
  if (bytesOf(vector) < 16) return [];
  const { stem, as } = maskedMove(vector);
  const value = `(${prelude.type(as)})a`;
  const masked = x86(avx512, `store${stem}`, (callee) => `${callee}(to, ${value}, ${firstLanes});`);
  if (elementBytes[vector.element] < 4) return [masked];
  const write = (callee: string) => `${callee}(to, ${laneMask(prelude, vector)}, ${value});`;
  return [masked, ...upTo256(vector, "__AVX__", "maskstore", write)];
}

/** Conversions that change the width, which GCC 12 does in halves or lane by lane. Clang needs no help with them. */
const conversions: Partial<Record<`${Element} ${Element}`, string>> = {
  "u8 i32": "pmovzxbd",
  "i16 i32": "pmovsxwd",
  "u16 i32": "pmovzxwd",
  "i32 i64": "pmovsxdq",
  "i32 f64": "cvtdq2pd",
  "f32 f64": "cvtps2pd",
  "f64 f32": "cvtpd2ps",
  "f64 i32": "cvttpd2dq",
};

/** The operand `a`, padded to a whole register and in the type that the builtins take. */
function register(prelude: Prelude, from: Vector): string {
  const element = from.element === "u8" ? "char" : from.element === "u16" ? "i16" : from.element;
  const bytes = bytesOf(from);
  const type = prelude.type({ element, lanes: Math.max(bytes, 16) / elementBytes[element] });
  if (bytes >= 16) return `(${type})a`;
  const piece = bytes === 8 ? "i64" : "i32";
  return `(${type})(${prelude.type({ element: piece, lanes: 16 / bytes })}){(${piece})a}`;
}

export function conversion(prelude: Prelude, from: Vector, to: Vector): Variant[] {
  if (to.element === "u8" && bytesOf(from) === 64) {
    const operands = `a, (${prelude.type({ ...to, element: "char" })}){0}, ${everyLane}`;
    return [x86(avx512, "pmovdb512_mask", (callee) => `return (${prelude.type(to)})${callee}(${operands});`)];
  }
  const stem = conversions[`${from.element} ${to.element}`];
  const bits = 8 * Math.max(bytesOf(from), bytesOf(to));
  if (!stem || bytesOf(from) < 4 || (bits === 128 && !stem.startsWith("pmov")) || bits < 128) return [];
  const operand = register(prelude, from);
  const rounds = stem.startsWith("cvt") && from.element !== "i32" ? `, ${currentRounding}` : "";
  const { when, body } =
    bits === 512
      ? returning(avx512, `${stem}512_mask`, `${operand}, (${prelude.type(to)}){0}, ${everyLane}${rounds}`)
      : returning(bits === 256 ? "__AVX2__" : "__SSE4_1__", `${stem}${bits}`, operand);
  return [{ when: `!defined(__clang__) && ${when}`, body }];
}
