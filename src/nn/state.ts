// State dicts: tensors by dotted names, as PyTorch has them.

import { showSizes } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { describe } from "../runtime/entry/coerce.ts";
import { isPlainObject } from "../tensor/nest.ts";
import { noGrad, Tensor } from "../tensor/types/index.ts";
import { flag, settingsOf } from "./settings.ts";

export type StateDict = Record<string, Tensor>;

export type Named<T> = readonly [name: string, value: T];

export interface LoadOptions {
  /** Whether a missing or an unexpected name is an error. True by default. */
  readonly strict?: boolean;
}

export interface LoadReport {
  readonly missing: string[];
  readonly unexpected: string[];
}

/** The items of an array, or the fields of a plain object. */
export const partsOf = (value: unknown): Named<unknown>[] =>
  Array.isArray(value) || isPlainObject(value) ? Object.entries(value) : [];

/** Every value within `parts` under its dotted name, depth first. A value that holds itself is visited once. */
export function* walk(
  parts: Iterable<Named<unknown>>,
  open: (value: unknown) => Iterable<Named<unknown>>,
  above: readonly unknown[] = [],
  prefix = "",
): Generator<Named<unknown>> {
  for (const [name, value] of parts) {
    if (typeof value !== "object" || above.includes(value)) continue;
    yield [prefix + name, value];
    yield* walk(open(value), open, [...above, value], `${prefix}${name}.`);
  }
}

export const tensorsAmong = (values: Iterable<Named<unknown>>): Named<Tensor>[] =>
  [...values].flatMap(([name, value]) => (value instanceof Tensor ? [[name, value] as const] : []));

export const copyOfState = (state: readonly Named<Tensor>[]): StateDict =>
  Object.fromEntries(state.map(([name, value]) => [name, value.detach().to(value.device)]));

const mostListed = 8;

const listed = (what: string, names: readonly string[]): string[] =>
  names.length === 0
    ? []
    : [
        `${what} ${names.slice(0, mostListed).join(", ")}${names.length > mostListed ? `, … (${names.length} in all)` : ""}`,
      ];

/** Changes nothing unless everything fits. `source` is flat, or nested as `load` gives it. */
export function loadState(state: readonly Named<Tensor>[], source: unknown, options: LoadOptions = {}): LoadReport {
  const { strict } = settingsOf("loadStateDict", [options], { strict: [flag, true] });
  if (!Array.isArray(source) && !isPlainObject(source)) {
    const found = source instanceof Promise ? "a promise: `await` it" : describe(source);
    throw new TypeError(`\`loadStateDict\` needs an object of tensors, and got ${found}`);
  }
  const given = new Map(tensorsAmong(walk(partsOf(source), partsOf, [source])));
  const wanted = new Set(state.map(([name]) => name));
  const missing = [...wanted].filter((name) => !given.has(name));
  const unexpected = [...given.keys()].filter((name) => !wanted.has(name));
  const faults = [...listed("missing", missing), ...listed("unexpected", unexpected)];
  if (strict && faults.length > 0) throw new TypeError(`\`loadStateDict\`: the names differ: ${faults.join("; ")}`);
  const writes = state.flatMap(([name, target]) => {
    const from = given.get(name);
    if (!from || showSizes(from.shape) === showSizes(target.shape)) return from ? [{ target, from }] : [];
    const message = `\`loadStateDict\`: \`${name}\` must have shape ${showSizes(target.shape)}, and has ${showSizes(from.shape)}`;
    throw new ShapeError(message, { operation: "loadStateDict" });
  });
  noGrad(() => {
    for (const { target, from } of writes) target.copy(from);
  });
  return { missing, unexpected };
}
