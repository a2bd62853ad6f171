// What schedules need to know about a processor.

/** What the lowering of elements and sizes depends on, on a CPU or a GPU. */
export interface Arithmetic {
  /** The width of a vector register: 16, 32 or 64. */
  readonly vectorBytes: number;
  /** Whether `multiplyAdd` is one instruction, with one rounding. */
  readonly fusedMultiplyAdd: boolean;
  /** The width of `pointer` and `size`: 4 or 8. */
  readonly pointerBytes: number;
  /** Whether positions are divided as `i64`s. Those in a tensor that is never stored can pass a `size` of 32 bits. */
  readonly dividesWide?: boolean;
  /** Whether floats are a shading language's: `f64` is emulated, and the driver may regroup sums and products. */
  readonly hasShaderFloats?: boolean;
}

export interface Target extends Arithmetic {
  readonly vectorRegisters: number;
  /** Bytes of data cache that one core has at the first and the second level. */
  readonly cacheBytes: readonly [number, number];
}
