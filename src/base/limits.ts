// How large a program or a file may be. docs/limits.md states each, and a test holds it to this table.

const mebibyte = 2 ** 20;

export const limits = {
  sourceBytes: 16 * mebibyte,
  tokens: 2_000_000,
  nesting: 256,
  operatorChain: 1024,
  files: 10_000,
  definitionChain: 100,
  matchArms: 256,
  /** Each nests what follows it. */
  earlyExits: 256,
  chunks: 1024,
  typeParts: 100_000,
  dimensionTerms: 4096,
  dimensionFactors: 256,
  dimensionCharacters: 20_000,
  stagedSteps: 20_000,
  stagedCalls: 200,
  /** In Z3's own steps, so that verdicts do not depend on the machine's speed. */
  solverSteps: 250_000,
  instructions: 500_000,
  derivativeOrder: 12,
  recursionVariants: 256,
  callDepth: 10_000,
  /** Views are taken through a list of offsets, and V8 aborts the process on a list much longer than this. */
  interpretedElements: 2 ** 26,
  /** In the arrays that `tensor` is given, and that `toArray` gives, for the same reason. */
  listedElements: 2 ** 26,
  /** A longer trace could not be compiled. */
  tracedOperations: 100_000,

  modelBytes: mebibyte,
  modelNesting: 32,
  modelImportDepth: 64,
  substitutions: 100_000,
  layerWeights: 2 ** 31 - 1,
  /** Of all rows together, so that every back end can hold them. */
  trainingInputs: 2 ** 29,
  sweepRuns: 10_000,

  npyHeaderBytes: mebibyte,
  directoryBytes: 16 * mebibyte,
  storedRank: 64,
  dataNesting: 64,
  jsonBytes: 64 * mebibyte,
  textBytes: 256 * mebibyte,
  streamBytes: 1024 * mebibyte,
  unpackedBytes: 512 * mebibyte,
  unpackedRatio: 100,
  rowBytes: 8 * mebibyte,
  columns: 200_000,
} as const;

/** For a whole number of mebibytes. */
export const showBytes = (bytes: number): string => `${bytes / mebibyte} MiB`;

/** From a stage that no longer knows the places of the source. */
export class ProgramTooLarge extends Error {}
