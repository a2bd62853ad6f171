// A device program as text, for people: what is launched, what the host computes, and where it must read back.
import type { Body, DeviceFunction, Port, Register, ScalarLine, Step } from "../../abi/device-program.ts";
import { showDim, showName } from "../../dims/show.ts";
import type { DeviceModule } from "./index.ts";

const register = (number: Register): string => `r${number}`;

const list = (registers: readonly Register[]): string => `(${registers.map(register).join(", ")})`;

const ports = (all: readonly Port[]): string =>
  `(${all.map((port) => `${register(port.register)} on ${port.side}`).join(", ")})`;

function formula(lines: readonly ScalarLine[], position = lines.length - 1): string {
  const line = lines[position];
  switch (line.kind) {
    case "literal":
      return line.value;
    case "register":
      return register(line.register);
    case "size":
      return showDim(line.size);
    case "map":
      return `${line.function}(${line.operands.map((operand) => formula(lines, operand)).join(", ")})`;
    case "convert":
      return `${line.dtype}(${formula(lines, line.operand)})`;
  }
}

class ProgramPrinter {
  constructor(private readonly module: DeviceModule) {}

  private body({ steps, results }: Body): string {
    const lines = steps.map((step) => `${"result" in step ? `${register(step.result)} = ` : ""}${this.step(step)}`);
    if (results.length > 0) lines.push(`yield ${list(results)}`);
    return lines.length > 0 ? `{\n${lines.join("\n").replace(/^/gm, "  ")}\n}` : "{}";
  }

  private step(step: Step): string {
    switch (step.kind) {
      case "allocate": {
        const bytes = step.bytes.map(showDim).join(" or ");
        return `allocate ${bytes} bytes${step.heir === undefined ? "" : `, or take over ${register(step.heir)}`}`;
      }
      case "constant":
        return `constant ${step.constant}`;
      case "own":
      case "read":
      case "upload":
      case "move":
        return `${step.kind} ${register(step.source)}`;
      case "retain":
      case "release":
        return `${step.kind} ${register(step.register)}`;
      case "launch": {
        const { name, threads } = this.module.kernels[step.kernel];
        const scalars = step.scalars.map((each) => ("size" in each ? showDim(each.size) : register(each.register)));
        const operands = [...step.buffers.map(register), ...scalars].join(", ");
        return `launch ${name}(${operands}) in ${showDim(step.groups)} groups of ${threads}`;
      }
      case "product": {
        const { left, right, result } = step.product;
        const [after, otherwise] = [step.after, step.otherwise].map((steps) => this.body({ steps, results: [] }));
        return `if a library multiplies ${list([left.buffer, right.buffer])} into ${register(result)} ${after} else ${otherwise}`;
      }
      case "compute":
        return formula(step.lines);
      case "bindSize":
        return `${showName(step.name)} = ${register(step.source)}`;
      case "text":
        return JSON.stringify(step.text);
      case "sequence":
        return `sequence ${list(step.elements)}`;
      case "fill":
        return `fill ${showDim(step.length)} with ${register(step.element)}`;
      case "length":
        return `length ${register(step.sequence)}`;
      case "get":
        return `${step.vacates ? "take" : "get"} ${register(step.sequence)}[${showDim(step.index)}]`;
      case "set":
        return step.index
          ? `set ${register(step.sequence)}[${showDim(step.index)}] to ${register(step.element)}`
          : `push ${list([step.sequence, step.element])}`;
      case "effect": {
        const { kind } = this.module.program.effects[step.effect].action;
        return `${kind} ${ports(step.operands)}${step.results.length > 0 ? ` -> ${ports(step.results)}` : ""}`;
      }
      case "if": {
        const results = step.results.length > 0 ? `${list(step.results)} = ` : "";
        return `${results}if ${register(step.condition)} ${this.body(step.whenTrue)} else ${this.body(step.whenFalse)}`;
      }
      case "for":
      case "while": {
        const head =
          step.kind === "for" ? `for ${showName(step.index)} in ${showDim(step.from)}..${showDim(step.to)}` : "while";
        return `${head} with ${list(step.carried)} = ${list(step.initial)} ${this.body(step.body)}`;
      }
      case "call":
        return `${list(step.results)} = call function${step.callee} ${list(step.operands)}`;
    }
  }

  function({ parameters, steps, results }: DeviceFunction, position: number): string {
    const name = position === 0 ? this.module.program.signature.name : `function${position}`;
    return `plan ${name} ${ports(parameters)} -> ${ports(results)} ${this.body({ steps, results: [] })}\n`;
  }
}

export function printDeviceProgram(module: DeviceModule): string {
  const printer = new ProgramPrinter(module);
  return module.program.functions.map((source, position) => printer.function(source, position)).join("\n");
}
