// Runs cases on a back end, many to one program, and says where Quoin's results are not the oracle's.
import { describe, expect, test, vi } from "vitest";
import type { Backend } from "../../src/driver/host.ts";
import { nodeHost } from "../../src/driver/node/host.ts";
import { Tensor, type Value } from "../../src/index.ts";
import { compileTextWith, fromHostValue } from "../../src/tensor/api.ts";
import { hastyCompiler } from "../support/native.ts";
import { isWhole } from "../support/outside.ts";
import { hostOn, requireBackend } from "../support/programs.ts";
import type { Case, Leaf, Sample } from "./suite.ts";

const backends = isWhole ? (["wasm", "native", "interp"] as const) : (["wasm", "native"] as const);

/** A start of the C compiler costs as much as a few cases, and a much larger function slows it down. */
const casesPerProgram = 16;

function signature(parameters: Case["parameters"], result: string, where: string): string {
  return `(${parameters.map((parameter) => parameter.join(": ")).join(", ")}) -> ${result} ${where && `where ${where}`}`;
}

/** Each case is a function, and `together` calls them all, each with parameters and sizes of its own. */
function programOf(cases: readonly Case[]): string {
  const apart = cases.map(({ parameters, sizes, result, where }, position) => {
    const own = new Set([...sizes, ...parameters.map(([name]) => name)]);
    const rename = (text: string) => text.replace(/\w+/g, (word) => (own.has(word) ? `${word}_${position}` : word));
    return {
      parameters: parameters.map(([name, type]) => [rename(name), rename(type)] as const),
      result: rename(result),
      where: rename(where),
    };
  });
  const whole = signature(
    apart.flatMap(({ parameters }) => parameters),
    `(${apart.map(({ result }) => `${result},`).join(" ")})`,
    apart.flatMap(({ where }) => where || []).join(", "),
  );
  const calls = apart.map(({ parameters }, position) => `case_${position}(${parameters.map(([name]) => name)}),`);
  const functions = cases.map(
    ({ parameters, result, where, body }, position) =>
      `fn case_${position}${signature(parameters, result, where)} { ${body} }`,
  );
  return [...functions, `fn together${whole} = (${calls.join(" ")})`].join("\n");
}

function tensorsIn(value: Value): Tensor[] {
  if (value instanceof Tensor) return [value];
  return typeof value === "string" ? [] : Object.values(value).flatMap(tensorsIn);
}

const onHost = async (x: Tensor) => fromHostValue({ dtype: x.dtype, shape: x.shape, data: await x.read() }) as Tensor;

const showType = ({ dtype, shape }: Pick<Leaf, "dtype" | "shape">) => `${dtype}[${shape.join(", ")}]`;

function difference(found: Tensor, expected: Leaf): string | undefined {
  if (showType(found) !== showType(expected)) return `is ${showType(found)}, not ${showType(expected)}`;
  const { values, relative, absolute } = expected;
  const unsettled = new Set(expected.unsettled);
  const elements = values instanceof BigInt64Array ? found.toVector("i64") : found.toVector("f64");
  const place = elements.findIndex((element, k) => {
    const wanted = values[k];
    if (unsettled.has(k) && !Number.isFinite(element)) return false;
    if (typeof wanted === "bigint" || !Number.isFinite(wanted)) return !Object.is(element, wanted);
    return !(Math.abs(Number(element) - wanted) <= absolute + relative * Math.abs(wanted));
  });
  return place < 0 ? undefined : `has ${elements[place]} at ${place}, not ${values[place]}`;
}

function faultsIn({ label, expected }: Sample, found: readonly Tensor[]): string[] {
  if (found.length !== expected.length) return [`${label}: ${found.length} results, not ${expected.length}`];
  return expected.flatMap((leaf, k) => {
    const fault = difference(found[k], leaf);
    return fault ? [`${label}: result ${k} ${fault}`] : [];
  });
}

async function run(cases: readonly Case[], backend: Backend): Promise<string[]> {
  type Functions = { together(...inputs: Tensor[]): Value[] | Promise<Value[]> };
  const { functions } = await compileTextWith<Functions>(hostOn(backend), programOf(cases));
  const faults = cases.map((): string[] => []);
  const rounds = Math.max(...cases.map(({ samples }) => samples.length));
  for (let round = 0; round < rounds; round++) {
    const drawn = cases.map(({ samples }) => samples[round % samples.length]);
    const inputs = drawn.flatMap((sample) => sample.inputs);
    const results = await functions.together(
      ...inputs.map(({ values, shape, dtype }) => new Tensor(values, shape, "cpu", dtype)),
    );
    for (const [k, sample] of drawn.entries()) {
      if (round >= cases[k].samples.length) continue;
      faults[k].push(...faultsIn(sample, await Promise.all(tensorsIn(results[k]).map(onHost))));
    }
  }
  return cases.flatMap(({ name }, k) => faults[k].map((fault) => `${name}: ${fault}`));
}

/** When a program cannot be compiled or stops, its halves are tried, to name the case that is at fault. */
export async function faultsOf(cases: readonly Case[], backend: Backend): Promise<string[]> {
  try {
    return await run(cases, backend);
  } catch (error) {
    const middle = cases.length >> 1;
    const halves = middle > 0 ? [cases.slice(0, middle), cases.slice(middle)] : [];
    const faults: string[] = [];
    for (const half of halves) faults.push(...(await faultsOf(half, backend)));
    return faults.length > 0 ? faults : [`${cases.map(({ name }) => name).join("; ")}: ${error}`];
  }
}

/** Declares a test for each few cases of a group, on each back end. */
export function judge(cases: readonly Case[]): void {
  for (const group of new Set(cases.map((each) => each.group))) {
    const members = cases.filter((each) => each.group === group);
    describe(group, () => {
      for (let first = 0; first < members.length; first += casesPerProgram) {
        const few = members.slice(first, first + casesPerProgram);
        test.for(backends)(`cases ${first + 1} to ${first + few.length} on %s`, async (backend, context) => {
          requireBackend(backend, context);
          if (!isWhole) vi.stubEnv("CC", hastyCompiler);
          const faults = await faultsOf(few, await nodeHost.openBackend({ backend }));
          expect(faults.length, faults.join("\n")).toBe(0);
        });
      }
    });
  }
}
