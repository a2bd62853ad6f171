// The GPU kernels of one program. Those that come out the same, but for what they are passed, are one object.
import { invariant, present } from "../../base/invariant.ts";
import { Code } from "../loop/code.ts";
import { storedBytes } from "../loop/expression.ts";
import type { GpuKernel, LoopFunction, Statement } from "../loop/ir.ts";
import { everyStatement } from "../loop/outline.ts";
import type { GpuTarget } from "./target.ts";

export class Catalogue {
  readonly code: Code<GpuTarget>;
  /** For the kernels that divide positions in 64 bits. */
  readonly wideCode: Code<GpuTarget>;
  private readonly kernels = new Map<string, GpuKernel>();

  constructor(target: GpuTarget) {
    this.code = new Code(target);
    this.wideCode = new Code({ ...target, dividesWide: true });
  }

  /** `key` is the outline of the body. The name is only a hint, to which a number is added. */
  enter(key: string, draft: Omit<GpuKernel, "routines">): GpuKernel {
    const { name, threads, buffers, shared, body } = draft;
    const whole = `${threads} ${buffers.map(({ mayAlias }) => mayAlias)} ${shared.map(({ length }) => length)} ${key}`;
    const known = this.kernels.get(whole);
    if (known) return known;
    const bytes = shared.reduce((total, { stored, length }) => total + length * storedBytes[stored], 0);
    invariant(bytes <= this.code.target.sharedBytes, `${name} needs ${bytes} bytes of shared memory`);
    const kernel = { ...draft, name: `${name}_${this.kernels.size}`, routines: [...new Set(this.calledBy(body))] };
    this.kernels.set(whole, kernel);
    return kernel;
  }

  private calledBy(body: readonly Statement[]): LoopFunction[] {
    const names = new Set(everyStatement(body).flatMap((each) => (each.kind === "call" ? each.callee : [])));
    return [...names].flatMap((callee) => {
      const routine = present(
        [...this.code.functions, ...this.wideCode.functions].find(({ name }) => name === callee),
        `the routine ${callee}`,
      );
      return [...this.calledBy(routine.body), routine];
    });
  }
}
