// A function of a program as a JavaScript function, which compiles what each call needs the first time it is needed.

import { ShapeError } from "../base/shape-error.ts";
import type { FunctionDefinition } from "../check/tree.ts";
import { substituteValue } from "../check/types/substitute.ts";
import type { GenericValue } from "../check/types/type.ts";
import { constant, type DimName, variablesOf } from "../dims/dim.ts";
import { showName } from "../dims/show.ts";
import { staticSizes } from "../elaborate/index.ts";
import { type Callable, entryFunction, promising } from "../runtime/entry/index.ts";
import type { EventualExecutable, Wrap } from "../runtime/executable.ts";
import { isDim } from "../shapes/axes.ts";
import { Generics, type Sighting, sameSightings } from "./generics.ts";
import { type Compilation, keyOfVariant, type Variant } from "./pipeline.ts";

/** After this many sets of static sizes, one version with run-time sizes serves all further ones. */
export const maxSpecialisations = 32;

export interface CallSettings<Tensor> {
  /** Sizes by the names that users see. They are static, and settle what the arguments leave open. */
  readonly dims: Readonly<Record<string, number>>;
  /** Whether `dims` are meant for this one function, so that its arguments may not say otherwise. */
  readonly isStrict?: boolean;
  readonly wrap: Wrap<Tensor>;
}

export function callable<Tensor>(
  compilation: Compilation,
  name: string,
  definition: FunctionDefinition,
  settings: CallSettings<Tensor>,
): Callable<Tensor> {
  const { parameters } = definition;
  const generics = new Generics(definition, settings.dims);
  const bySizes = (variant: Variant) => sizedCallable(compilation, definition, variant, settings);
  if (generics.isEmpty && !parameters.some((parameter) => parameter.default)) return bySizes({ name });

  const known = new Map<string, Callable<Tensor>>();
  let last: { sightings: readonly Sighting[]; omitted: readonly boolean[]; call: Callable<Tensor> } | undefined;
  return (...values) => {
    const sightings = generics.observe(values);
    const omitted = parameters.map((parameter, position) => !!parameter.default && values[position] === undefined);
    if (!last || !sameSightings(last.sightings, sightings) || last.omitted.some((was, i) => was !== omitted[i])) {
      const defaulted = new Set(
        parameters.filter((_, position) => omitted[position]).map(({ binding }) => binding.name),
      );
      const variant = { name, fixed: generics.solve(sightings), defaulted };
      const key = keyOfVariant(variant);
      const call = known.get(key) ?? bySizes(variant);
      known.set(key, call);
      // Without their values, which must not outlive the call.
      last = { sightings: sightings.map((sighting) => ({ ...sighting, value: undefined })), omitted, call };
    }
    return last.call(...values.filter((_, position) => !omitted[position]));
  };
}

/** For a variant in which only sizes are still open. */
function sizedCallable<Tensor>(
  compilation: Compilation,
  definition: FunctionDefinition,
  variant: Variant,
  { dims, isStrict, wrap }: CallSettings<Tensor>,
): Callable<Tensor> {
  const signature = compilation.signature(variant);
  const wanted = staticSizes(definition);
  const settled = [...(variant.fixed ?? [])];
  const inStaticRuns = new Set<DimName>();
  for (const [name, value] of settled) {
    if (value.kind === "axes" && wanted.has(name))
      for (const dim of value.axes.filter(isDim)) variablesOf(dim, inStaticRuns);
  }
  const statics = signature.sizes.filter(
    (name) => wanted.has(name) || inStaticRuns.has(name) || Object.hasOwn(dims, showName(name)),
  );

  const specialised = new Map<string, EventualExecutable>();
  let general: EventualExecutable | undefined;

  function select(sizes: ReadonlyMap<DimName, number>): EventualExecutable {
    const values = statics.map((name) => sizes.get(name) ?? 0);
    for (const [k, name] of statics.map(showName).entries()) {
      if (!isStrict || !Object.hasOwn(dims, name) || dims[name] === values[k]) continue;
      throw new ShapeError(
        `${name} is given as ${dims[name]}, but the arguments of \`${definition.name}\` make it ${values[k]}`,
      );
    }
    const key = values.join();
    const found = specialised.get(key);
    if (found) return found;
    if (specialised.size >= maxSpecialisations) {
      general ??= compilation.executable(variant);
      return general;
    }
    const constants = new Map(
      statics.map((name, i): [string, GenericValue] => [name, { kind: "dim", dim: constant(values[i]) }]),
    );
    const fixed = new Map([
      ...constants,
      ...settled.map(([name, value]) => [name, substituteValue(value, constants)] as const),
    ]);
    const executable = compilation.executable({ ...variant, fixed });
    specialised.set(key, executable);
    return executable;
  }

  return entryFunction({ signature, given: dims, wrap, select });
}

/** Every function of the program. Each is prepared when it is first read, so that those never called cost nothing. */
export function callables<Tensor>(
  compilation: Compilation,
  settings: CallSettings<Tensor>,
): Readonly<Record<string, Callable<Tensor>>> {
  const functions: Record<string, Callable<Tensor>> = {};
  const finish = (call: Callable<Tensor>) => (compilation.backend.isAsynchronous ? promising(call) : call);
  for (const [name, definition] of compilation.program.functions) {
    let prepared: Callable<Tensor> | undefined;
    const get = () => {
      prepared ??= finish(callableOrRefusal(() => callable(compilation, name, definition, settings)));
      return prepared;
    };
    Object.defineProperty(functions, name, { enumerable: true, get });
  }
  return functions;
}

/** A function that cannot be an entry, such as one that takes a function, says so when it is called. */
function callableOrRefusal<Tensor>(prepare: () => Callable<Tensor>): Callable<Tensor> {
  try {
    return prepare();
  } catch (fault) {
    return () => {
      throw fault;
    };
  }
}
