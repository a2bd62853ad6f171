// What schedules need to know about a processor.

export interface Target {
  /** The width of a vector register: 16, 32 or 64. */
  readonly vectorBytes: number;
  readonly vectorRegisters: number;
  /** Whether `multiplyAdd` is one instruction, with one rounding. */
  readonly fusedMultiplyAdd: boolean;
  /** The width of `pointer` and `size`: 4 or 8. */
  readonly pointerBytes: number;
  /** Bytes of data cache that one core has at the first and the second level. */
  readonly cacheBytes: readonly [number, number];
}
