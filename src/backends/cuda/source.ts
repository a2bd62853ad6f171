// Kernels as CUDA C++, and a file that holds some of them. It includes no header, and needs no flag.

/** An address is an `i64`. */
export type ParameterType = "i32" | "i64" | "size" | "f32" | "f64";

/** Plain data: it survives JSON. */
export interface KernelSource {
  readonly name: string;
  readonly threads: number;
  readonly residentBlocks?: number | undefined;
  readonly parameters: readonly ParameterType[];
  /** Whether it needs a `size` of 64 bits, whatever it is passed. */
  readonly isWide: boolean;
  /** The definitions of all that it calls, callees first. */
  readonly routines: readonly string[];
  /** What follows its name: the parameters and the body. */
  readonly definition: string;
}

const preamble = `typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define INLINE static __device__ __forceinline__

// Aligned as a whole, so that it moves in one instruction.
template <class Element, int lanes> struct alignas(lanes * sizeof(Element)) Vector {
  Element lane[lanes];
};

template <class To, class From, int lanes> INLINE Vector<To, lanes> converted(Vector<From, lanes> a) {
  Vector<To, lanes> result;
#pragma unroll
  for (int k = 0; k < lanes; k++) result.lane[k] = (To)a.lane[k];
  return result;
}

// Unlike min and max, these give b if either is a NaN.
template <class Number> INLINE Number lesser(Number a, Number b) { return a < b ? a : b; }
template <class Number> INLINE Number greater(Number a, Number b) { return a > b ? a : b; }

// Unlike *, this is never fused with a sum.
INLINE f32 times(f32 a, f32 b) { return __fmul_rn(a, b); }
INLINE f64 times(f64 a, f64 b) { return __dmul_rn(a, b); }`;

/** Arithmetic in 32 bits takes half the instructions and half the registers. */
export const sizeTypes = (isWide: boolean): string =>
  isWide ? "typedef i64 size;\ntypedef u64 usize;" : "typedef i32 size;\ntypedef u32 usize;";

/** The kernels of one file may come from several programs, so their own names could clash. */
export const symbolOf = ({ name }: KernelSource, position: number): string => `${name}_${position}`;

export function fileOf(kernels: readonly KernelSource[], sizes: string, linkage = 'extern "C"'): string {
  const definitions = kernels.map((kernel, position) => {
    const bounds = kernel.residentBlocks ? `${kernel.threads}, ${kernel.residentBlocks}` : kernel.threads;
    return `${linkage} __global__ void __launch_bounds__(${bounds}) ${symbolOf(kernel, position)}${kernel.definition}`;
  });
  return `${[preamble, sizes, ...new Set(kernels.flatMap(({ routines }) => routines)), ...definitions].join("\n\n")}\n`;
}
