// Nests of tensors: arrays and plain objects, to any depth. Anything else in one is carried along as it is.
import { describe } from "../runtime/entry/coerce.ts";
import { Tensor } from "./tensor.ts";

export type Fields = Readonly<Record<string, unknown>>;

export function isPlainObject(value: unknown): value is Fields {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // An object from another realm has another `Object.prototype`, which has no prototype either.
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

export const mostDepth = 200;

export const tooDeep = (operation: string): TypeError =>
  new TypeError(`\`${operation}\` was given a nest that holds itself, or is more than ${mostDepth} deep`);

/** Changes each tensor of the first nest, given those at the same place in all of them. */
export function mapNests(
  operation: string,
  nests: readonly unknown[],
  change: (tensors: Tensor[]) => unknown,
  path: readonly string[] = [],
): unknown {
  const [first] = nests;
  if (path.length > mostDepth) throw tooDeep(operation);
  const all = <T>(fits: (nest: unknown) => nest is T): T[] =>
    nests.map((nest) => {
      if (fits(nest)) return nest;
      const place = path.length > 0 ? ` at \`${path.join(".")}\`` : "";
      throw new TypeError(`\`${operation}\`: the nests differ${place}: ${describe(first)} and ${describe(nest)}`);
    });
  const inside = (parts: readonly unknown[], name: string) => mapNests(operation, parts, change, [...path, name]);
  if (first instanceof Tensor) return change(all((nest) => nest instanceof Tensor));
  if (Array.isArray(first)) {
    const lists = all((nest): nest is unknown[] => Array.isArray(nest) && nest.length === first.length);
    return first.map((_, item) =>
      inside(
        lists.map((list) => list[item]),
        `${item}`,
      ),
    );
  }
  if (!isPlainObject(first)) return first;
  const records = all(isPlainObject);
  return Object.fromEntries(
    Object.keys(first).map((name) => [
      name,
      inside(
        records.map((record) => record[name]),
        name,
      ),
    ]),
  );
}

export const mapNest = (operation: string, nest: unknown, change: (tensor: Tensor) => unknown): unknown =>
  mapNests(operation, [nest], ([tensor]) => change(tensor));

export function tensorsIn(operation: string, nest: unknown): Tensor[] {
  const found: Tensor[] = [];
  mapNest(operation, nest, (tensor) => found.push(tensor));
  return found;
}

export type Rebuild = (tensors: readonly unknown[]) => unknown;

/** Makes nests like this one from their tensors, in the order of `tensorsIn`. It keeps none of this one's tensors. */
export function rebuilderOf(nest: unknown, counter = { next: 0 }): Rebuild {
  if (nest instanceof Tensor) return tensorAt(counter.next++);
  if (Array.isArray(nest)) return arrayOf(nest.map((item) => rebuilderOf(item, counter)));
  if (!isPlainObject(nest)) return () => nest;
  return recordOf(
    Object.keys(nest),
    Object.values(nest).map((field) => rebuilderOf(field, counter)),
  );
}

const tensorAt =
  (position: number): Rebuild =>
  (tensors) =>
    tensors[position];

const arrayOf =
  (items: readonly Rebuild[]): Rebuild =>
  (tensors) =>
    items.map((item) => item(tensors));

function recordOf(names: readonly string[], fields: readonly Rebuild[]): Rebuild {
  // Copying an object that has every field is faster than adding them one by one.
  const blank = Object.fromEntries(names.map((name): [string, unknown] => [name, undefined]));
  return (tensors) => {
    const record = { ...blank };
    for (let field = 0; field < names.length; field++) record[names[field]] = fields[field](tensors);
    return record;
  };
}
