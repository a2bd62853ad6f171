// The loop IR: a small typed imperative language with explicit vectors, tails and threads. Back ends only print it.
//
// Host functions allocate, launch kernels, branch, loop and perform effects, on the calling thread. Kernels and routines
// only compute: they never allocate, launch or fail.
import type { Manifest } from "../../abi/manifest.ts";

/** `size` is a signed integer as wide as a `pointer`. Narrower integers are computed on as `i32`. */
export type Scalar = "bool" | "i32" | "i64" | "f32" | "f64" | "size" | "pointer";

/**
 * A scalar has one lane. A vector has `vectorBytes / 4` lanes or `vectorBytes / 8`; only the latter if its elements are
 * 8 bytes wide, so with that count `i32` and `f32` fill half a register. A `bool` vector is a mask, which fits every
 * vector of its lane count. There are no vectors of `size` or `pointer`.
 */
export interface Type {
  readonly scalar: Scalar;
  readonly lanes: number;
}

/** What memory holds. `u8`, `i16` and `u16` are widened to `i32` when loaded, and truncated when stored. */
export type Stored = "u8" | "i16" | "u16" | "i32" | "i64" | "f32" | "f64";

/** Compared by identity; the name is a hint for the reader of generated code, a valid identifier but not unique. */
export interface Local {
  readonly kind: "local";
  readonly type: Type;
  readonly name: string;
}

/** Operands have one type, which is also the result's, unless a row says otherwise. */
export type Operator =
  /** Integers wrap. */
  | "add"
  | "subtract"
  | "multiply"
  | "negate"
  /** Floats, and scalar integers: those truncate, and are never divided by 0, nor the least of them by -1. */
  | "divide"
  /** Scalar integers, under the same conditions. */
  | "remainder"
  /** `a < b ? a : b` and `a > b ? a : b`, so a NaN on either side gives `b`. */
  | "min"
  | "max"
  /** Floats. `a * b + c`, fused if the target can. Nothing else is ever fused. */
  | "multiplyAdd"
  /** Floats. `round` takes halves to the even neighbour. */
  | "abs"
  | "sqrt"
  | "floor"
  | "ceil"
  | "round"
  /** Integers and `bool`. Both sides are evaluated. */
  | "and"
  | "or"
  | "xor"
  | "not"
  /** Integers. The count is a scalar `i32`, below the width. */
  | "shiftLeft"
  | "shiftRight"
  | "shiftRightUnsigned"
  /** Give `bool`, with the operands' lanes. Not for `bool` operands; pointers have only `equal` and `notEqual`. */
  | "equal"
  | "notEqual"
  | "less"
  | "lessEqual"
  /** `(condition, a, b)`, all with the same lanes. Both sides may be evaluated. */
  | "select"
  /**
   * To the expression's type, lane by lane. Integers wrap; `bool` gives 0 or 1; nothing converts to `bool`. A float
   * truncates to an integer: out of range it gives any value, but never traps. `pointer` converts only to and from `i64`.
   */
  | "convert"
  /** The same bits, between `i32` and `f32` or `i64` and `f64`. */
  | "reinterpret"
  /** A scalar in every lane. */
  | "splat"
  /** One scalar for each lane. */
  | "build"
  /** Whether any lane of a mask is set, as a scalar. */
  | "any"
  /** `(pointer, bytes: size)`. */
  | "offset";

/** The elements from `pointer[index]` on. No alignment beyond an element's is promised. */
export interface Access {
  readonly stored: Stored;
  readonly pointer: Expression;
  /** A `size`, in elements. */
  readonly index: Expression;
  /** For the tail of a vector loop: a `size` in `1..=lanes`. Later lanes are not touched, and load as zero. */
  readonly count?: Expression;
}

/** Expressions have no effects, and are evaluated wherever they stand. */
export type Expression =
  | Local
  /** In every lane. `i64` constants are bigints; `bool` is 0 or 1; the only `pointer` is 0. */
  | { readonly kind: "constant"; readonly type: Type; readonly value: number | bigint }
  | {
      readonly kind: "operator";
      readonly type: Type;
      readonly operator: Operator;
      readonly operands: readonly Expression[];
    }
  /**
   * Lanes picked from two vectors of one type, not masks, numbered through the first and on into the second. The result
   * has as many lanes as are picked: one pick gives a scalar.
   */
  | {
      readonly kind: "shuffle";
      readonly type: Type;
      readonly operands: readonly [Expression, Expression];
      readonly picks: readonly number[];
    }
  | { readonly kind: "load"; readonly type: Type; readonly access: Access }
  /** The address of one of the module's constants, 64-byte aligned. */
  | { readonly kind: "data"; readonly type: Type; readonly index: number };

/** What a back end provides to host functions. */
export type Service =
  /** `(bytes: i64) -> pointer`: a block of at least `headerBytes`, aligned to that, or 0 if there is no room. */
  | "allocate"
  /** `(block: pointer)`. */
  | "free"
  /** `(index: i32) -> i32`: performs one of the module's effects on the frame. Anything but 0 means that it failed. */
  | "effect"
  /** `() -> size`: how many workers there can be. It stays the same throughout a call. */
  | "workers";

