// Encodes a loop IR module as a Wasm binary.
import { headerBytes } from "../../../abi/memory.ts";
import { present } from "../../../base/invariant.ts";
import * as e from "../../../codegen/loop/expression.ts";
import type { Local, LoopFunction, LoopModule } from "../../../codegen/loop/ir.ts";
import {
  customSections,
  type Exports,
  functionLimits,
  maximumPages,
  parameterAddress,
  type Services,
} from "../layout.ts";
import { Body, type Links } from "./body.ts";
import { Bytes } from "./bytes.ts";
import { apply } from "./expression.ts";
import { emptyBlockType, loads, numberTypeOf, op, type ValueType, valueTypeOf, valueTypes } from "./opcodes.ts";
import { withResumableLoops } from "./resume.ts";
import { writeStatements } from "./statement.ts";

interface FunctionType {
  readonly parameters: readonly ValueType[];
  readonly results: readonly ValueType[];
}

const preamble = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const sections = { custom: 0, type: 1, import: 2, function: 3, export: 7, code: 10 } as const;
const kinds = { function: 0, memory: 2, global: 3 } as const;
const functionTypeTag = 0x60;
const sharedWithMaximum = 3;
const immutable = 0;
const functionNames = 1;

const serviceTypes: Record<keyof Services, FunctionType> = {
  allocate: { parameters: ["f64"], results: ["i32"] },
  free: { parameters: ["i32"], results: [] },
  effect: { parameters: ["i32"], results: ["i32"] },
  workers: { parameters: [], results: ["i32"] },
  launch: { parameters: ["i32", "i32"], results: [] },
};

/** The others come through memory. */
const passedDirectly = (parameters: readonly Local[]): Local[] => parameters.slice(0, functionLimits.parameters);

function pushParameter(body: Body, { type }: Local, position: number): void {
  apply(body, loads[numberTypeOf(type.scalar)], [e.size(0)], 0, parameterAddress(position));
}

const typeOfFunction = ({ parameters, result }: LoopFunction): FunctionType => ({
  parameters: passedDirectly(parameters).map(({ type }) => valueTypeOf(type)),
  results: result ? [valueTypeOf(result)] : [],
});

function encodeFunction(links: Links, { parameters, result, body: statements }: LoopFunction): Uint8Array {
  const body = new Body(links, passedDirectly(parameters));
  for (let position = functionLimits.parameters; position < parameters.length; position++) {
    pushParameter(body, parameters[position], position);
    body.declare(parameters[position]);
  }
  writeStatements(body, statements);
  if (result) body.emit(op.unreachable);
  return body.finish();
}

/** The export `task`: a jump table with one call for each kernel. */
function encodeDispatcher(links: Links, kernels: readonly LoopFunction[]): Uint8Array {
  const parameters = ["kernel", "task", "worker"].map((name): Local => ({ kind: "local", type: e.sizeType, name }));
  const [chosen, ...given] = parameters;
  const body = new Body(links, parameters);
  for (const _ of kernels) body.emit(op.block, emptyBlockType);
  apply(body, op.br_table, [chosen], kernels.length, ...kernels.keys(), kernels.length);
  for (const kernel of kernels) {
    body.emit(op.end);
    for (const [position, parameter] of passedDirectly(kernel.parameters).entries()) {
      if (position < given.length) body.get(given[position]);
      else pushParameter(body, parameter, position);
    }
    body.call(kernel.name);
    body.emit(op.return);
  }
  return body.finish();
}

function joinConstants(data: readonly Uint8Array[]) {
  const joined = new Bytes();
  const dataOffsets = data.map((bytes) => {
    const offset = joined.contents().length;
    joined.raw(bytes).raw(new Uint8Array(headerBytes - (bytes.length % headerBytes)));
    return offset;
  });
  return { constants: joined.contents(), dataOffsets };
}

export function encodeModule(module: LoopModule): Uint8Array<ArrayBuffer> {
  const { manifest, entry, data } = module;
  const functions = withResumableLoops(module.functions);
  const services = Object.keys(serviceTypes);
  const dispatcher = "quoin.task";
  const names = [...services.map((name) => `quoin.${name}`), ...functions.map(({ name }) => name), dispatcher];
  const kernels = functions.filter(({ role }) => role === "kernel");
  const { constants, dataOffsets } = joinConstants(data);
  const links: Links = {
    functions: new Map(names.map((name, index) => [name, index])),
    kernels: new Map(kernels.map(({ name }, index) => [name, index])),
    dataOffsets,
  };
  // Each function has the type with its own index.
  const types: FunctionType[] = [
    ...Object.values(serviceTypes),
    ...functions.map(typeOfFunction),
    { parameters: ["i32", "i32", "i32"], results: [] },
  ];
  const bodies = [...functions.map((each) => encodeFunction(links, each)), encodeDispatcher(links, kernels)];
  const exports: Record<keyof Exports, string> = { entry, task: dispatcher };

  return new Bytes()
    .raw(preamble)
    .section(sections.type, (out) =>
      out.list(types, ({ parameters, results }) => {
        out.byte(functionTypeTag);
        for (const side of [parameters, results]) out.list(side, (type) => out.byte(valueTypes[type]));
      }),
    )
    .section(sections.import, (out) => {
      out.unsigned(services.length + 2);
      for (const [index, name] of services.entries()) out.name("quoin").name(name).byte(kinds.function).unsigned(index);
      out.name("quoin").name("memory").byte(kinds.memory).byte(sharedWithMaximum).unsigned(1).unsigned(maximumPages);
      out.name("quoin").name("constants").byte(kinds.global).byte(valueTypes.i32).byte(immutable);
    })
    .section(sections.function, (out) => out.list(bodies, (_, index) => out.unsigned(services.length + index)))
    .section(sections.export, (out) =>
      out.list(Object.entries(exports), ([name, callee]) => {
        out.name(name).byte(kinds.function);
        out.unsigned(present(links.functions.get(callee), `function ${callee}`));
      }),
    )
    .section(sections.code, (out) => out.list(bodies, (bytes) => out.sized(bytes)))
    .section(sections.custom, (out) =>
      out
        .name("name")
        .section(functionNames, (map) => map.list(names, (name, index) => map.unsigned(index).name(name))),
    )
    .section(sections.custom, (out) =>
      out.name(customSections.manifest).raw(new TextEncoder().encode(JSON.stringify(manifest))),
    )
    .section(sections.custom, (out) => out.name(customSections.constants).raw(constants))
    .contents();
}
