// Prints a GPU kernel and its routines as CUDA C++.
import { InternalError } from "../../base/invariant.ts";
import type { BufferParameter, GpuKernel, Local, LoopFunction } from "../../codegen/loop/ir.ts";
import { type OwnStatement, StatementPrinter } from "../native/print/syntax.ts";
import { Expressions } from "./expressions.ts";
import type { KernelSource, ParameterType } from "./source.ts";

/** Keeps a routine called `exp` apart from CUDA's own. */
const prefix = "quoin_";

function parameterType({ type: { scalar } }: Local): ParameterType {
  if (scalar === "bool") throw new InternalError("a kernel is passed no `bool`");
  return scalar === "pointer" ? "i64" : scalar;
}

class KernelPrinter extends StatementPrinter {
  protected readonly expressions = new Expressions((local) => this.nameOf(local));
  protected override readonly unrolling = ["#pragma unroll"];

  print(kernel: GpuKernel): KernelSource {
    const { name, threads, residentBlocks, buffers, scalars } = kernel;
    const routines = kernel.routines.map((routine) => this.routine(routine));
    const definition = this.definition(kernel);
    const parameters = [...buffers.map(({ pointer }) => pointer), ...scalars].map(parameterType);
    const { isWide } = this.expressions;
    return { name: prefix + name, threads, residentBlocks, parameters, isWide, routines, definition };
  }

  private routine({ name, parameters, result, body }: LoopFunction): string {
    this.names.clear();
    const list = parameters.map((local) => this.declare(local)).join(", ");
    const head = `INLINE ${result ? this.expressions.type(result) : "void"} ${prefix}${name}(${list}) {`;
    return [head, ...this.block(body), "}"].join("\n");
  }

  private definition({ thread, block, buffers, scalars, shared, body }: GpuKernel): string {
    this.names.clear();
    const list = [...buffers.map((buffer) => this.buffer(buffer)), ...scalars.map((local) => this.declare(local))];
    const arrays = shared.map(
      ({ pointer, stored, length }) => `  __shared__ __align__(16) ${stored} ${this.name(pointer)}[${length}];`,
    );
    const place = `  const size ${this.name(thread)} = threadIdx.x, ${this.name(block)} = blockIdx.x;`;
    return [`(${list.join(", ")}) {`, ...arrays, place, ...this.block(body), "}"].join("\n");
  }

  private buffer({ pointer, stored, isWritten, mayAlias }: BufferParameter): string {
    return `${isWritten ? "" : "const "}${stored} *${mayAlias ? "" : "__restrict__ "}${this.name(pointer)}`;
  }

  protected statement(statement: OwnStatement): string {
    const { expressions } = this;
    switch (statement.kind) {
      case "store":
        return `${expressions.store(statement.access, statement.value)};`;
      case "call": {
        const operands = statement.operands.map((operand) => expressions.text(operand));
        return this.yielding(statement.result, `${prefix}${statement.callee}(${operands.join(", ")})`);
      }
      case "barrier":
        return "__syncthreads();";
      case "exchange": {
        const { result, value, distance } = statement;
        return this.yielding(result, `__shfl_xor_sync(0xffffffffu, ${expressions.text(value)}, ${distance})`);
      }
      default:
        throw new InternalError(`a GPU kernel has no \`${statement.kind}\``);
    }
  }
}

export const printKernel = (kernel: GpuKernel): KernelSource => new KernelPrinter().print(kernel);
