// Calls one function of a program on the tensors of a file, as `quoin run --entry` does.
import { ShapeError } from "../base/shape-error.ts";
import type { SourceFile } from "../base/source.ts";
import { closestName, listNames } from "../base/spelling.ts";
import type { FunctionDefinition } from "../check/tree.ts";
import { fieldsOf, partsOf } from "../check/types/substitute.ts";
import { dtypeOf, type Type } from "../check/types/type.ts";
import { collect, pouredEntry } from "../data/elements.ts";
import { showName } from "../dims/show.ts";
import { entryDefinition } from "../elaborate/index.ts";
import { Effects, remarking } from "../runtime/effects.ts";
import { joinNames } from "../runtime/files/contents.ts";
import { loadUntyped, naming, saveValue } from "../runtime/files/index.ts";
import { family, pourAs } from "../runtime/files/load.ts";
import { showValue } from "../runtime/format.ts";
import { withHostTensors } from "../runtime/storage.ts";
import { isList, isTensor, type Value } from "../runtime/value.ts";
import { UsageError } from "./errors.ts";
import { callable } from "./functions.ts";
import type { Host } from "./host.ts";
import { parseArgument, parseSizes, type TextParameters } from "./parameters.ts";
import { type Compilation, openCompilation, type RunSettings } from "./pipeline.ts";

export interface CallRequest extends RunSettings {
  readonly entry: string;
  readonly input?: string;
  /** Without one, the result is printed, unless it is hidden. */
  readonly output?: string;
  readonly hidesResult?: boolean;
}

function unknown(what: string, name: string, known: readonly string[]): UsageError {
  const near = closestName(name, known);
  const others = known.length > 0 ? `; it has ${listNames(known)}` : "";
  return new UsageError(`${what} \`${name}\`${near ? `; did you mean \`${near}\`?` : others}`);
}

/** Without a name: `main`, or else the top-level statements. */
export function definitionOf({ program }: Pick<Compilation, "program">, name?: string): FunctionDefinition {
  const definition = entryDefinition(program, name);
  if (!definition) throw unknown("the program has no function", name ?? "main", [...program.functions.keys()]);
  return definition;
}

export function checkParameterNames({ name, parameters, generics }: FunctionDefinition, given: TextParameters): void {
  const sizes = generics.filter(({ kind }) => kind === "dim").map((generic) => showName(generic.name));
  const known = [...new Set([...parameters.map(({ binding }) => binding.name), ...sizes])];
  const stray = [...given.keys()].find((key) => !known.includes(key));
  if (stray !== undefined) throw unknown(`\`${name}\` has no parameter`, stray, known);
}

/** A file of one unnamed tensor serves the first of the parameters. */
function byName(contents: Value, first: string | undefined): ReadonlyMap<string | undefined, Value> {
  const isNamed = typeof contents !== "string" && !isTensor(contents) && !isList(contents);
  return new Map(isNamed ? Object.entries(contents) : [[first, contents]]);
}

/** With its elements converted as `load` would. What does not fit the type is left for the call to refuse. */
function converted(value: Value, type: Type | undefined, name: string): Value {
  if (typeof value === "string" || !type) return value;
  if (type.kind === "sized") return converted(value, type.inner, name);
  if (isTensor(value)) {
    const { dtype: from, shape, data } = value;
    const dtype = type.kind === "tensor" ? dtypeOf(type.element) : undefined;
    if (!dtype || dtype === from || family(dtype) !== family(from)) return value;
    return collect(
      dtype,
      shape,
      pourAs(
        pouredEntry(from, shape, (take) => take(data)),
        name,
        dtype,
      ),
    );
  }
  const typeOf = (key: string | number) =>
    type.kind === "record"
      ? fieldsOf(type).find((field) => field.name === key)?.type
      : partsOf(type)[type.kind === "tuple" ? Number(key) : 0];
  const inner = (part: Value, key: string | number) => converted(part, typeOf(key), joinNames(name, key));
  return isList(value)
    ? value.map(inner)
    : Object.fromEntries(Object.entries(value).map(([key, part]) => [key, inner(part, key)]));
}

export async function callEntry(host: Host, file: SourceFile, request: CallRequest): Promise<void> {
  const { entry, input, output, parameters: given = new Map<string, string>() } = request;
  const effects = new Effects(host);
  const compilation = await openCompilation(host, await host.openBackend(request), file, request, effects);
  const definition = definitionOf(compilation, entry);
  checkParameterNames(definition, given);
  const names = definition.parameters.map(({ binding }) => binding.name);
  const loaded =
    input === undefined
      ? undefined
      : byName(
          loadUntyped(host, input, { remark: remarking(host, input) }),
          names.find((name) => !given.has(name)),
        );
  const values = definition.parameters.map(({ binding: { name, type }, default: fallback }) => {
    const written = given.get(name);
    if (written !== undefined) return parseArgument(name, written, type.kind === "text");
    const value = loaded?.get(name);
    if (value !== undefined) return naming(`load "${input}"`, undefined, () => converted(value, type, name));
    if (fallback) return undefined;
    if (!loaded)
      throw new UsageError(`\`${entry}\` needs a value for \`${name}\`: give it with \`--input\` or \`--param\``);
    throw new ShapeError(
      `"${input}" has nothing for parameter \`${name}\` of \`${entry}\`; it holds ${[...loaded.keys()].join(", ") || "nothing"}`,
    );
  });
  const dims = parseSizes(given, names);
  try {
    const out = await withHostTensors((toHost) =>
      callable(compilation, entry, definition, {
        dims,
        isStrict: true,
        wrap: (storage, shape) => toHost({ storage, shape }),
      })(...values),
    );
    if (output !== undefined) saveValue(host, output, /\.(npy|[ct]sv)(\.gz)?$/i.test(output) ? out : { out });
    else if (!request.hidesResult && (!isList(out) || out.length > 0)) host.stdout(`${showValue(out)}\n`);
  } finally {
    effects.finish();
  }
}
