// Large plain matrix products through cuBLAS, in full precision.
import type { Matrices, Product } from "../../abi/device-program.ts";
import { reasonOf } from "../native/foreign.ts";
import { type Bound, bind, CudaError, explainer, type Handle, word } from "./bindings.ts";
import { type Gpu, majorOf } from "./driver.ts";
import { bestMajor, candidates, installation, load } from "./libraries.ts";
import { constants, cublasPrototypes } from "./prototypes.ts";
import { CapturedWork, type Values, type Work } from "./work.ts";

/** Below this many multiplications, the time goes to launching, and our own kernel also does the epilogue. */
const leastMultiplications = 2 ** 24;
const mostInteger = 2 ** 31 - 1;
/** What NVIDIA recommends for Hopper. With none of ours, cuBLAS would allocate inside a graph, where it may not. */
const workspaceBytes = 32 * 2 ** 20;
const elementBytes = { f32: 4, f64: 8 } as const;

interface Addressed {
  readonly address: number;
}

/** cuBLAS is column-major, so it sees the transpose of a matrix whose rows are dense. */
function operand(matrices: Matrices<Addressed, number>, rows: number, columns: number, width: number) {
  const { buffer, start, batchStride, rowStride, columnStride } = matrices;
  const dense = (along: number, length: number, across: number, count: number) => {
    const leading = count === 1 ? length : across;
    return (along === 1 || length === 1) && leading >= length && leading <= mostInteger ? leading : undefined;
  };
  const byRows = dense(columnStride, columns, rowStride, rows);
  const leading = byRows ?? dense(rowStride, rows, columnStride, columns);
  if (!leading || batchStride < 0) return undefined;
  return [byRows ? constants.CUBLAS_OP_N : constants.CUBLAS_OP_T, buffer.address + start * width, leading, batchStride];
}

/** The values of a call, or nothing if the product is small or cuBLAS cannot walk its operands. */
export function valuesOf({ dtype, batch, rows, depth, columns, left, right, result }: Product<Addressed, number>) {
  if (batch * rows * depth * columns < leastMultiplications) return undefined;
  if (Math.max(batch, rows, depth, columns) > mostInteger) return undefined;
  // The transpose of the result is that of the right operand times that of the left.
  const a = operand(right, depth, columns, elementBytes[dtype]);
  const b = operand(left, rows, depth, elementBytes[dtype]);
  return a && b && [columns, rows, depth, batch, ...a, ...b, result.address];
}

export interface Cublas {
  readonly major: number;
  readonly products: Record<Product<Addressed, number>["dtype"], Work>;
}

function productWork(
  gpu: Gpu,
  handle: Handle,
  multiply: Bound<typeof cublasPrototypes>["cublasSgemmStridedBatched"],
  [one, zero]: readonly ArrayBufferView[],
): Work {
  return new CapturedWork(gpu, (values: Values) => {
    const [m, n, k, batch, turnA, a, leadingA, strideA, turnB, b, leadingB, strideB, c] = values.map(Number);
    const [atA, atB, atC] = [a, b, c].map(BigInt);
    multiply(
      handle,
      turnA,
      turnB,
      m,
      n,
      k,
      one,
      atA,
      leadingA,
      strideA,
      atB,
      leadingB,
      strideB,
      zero,
      atC,
      m,
      m * n,
      batch,
    );
  });
}

function start(gpu: Gpu, calls: Bound<typeof cublasPrototypes>): Cublas["products"] {
  const handle = word((out) => calls.cublasCreate_v2(out));
  // The default never rounds to TF32. Setting the stream forgets the workspace, so that comes last.
  calls.cublasSetMathMode(handle, constants.CUBLAS_DEFAULT_MATH);
  calls.cublasSetStream_v2(handle, gpu.stream);
  const workspace = word((out) => gpu.driver.cuMemAlloc_v2(out, workspaceBytes));
  calls.cublasSetWorkspace_v2(handle, workspace, workspaceBytes);
  return {
    f32: productWork(gpu, handle, calls.cublasSgemmStridedBatched, [Float32Array.of(1), Float32Array.of(0)]),
    f64: productWork(gpu, handle, calls.cublasDgemmStridedBatched, [Float64Array.of(1), Float64Array.of(0)]),
  };
}

/** Gives the reason, if there is none that works. Our own kernels then do every product. */
export function openCublas(gpu: Gpu): Cublas | string {
  const best = gpu.capability < 75 ? 12 : bestMajor(majorOf(gpu.version));
  let reason: string | undefined;
  for (const candidate of candidates("cublas").filter(({ major }) => major <= best)) {
    const library = load("cublas", candidate);
    if (typeof library === "string") reason ??= library;
    if (typeof library !== "object") continue;
    try {
      const calls = bind(library, cublasPrototypes, explainer(library, "cublasGetStatusString"));
      return { major: candidate.major, products: start(gpu, calls) };
    } catch (fault) {
      if (!(fault instanceof CudaError)) throw fault;
      reason ??= `${candidate.path} does not start: ${reasonOf(fault)}`;
    }
  }
  return reason ?? `for faster large products, ${installation("cublas", best)}`;
}
