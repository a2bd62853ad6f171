// Tries one random program. Each trial gives a description of the first fault that it finds, or nothing.
import { of } from "../../src/dims/dim.ts";
import type { Backend } from "../../src/driver/host.ts";
import { Builder } from "../../src/ir/builder.ts";
import { Cloner } from "../../src/ir/clone.ts";
import type { Program } from "../../src/ir/ops.ts";
import { typesOf } from "../../src/ir/types.ts";
import { verify } from "../../src/ir/verify.ts";
import { expand } from "../../src/transform/expand.ts";
import { Facts } from "../../src/transform/facts.ts";
import { transform } from "../../src/transform/index.ts";
import { slopes } from "./differences.ts";
import { compiled, compiledBy, difference, opsOf, programOf, run, span } from "./ir.ts";
import type { TestMachine } from "./machines.ts";
import { sizeNames, sizeSets } from "./random-pool.ts";
import { type Recipe, randomInputs, randomProgram } from "./random-program.ts";

/** Expands derivatives and `tabulate` but simplifies nothing around them. */
export function expanded(program: Program): Program {
  const result = { ...program, entry: { ...program.entry, body: expand(program.entry.body, new Facts()) } };
  verify(result);
  return result;
}

export const transformed = (program: Program): Program => transform(program, { verify: true });

/** Inputs for each set of sizes, and what the interpreter makes of them. */
function* samplesOf(source: Program, seed: number, sets: typeof sizeSets) {
  const reference = opsOf(source).some((kind) => kind === "vjp" || kind === "jvp") ? expanded(source) : source;
  for (const sizes of sets) {
    const inputs = randomInputs(typesOf(source.entry.body.parameters), sizes, seed);
    yield { sizes, inputs, expected: run(reference, sizes, inputs) };
  }
}

/** Compares the transformed program, interpreted and on each machine, with the source as the interpreter runs it. */
export function compare(source: Program, seed: number, machines: readonly TestMachine[], sets = sizeSets) {
  const program = transformed(source);
  const runners = machines.map((machine) => ({ name: machine.name, call: compiled(program, machine) }));
  const interpreter: Runner = { name: "the interpreter", call: (sizes, inputs) => run(program, sizes, inputs) };
  return disagreement(source, seed, [interpreter, ...runners], sets);
}

interface Runner {
  readonly name: string;
  readonly call: ReturnType<typeof compiled>;
}

export function disagreement(source: Program, seed: number, runners: readonly Runner[], sets: typeof sizeSets) {
  for (const { sizes, inputs, expected } of samplesOf(source, seed, sets)) {
    for (const { name, call } of runners) {
      const fault = difference(call(sizes, inputs), expected, 2e-4);
      if (fault) return `on ${name} at sizes ${sizes}: ${fault}`;
    }
  }
  return undefined;
}

/** As `compare`, for one back end of the driver, which may be a GPU. */
export async function compareOn(backend: Backend, source: Program, seed: number, sets = sizeSets) {
  const call = await compiledBy(transformed(source), backend);
  for (const { sizes, inputs, expected } of samplesOf(source, seed, sets)) {
    const fault = difference(await call(sizes, inputs), expected, 2e-4);
    if (fault) return `on ${backend.name} at sizes ${sizes}: ${fault}`;
  }
  return undefined;
}

export function randomSource(recipe: Recipe): Program {
  const { types, build } = randomProgram(recipe);
  return programOf(sizeNames, types, build);
}

/** The program with its sizes known, as a call with static sizes compiles it. It still takes them, and ignores them. */
export function specialised(source: Program, sizes: readonly number[]): Program {
  const cloner = new Cloner(new Builder(span));
  for (const [k, name] of sizeNames.entries()) cloner.sizes.set(name, of(sizes[k]));
  const body = cloner.block(source.entry.body);
  return programOf(sizeNames, typesOf(body.parameters), (b, ...inputs) => new Cloner(b).inline(body, inputs));
}

/** Compares both modes of differentiation with central differences. */
export function compareSlopes(recipe: Recipe): string | undefined {
  const subject = randomProgram({ ...recipe, smooth: true });
  const measure = slopes({ ...subject, sizes: sizeNames, prepare: transformed });
  for (const sizes of sizeSets.slice(0, 5)) {
    const [inputs, direction] = [0, 1].map((k) => randomInputs(subject.types, sizes, recipe.seed + k, true));
    const { measured, reverse, forward } = measure(sizes, inputs, direction);
    const isClose = (slope: number) => Math.abs(slope - measured) <= 1e-5 * (1 + Math.abs(measured));
    if (!isClose(reverse) || !isClose(forward)) return `at sizes ${sizes}: ${reverse} and ${forward}, not ${measured}`;
  }
  return undefined;
}