export type Statement =
  /** A local is in scope to the end of the list that declares it. */
  | { readonly kind: "declare" | "assign"; readonly local: Local; readonly value: Expression }
  | { readonly kind: "store"; readonly access: Access; readonly value: Expression }
  /** Copies `bytes`, a `size`, between regions that do not overlap. */
  | { readonly kind: "copy"; readonly to: Expression; readonly from: Expression; readonly bytes: Expression }
  /** A hint that may be ignored. The address need not be valid. */
  | { readonly kind: "prefetch"; readonly address: Expression }
  | {
      readonly kind: "if";
      readonly condition: Expression;
      readonly whenTrue: readonly Statement[];
      readonly whenFalse: readonly Statement[];
    }
  /** Declares the counter, and runs while it is below `to`. The body changes neither it, nor `to`, nor `step`. */
  | {
      readonly kind: "for";
      readonly counter: Local;
      readonly from: Expression;
      readonly to: Expression;
      readonly step: Expression;
      readonly body: readonly Statement[];
      /** A hint that the bounds are constants, and that a copy of the body for each turn would pay. */
      readonly isUnrolled?: boolean;
    }
  /** Repeats until a `break`, which leaves the innermost `for` or `loop`. */
  | { readonly kind: "loop"; readonly body: readonly Statement[] }
  | { readonly kind: "break" }
  | { readonly kind: "return"; readonly value?: Expression }
  /** Declares `result`, if there is one. */
  | {
      readonly kind: "call";
      readonly callee: string;
      readonly operands: readonly Expression[];
      readonly result?: Local;
    }
  | {
      readonly kind: "service";
      readonly service: Service;
      readonly operands: readonly Expression[];
      readonly result?: Local;
    }
  /**
   * Calls `kernel(task, worker, ...operands)` once for each task below `tasks`, a `size`, in any order and on any
   * workers, and waits for them all. Tasks that run at once have different workers. The operands are scalars.
   * A single task runs on the calling thread, as worker 0; whoever launches more has judged them worth a fork.
   */
  | {
      readonly kind: "launch";
      readonly kernel: string;
      readonly tasks: Expression;
      readonly operands: readonly Expression[];
    }
  /** In a `GpuKernel`, where every thread of the block reaches it: waits for them, and for their stores to shared arrays. */
  | { readonly kind: "barrier" }
  /**
   * In a `GpuKernel`, where every thread of the warp reaches it: declares `result` as the `value`, a scalar that is no
   * `bool`, of the thread whose number is this one's xor `distance`, which is below the warp's size.
   */
  | { readonly kind: "exchange"; readonly result: Local; readonly value: Expression; readonly distance: number };

export interface LoopFunction {
  /** A valid identifier, unique in its module. */
  readonly name: string;
  /**
   * A `routine` depends on its name and the target alone, and calls only routines, so it can be compiled once for many
   * modules. A `kernel` is what `launch` names.
   */
  readonly role: "host" | "kernel" | "routine";
  readonly parameters: readonly Local[];
  readonly result?: Type;
  readonly body: readonly Statement[];
}

export interface LoopModule {
  readonly manifest: Manifest;
  /** The host function `(frame: pointer) -> i32`. `abi/memory.ts` says what is in the frame. */
  readonly entry: string;
  /** In no particular order; they may call one another. */
  readonly functions: readonly LoopFunction[];
  readonly data: readonly Uint8Array[];
}

/** Below 2^31 by room for the steps that threads take past an end before they test for it. */
export const narrowReach = 2 ** 31 - 2 ** 24;

/** Memory that a GPU kernel names. Every access through `pointer` has this `stored` type. */
export interface GpuArray {
  readonly pointer: Local;
  readonly stored: Stored;
}

export interface BufferParameter extends GpuArray {
  readonly isWritten: boolean;
  /** Whether it may be the same memory as another parameter, with one of the two written: an heir, or what it takes over. */
  readonly mayAlias: boolean;
}

/** One for each block, 16-byte aligned and not initialised. It holds `i32`, `i64`, `f32` or `f64`. */
export interface SharedArray extends GpuArray {
  readonly length: number;
}

/**
 * What each thread of a grid of blocks runs. It keeps to a part of the IR that needs no pointers:
 *
 * - The pointer of an access is one of `buffers` or `shared`, and stands nowhere else. There is no `offset`, `data`,
 *   `copy`, `prefetch`, `service`, `launch` or `return`. Routines take and give scalars.
 * - Vectors only move: one of 2 or 4 lanes, and of at most 16 bytes, is loaded into a local and taken apart by `shuffle`s
 *   of one pick, or is a `build` that is stored. Its index is a multiple of its lanes, and it has no `count`.
 * - A store of less than a word leaves its neighbours alone, though other threads may be storing those.
 * - Whether a `barrier` or an `exchange` is reached depends only on `block`, `scalars` and constants.
 * - Both sides of a `select` are safe to evaluate, and no access is out of bounds. A buffer of no elements is not touched.
 * - A `size` of 32 bits is wide enough for a launch in which no buffer's length, no `size` that is passed or is a
 *   constant, and not the number of threads in all, is above `narrowReach`.
 */
export interface GpuKernel {
  /** A valid identifier, unique among the kernels and routines of its program. */
  readonly name: string;
  /** In each block; a multiple of the warp's size. */
  readonly threads: number;
  /** A hint: registers should be spent so that this many blocks fit a multiprocessor at once. */
  readonly residentBlocks?: number;
  /** `size`s that the back end declares: the thread's number in its block, and the block's in the grid. */
  readonly thread: Local;
  readonly block: Local;
  /** Each starts at a multiple of 16 bytes. */
  readonly buffers: readonly BufferParameter[];
  /** Of any type but `bool` and `pointer`. */
  readonly scalars: readonly Local[];
  readonly shared: readonly SharedArray[];
  readonly body: readonly Statement[];
  /** All that it calls, each after those that it calls itself. Kernels that share a routine share the object. */
  readonly routines: readonly LoopFunction[];
}
