// What the runtimes of `--target js` and `--target wgsl` share: tensors, the platform, defaults and `load`.
import { type DType, type Elements, isStoredOnly } from "../base/dtype.ts";
import type { Tree } from "../runtime/executable.ts";
import { isList, isTensor, type Value } from "../runtime/value.ts";
import type { WebSource } from "../runtime/web.ts";
import { builtIns } from "./built-ins.ts";
import type { Description, FunctionDescription } from "./description.ts";
import { type Platform, webPlatform } from "./platform.ts";

export interface PlainTensor {
  readonly data: Elements;
  readonly shape: readonly number[];
}

/** Where an array's class does not show its element type, a hidden `dtype` keeps it from being taken for another. */
export function plainTensor(dtype: DType, data: Elements, shape: readonly number[]): PlainTensor {
  const tensor = { data, shape: [...shape] };
  return isStoredOnly(dtype) || dtype === "bool" ? Object.defineProperty(tensor, "dtype", { value: dtype }) : tensor;
}

function plainValue(value: Value): Tree<PlainTensor> {
  if (typeof value === "string") return value;
  if (isTensor(value)) return plainTensor(value.dtype, value.data, value.shape);
  if (isList(value)) return value.map(plainValue);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, plainValue(field)]));
}

export const isNode = (): boolean => !!globalThis.process?.versions?.node;

export async function platformOf({ importModule }: Description<unknown>): Promise<Platform> {
  if (!isNode()) return webPlatform;
  // The name says what the module is.
  const { createRequire } = (await importModule("node:module")) as typeof import("node:module");
  builtIns.get = createRequire(process.execPath);
  return (await import("./node-platform.ts")).nodePlatform;
}

export const loaderFor = (description: Description<unknown>) => async (source: WebSource) =>
  plainValue(await (await platformOf(description)).load(source));

type Call<Result> = (...values: unknown[]) => Result;

/** One function of a call for each variant. It fills in literal defaults, and picks the variant that computes the rest. */
export function withDefaults<Result>(
  { parameters, variants }: FunctionDescription<unknown>,
  calls: readonly Call<Result>[],
): Call<Result> {
  if (calls.length === 1 && parameters.every((parameter) => parameter.default === undefined)) return calls[0];
  const omissions = variants.map(({ omits }) => parameters.map(({ name }) => omits.includes(name)));
  return (...given) => {
    const values = [...given];
    for (const [position, parameter] of parameters.entries()) {
      if (values[position] === undefined) values[position] = parameter.default;
    }
    // The first variant omits nothing, and so always fits.
    const chosen = omissions.findLastIndex((omitted) => omitted.every((is, at) => !is || values[at] === undefined));
    return calls[chosen](...values.filter((_, position) => !omissions[chosen][position]));
  };
}
