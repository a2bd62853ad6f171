// Readers, which take a written value to what it means, and combine into the readers of blocks and calls.
import { placeOf, type Span } from "../../base/source.ts";
import type { ParamValue } from "../ir.ts";
import { type Log, meantBy } from "../log.ts";
import { backslashAdvice } from "../syntax/parser.ts";
import { type Argument, type Block, type Entry, showValue, type Value, type Word } from "../syntax/tree.ts";

/** Gives `undefined` once a fault is reported. `what` is how messages speak of the value. */
export type Reader<T> = (value: Value, what: string, log: Log) => T | undefined;

export function refuse(value: Value, what: string, log: Log, wanted: string, ...notes: readonly string[]): undefined {
  if (value.kind === "invalid") return;
  log.report("E1703", value.span, `${what} must be ${wanted} (got ${showValue(value).slice(0, 80)})`, ...notes);
}

export function repeated(log: Log, what: string, span: Span, first: Span): undefined {
  const { file, line } = placeOf(first);
  log.report("E1705", span, `${what} is given twice`, `note: the first is at ${file}:${line}`);
}

export const number =
  (wanted: string, fits: (value: number) => boolean): Reader<number> =>
  (value, what, log) =>
    value.kind === "number" && fits(value.value) ? value.value : refuse(value, what, log, wanted);

export const whole =
  (least: 0 | 1, most: number): Reader<number> =>
  (value, what, log) => {
    const wanted = least === 1 ? "a positive whole number" : "a whole number that is not negative";
    const found = number(wanted, (given) => Number.isInteger(given) && given >= least)(value, what, log);
    return found !== undefined && found > most ? refuse(value, what, log, `at most ${most}`) : found;
  };

export const count = whole(1, 2 ** 31 - 1);
export const positive = number("a positive number", (value) => value > 0);
export const notNegative = number("a number that is not negative", (value) => value >= 0);
export const belowOne = number("at least 0 and below 1", (value) => value >= 0 && value < 1);

export const flag: Reader<boolean> = (value, what, log) => {
  log.guide?.choices("flag", value.span, ["true", "false"]);
  return value.kind === "boolean" ? value.value : refuse(value, what, log, "`true` or `false`");
};

export const textOf = (value: Value): string | undefined =>
  value.kind === "string" || value.kind === "word" ? value.value : undefined;

export const text: Reader<string> = (value, what, log) => {
  const found = textOf(value);
  return found?.trim() ? found : refuse(value, what, log, "a name, or text in quotes");
};

export const path: Reader<string> = (value, what, log) => {
  const found = text(value, what, log);
  return found && /\p{Cc}/u.test(found)
    ? refuse(value, what, log, "free of control characters", backslashAdvice)
    : found;
};

/** `noun` is what each choice is. */
export const oneOf =
  <Choice extends string>(
    noun: string,
    choices: readonly Choice[],
    aliases: ReadonlyMap<string, Choice> = new Map(),
  ): Reader<Choice> =>
  (value, what, log) => {
    log.guide?.choices(noun, value.span, choices);
    const name = textOf(value);
    if (name === undefined) return refuse(value, what, log, `one of ${choices.join(", ")}`);
    return (
      choices.find((choice) => choice === name) ?? aliases.get(name) ?? log.unknown(noun, name, value.span, choices)
    );
  };

/** One item may go without brackets. No two items may have the same `key`. */
export const listOf =
  <T>(item: Reader<T>, key: (item: T) => unknown = (item) => item): Reader<T[]> =>
  (value, what, log) => {
    const items = value.kind === "list" ? value.items : [value];
    if (items.length === 0) return refuse(value, what, log, "a list of one item or more");
    const seen = new Map<unknown, Span>();
    const found = items.map((written) => {
      const read = item(written, value.kind === "list" ? `each item of ${what}` : what, log);
      if (read === undefined) return undefined;
      const first = seen.get(key(read));
      if (first) return repeated(log, `${showValue(written)} in ${what}`, written.span, first);
      seen.set(key(read), written.span);
      return read;
    });
    return found.every((read) => read !== undefined) ? found : undefined;
  };

export interface Field<T> {
  readonly read: Reader<T>;
  /** Absent if the field must be given. */
  readonly otherwise?: T;
}

export const required = <T>(read: Reader<T>): Field<T> => ({ read });

export const optional = <T, Default extends T | null>(read: Reader<T>, otherwise: Default): Field<T | Default> => ({
  read,
  otherwise,
});

export type Fields<Values> = { readonly [Key in keyof Values]: Field<Values[Key]> };

