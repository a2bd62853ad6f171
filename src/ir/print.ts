// The IR as text, for people.
import type { LeafType } from "../abi/layout.ts";
import { type Dim, type DimName, substitute, variable } from "../dims/dim.ts";
import { showDim, showName } from "../dims/show.ts";
import type { Block, Instruction, IrFunction, Op, Program, Range, Value } from "./ops.ts";
import { blocksOf } from "./traverse.ts";

const elementsShown = 8;

export class Printer {
  private readonly values = new Map<Value, string>();
  private readonly sizes = new Map<DimName, string>();
  private readonly namesakes = new Map<string, number>();

  constructor(private readonly marked?: Instruction) {}

  protected readonly value = (value: Value): string => {
    const name = this.values.get(value) ?? `%${this.values.size}`;
    this.values.set(value, name);
    return name;
  };

  /** Sizes that a user would see under one name get `'2`, `'3` and so on. */
  private readonly size = (name: DimName): string => {
    const known = this.sizes.get(name);
    if (known) return known;
    const plain = showName(name);
    const count = (this.namesakes.get(plain) ?? 0) + 1;
    const shown = count === 1 ? plain : `${plain}'${count}`;
    this.namesakes.set(plain, count);
    this.sizes.set(name, shown);
    return shown;
  };

  private readonly dim = (dim: Dim): string => showDim(substitute(dim, (name) => variable(this.size(name))));

  protected dims(shape: readonly Dim[]): string {
    return `[${shape.map(this.dim).join(", ")}]`;
  }

  private readonly range = ({ start, size, step }: Range): string =>
    `${this.dim(start)} take ${this.dim(size)}${step.key === "1" ? "" : ` by ${this.dim(step)}`}`;

  private type(type: LeafType): string {
    if (type.kind === "tensor") return type.dtype + (type.shape.length > 0 ? this.dims(type.shape) : "");
    return type.kind === "sequence" ? `sequence<${this.type(type.element)}>` : type.kind;
  }

  protected declare(values: readonly Value[]): string {
    return values.map((value) => `${this.value(value)}: ${this.type(value.type)}`).join(", ");
  }

  protected op(op: Op): string {
    switch (op.kind) {
      case "constant":
        return `constant ${op.data.subarray(0, elementsShown).join(" ")}${op.data.length > elementsShown ? " …" : ""}`;
      case "text":
        return `text ${JSON.stringify(op.text)}`;
      case "size":
        return `size ${this.dim(op.size)}`;
      case "bindSize":
        return `bindSize ${this.size(op.name)}`;
      case "map":
        return op.function;
      case "permute":
        return `permute [${op.axes.join(", ")}]`;
      case "slice":
      case "update":
        return `${op.kind} [${op.ranges.map(this.range).join(", ")}]`;
      case "window":
        return `window axis ${op.axis} stride ${this.dim(op.stride)} dilation ${this.dim(op.dilation)}`;
      case "pad":
        return `pad ${this.dims(op.before)}`;
      case "concat":
      case "cumulate":
        return `${op.kind} axis ${op.axis}`;
      case "scatter":
        return `scatter ${op.combine}`;
      case "reduce":
        return `reduce ${op.reduction} [${op.axes.join(", ")}]${op.ties === "first" ? " first" : ""}`;
      case "argsort":
        return op.descending ? "argsort descending" : "argsort";
      case "convolve": {
        const names = ["stride", "padding", "dilation"] as const;
        const settings = names.map((name) => `${name} ${this.dims(op.sizes[name])}`).join(" ");
        return `convolve for ${op.solveFor} ${settings} groups ${this.dim(op.sizes.groups)}`;
      }
      case "composite":
        return `composite ${op.composite.name}`;
      case "fill":
        return `fill ${this.dim(op.length)}`;
      case "get":
      case "set":
        return `${op.kind} [${this.dim(op.index)}]`;
      case "effect":
        return `effect ${"collective" in op.effect.action ? op.effect.action.collective : op.effect.action.kind}`;
      case "for":
        return `for ${this.size(op.index)} in ${this.dim(op.from)}..${this.dim(op.to)}`;
      case "tabulate":
        return `tabulate ${this.size(op.index)} in 0..${this.dim(op.size)}`;
      case "call":
        return `call ${op.callee}${this.dims(op.sizes)}`;
      default:
        return op.kind;
    }
  }

  private instruction(instruction: Instruction, indent: string): string {
    const { op, operands, results } = instruction;
    const head = results.length > 0 ? `${this.declare(results)} = ` : "";
    const call = this.op(op) + (operands.length > 0 ? ` (${operands.map(this.value).join(", ")})` : "");
    const blocks = blocksOf(op).map((block) => ` ${this.block(block, indent)}`);
    return `${indent}${instruction === this.marked ? ">>> " : ""}${head}${call}${blocks.join(" else")}`;
  }

  private block({ parameters, instructions, results }: Block, indent: string): string {
    return [
      parameters.length > 0 ? `{ ${this.declare(parameters)} ->` : "{",
      ...instructions.map((instruction) => this.instruction(instruction, `${indent}  `)),
      `${indent}  yield ${results.map(this.value).join(", ")}`.trimEnd(),
      `${indent}}`,
    ].join("\n");
  }

  function({ name, sizes, body }: IrFunction): string {
    return `function ${name}[${sizes.map(this.size).join(", ")}] ${this.block(body, "")}\n`;
  }
}

export const printFunction = (source: IrFunction, marked?: Instruction): string => new Printer(marked).function(source);

export const printProgram = ({ entry, functions }: Program): string =>
  [entry, ...functions.values()].map((source) => printFunction(source)).join("\n");
