// The host IR as text, for people: which kernels there are, what each reads and writes, and where each buffer lives.
import { placeOf } from "../../base/source.ts";
import { one } from "../../dims/dim.ts";
import type { IrFunction, Value } from "../../ir/ops.ts";
import { Printer } from "../../ir/print.ts";
import { reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import type { Plan } from "./buffers.ts";
import { type Arena, definedBy, type Region, readBy, type Step, type Work } from "./host-ir.ts";

class PlanPrinter extends Printer {
  private readonly arenas = new Map<Arena, string>();

  private arena(arena: Arena): string {
    const name = this.arenas.get(arena) ?? `arena${this.arenas.size}`;
    this.arenas.set(arena, name);
    return name;
  }

  private kernel({ loops, extents, stores }: Kernel): string {
    const operations = reachable(rootsOf(stores)).flatMap((formula) => {
      if (formula.kind === "reduce") return `reduce ${formula.reduction}`;
      return formula.kind === "map" ? formula.function : [];
    });
    const domain = this.dims(loops.map((loop) => extents.get(loop) ?? one));
    return `over ${domain} { ${[...new Set(operations)].join(", ") || "copy"} }`;
  }

  private work(work: Work, indent: string): string {
    const list = (values: Iterable<Value>) => `(${Array.from(values, this.value).join(", ")})`;
    switch (work.kind) {
      case "kernel":
        return `kernel ${list(readBy(work))} ${this.kernel(work.kernel)}`;
      case "write":
        return `write into ${this.value(work.target)} ${list(readBy(work))} ${this.kernel(work.kernel)}`;
      case "contraction": {
        const { op } = work.instruction;
        const name = op.kind === "dot" ? "product" : this.op(op);
        return `${name} ${list(readBy(work))}${work.epilogue ? ` then ${this.kernel(work.epilogue)}` : ""}`;
      }
      case "instruction": {
        const regions = work.regions.map((region) => ` ${this.region(region, indent)}`);
        return `${this.op(work.instruction.op)} ${list(work.instruction.operands)}${regions.join(" else")}`;
      }
    }
  }

  private step(step: Step, indent: string): string {
    switch (step.kind) {
      case "retain":
      case "release":
        return `${step.kind} ${this.value(step.value)}`;
      case "free":
        return `free ${this.arena(step.arena)}`;
      case "reserve": {
        const { slots, slotOf } = step.arena;
        const tenants = slots.map((_, slot) =>
          [...slotOf].flatMap(([value, own]) => (own === slot ? this.value(value) : [])),
        );
        return `reserve ${this.arena(step.arena)} [${tenants.map((values) => values.join(" ")).join(" | ")}]`;
      }
      default: {
        const results = definedBy(step);
        const { file, line } = placeOf(step.span);
        return `${results.length > 0 ? `${this.declare(results)} = ` : ""}${this.work(step, indent)}  # ${file}:${line}`;
      }
    }
  }

  region({ parameters, steps, results }: Region, indent: string): string {
    return [
      parameters.length > 0 ? `{ ${this.declare(parameters)} ->` : "{",
      ...steps.map((step) => `${indent}  ${this.step(step, `${indent}  `)}`),
      `${indent}  yield ${results.map(this.value).join(", ")}`.trimEnd(),
      `${indent}}`,
    ].join("\n");
  }
}

export const printPlan = ({ name }: IrFunction, { body }: Plan): string =>
  `plan ${name} ${new PlanPrinter().region(body, "")}\n`;