export interface Filled<Values> {
  /** `undefined` if one of them is at fault. */
  readonly values: Values | undefined;
  /** Where a field's value is, if it is given. */
  given(key: keyof Values & string): Span | undefined;
  /** Where a field's value is, or else its owner. */
  at(key: keyof Values & string): Span;
}

interface Owner {
  readonly span: Span;
  /** As in "`train`". */
  readonly title: string;
  /** What it calls a field. */
  readonly noun: string;
}

function fill<Values>(
  fields: Fields<Values>,
  written: readonly { readonly key: Word; readonly value: Value }[],
  owner: Owner,
  log: Log,
): Filled<Values> {
  const table = new Map<string, Field<unknown>>(Object.entries(fields));
  const keys = [...table.keys()];
  log.guide?.fields(owner.span, table);
  const spans = new Map<string, Span>();
  const values = new Map([...table].map(([key, { otherwise }]) => [key, otherwise]));
  const misspelt = new Set<string | undefined>();
  for (const { key, value } of written) {
    const [field, first] = [table.get(key.text), spans.get(key.text)];
    if (!field) {
      log.unknown(owner.noun, key.text, key.span, keys);
      misspelt.add(meantBy(key.text, keys));
    } else if (first) repeated(log, `\`${key.text}\``, key.span, first);
    else {
      spans.set(key.text, value.span);
      values.set(key.text, field.read(value, `\`${key.text}\``, log));
    }
  }
  for (const key of keys) {
    if (values.get(key) !== undefined || spans.has(key) || misspelt.has(key)) continue;
    log.report("E1704", owner.span, `${owner.title} needs \`${key} = …\`, which is missing`);
  }
  const isWhole = [...values.values()].every((value) => value !== undefined);
  return {
    // Each key of `fields` now has a value that its own reader gave.
    values: isWhole ? (Object.fromEntries(values) as Values) : undefined,
    given: (key) => spans.get(key),
    at: (key) => spans.get(key) ?? owner.span,
  };
}

/** A line that lacks its `=` is reported, and stays as an entry so that it is not also missed. */
export function entriesIn({ lines }: Block, log: Log): Entry[] {
  return lines.map((line) => {
    if (line.kind === "entry") return line;
    const { key, values, span } = line;
    if (values.every(({ kind }) => kind !== "invalid")) {
      const advice = `help: write \`${key.text} = ${values.map(showValue).join(" ") || "…"}\``;
      log.report("E1701", span, `expected \`=\` after \`${key.text}\``, advice);
    }
    return { kind: "entry", key, value: { kind: "invalid", span }, span };
  });
}

export const readBlock = <Values>(block: Block, fields: Fields<Values>, log: Log): Filled<Values> =>
  fill(fields, entriesIn(block, log), { span: block.span, title: "this block", noun: "keyword" }, log);

export interface Call {
  readonly name: Word;
  readonly arguments: readonly Argument[];
  readonly span: Span;
}

/** Arguments with no name go to the first fields. Letter case is free in names, for the sake of PyTorch's `T_max`. */
export function readArguments<Values>(call: Call, fields: Fields<Values>, log: Log): Filled<Values> {
  const keys = Object.keys(fields);
  const title = `\`${call.name.text}\``;
  const firstNamed = call.arguments.findIndex(({ key }) => key);
  const written = call.arguments.flatMap(({ key, value }, position) => {
    if (key) return [{ key: { ...key, text: key.text.toLowerCase() }, value }];
    if (position < keys.length && (firstNamed < 0 || position < firstNamed)) {
      return [{ key: { text: keys[position], span: value.span }, value }];
    }
    const note = `note: ${title} takes ${keys.join(", ")}`;
    return log.report("E1703", value.span, `this argument of ${title} needs a name`, note) ?? [];
  });
  return fill(fields, written, { span: call.span, title, noun: `${title} argument` }, log);
}

/** A call of one of some functions. One with no arguments may go without brackets. */
export const callOf =
  <T>(noun: string, functions: Readonly<Record<string, (call: Call, log: Log) => T | undefined>>): Reader<T> =>
  (value, what, log) => {
    const names = Object.keys(functions);
    const { span } = value;
    const bare = textOf(value);
    const call = value.kind === "call" ? value : bare && { name: { text: bare, span }, arguments: [], span };
    if (!call) return refuse(value, what, log, names.map((name) => `${name}(…)`).join(" or "));
    const { name } = call;
    log.guide?.choices(noun, name.span, names);
    return names.includes(name.text) ? functions[name.text](call, log) : log.unknown(noun, name.text, name.span, names);
  };

/** A value as JavaScript has it. A call stays as its text. */
export function plainValue(value: Value): ParamValue {
  if (value.kind === "list") return value.items.map(plainValue);
  return "value" in value ? value.value : showValue(value);
}
