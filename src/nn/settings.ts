// The optional arguments of a layer's or an optimiser's constructor: by position, then by name in a last object.
import { type DType, isFloat } from "../base/dtype.ts";
import { isSize } from "../base/untyped.ts";
import { describe } from "../runtime/entry/coerce.ts";
import { type DTypeName, resolveDType } from "../tensor/elements.ts";
import { isPlainObject } from "../tensor/nest.ts";

/** What a value must be, in words, and the test of it. */
export interface Kind<T> {
  readonly words: string;
  accepts(value: unknown): value is T;
}

const numbers = (words: string, test: (value: number) => boolean): Kind<number> => ({
  words,
  accepts: (value): value is number => typeof value === "number" && test(value),
});

export const whole = numbers("a whole number", Number.isInteger);
export const natural = numbers("a whole number from 0 up", isSize);
export const positive = numbers("a whole number from 1 up", (value) => isSize(value) && value >= 1);
export const finite = numbers("a finite number", Number.isFinite);
export const amount = numbers("a number from 0 up", (value) => value >= 0 && Number.isFinite(value));
export const share = numbers("a number from 0 to 1", (value) => value >= 0 && value <= 1);
export const decay = numbers("a number from 0 up to 1, and not 1", (value) => value >= 0 && value < 1);

export const flag: Kind<boolean> = { words: "true or false", accepts: (value) => typeof value === "boolean" };

export const pairOf = <T>({ words, accepts }: Kind<T>): Kind<readonly [T, T]> => ({
  words: `a pair, each ${words}`,
  accepts: (value): value is [T, T] => Array.isArray(value) && value.length === 2 && value.every(accepts),
});

export const floatType: Kind<DTypeName> = {
  words: "a float type, such as f32",
  // `resolveDType` refuses a name that is none.
  accepts: (value): value is DType => typeof value === "string" && isFloat(resolveDType(value as DTypeName)),
};

export function checked<T>(owner: string, name: string, kind: Kind<T>, value: unknown): T {
  if (kind.accepts(value)) return value;
  const found = typeof value === "number" ? value : describe(value);
  const Fault = typeof value === "number" ? RangeError : TypeError;
  throw new Fault(`\`${owner}\` needs \`${name}\` to be ${kind.words}, and got ${found}`);
}

/** `table` has each setting's kind and default, in the order of their positions. */
export function settingsOf<Settings>(
  owner: string,
  given: readonly unknown[],
  table: { readonly [Name in keyof Settings]: readonly [kind: Kind<Settings[Name]>, usual: unknown] },
): Settings {
  const names = Object.keys(table);
  const last = given.at(-1);
  const named: Readonly<Record<string, unknown>> = isPlainObject(last) ? last : {};
  const placed = named === last ? given.slice(0, -1) : given;
  const takes = names.length > 0 ? `it takes ${names.join(", ")}` : "it takes none";
  const stray = Object.keys(named).find((name) => !names.includes(name));
  if (stray !== undefined) throw new TypeError(`\`${owner}\` has no option \`${stray}\`: ${takes}`);
  if (placed.slice(names.length).some((value) => value !== undefined))
    throw new TypeError(`\`${owner}\` was given too many settings: ${takes}`);
  const entries = Object.entries<readonly [Kind<unknown>, unknown]>(table).map(([name, [kind, usual]], place) => {
    if (placed[place] !== undefined && named[name] !== undefined)
      throw new TypeError(`\`${owner}\` was given \`${name}\` twice`);
    return [name, checked(owner, name, kind, placed[place] ?? named[name] ?? usual)];
  });
  return Object.fromEntries(entries);
}
