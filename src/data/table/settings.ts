// Checks the settings of a table as a user wrote them.
import { closestName } from "../../base/spelling.ts";
import { isSize } from "../../base/untyped.ts";
import { DataError, showNames } from "../source.ts";
import type { TableSettings } from "./table.ts";

/** What `load` takes: also which columns make up a matrix. */
export interface LoadSettings extends TableSettings {
  readonly columns?: readonly string[];
  readonly without?: readonly string[];
  /** Whether a text column becomes one column of 0s and 1s for each of its labels. */
  readonly one_hot?: boolean;
}

type Setting<T> = readonly [expected: string, read: (value: unknown) => T | undefined];

function listOf<T>(value: unknown, read: (item: unknown) => T | undefined): T[] | undefined {
  const items = (Array.isArray(value) ? value : [value]).map(read);
  return items.every((item) => item !== undefined) ? items : undefined;
}

const count = (value: unknown) => (isSize(value) ? value : undefined);
const flag = (value: unknown) => (typeof value === "boolean" ? value : undefined);
const words = (value: unknown) =>
  listOf(value, (item) => (typeof item === "string" || typeof item === "number" ? `${item}` : undefined));

function delimiter(value: unknown): string | undefined {
  if (value === "\\t" || value === "tab") return "\t";
  return typeof value === "string" && /^[^"\r\n\d]$/.test(value) ? value : undefined;
}

function encoding(value: unknown): string | undefined {
  try {
    return typeof value === "string" ? new TextDecoder(value).encoding : undefined;
  } catch {
    return undefined;
  }
}

type Rules<Settings> = { readonly [K in keyof Settings]-?: Setting<Settings[K]> };

const tableRules: Rules<TableSettings> = {
  delimiter: ['one character, such as ";" or "\\t"', delimiter],
  decimal: ['"." or ","', (value) => (value === "." || value === "," ? value : undefined)],
  encoding: ['the name of an encoding, such as "utf-8" or "windows-1252"', encoding],
  header: ["the number of a line, or 0 for none", (value) => (typeof value === "boolean" ? +value : count(value))],
  footer: ["a number of rows", count],
  skip: [
    "a list of the numbers of lines, such as [2]",
    (value) => (Array.isArray(value) ? listOf(value, count) : undefined),
  ],
  fill: ["true or false", flag],
  na: ['a list of words, such as ["NA", "-99"]', words],
  text: ['a list of columns, such as ["zip"]', words],
  numbers: ['a list of columns, such as ["age"]', words],
};

const selectionRules: Rules<Omit<LoadSettings, keyof TableSettings>> = {
  columns: ['a list of columns, such as ["age", "mass"]', words],
  without: ['a list of columns, such as ["id"]', words],
  one_hot: ["true or false", flag],
};

export const tableSettingNames: readonly string[] = Object.keys(tableRules);

type Given = Readonly<Record<string, unknown>>;

/** These two throw a `DataError` for the first name or value that is wrong. */
export const tableSettings = (given: Given): TableSettings => checked(given, tableRules);
export const loadSettings = (given: Given): LoadSettings => checked(given, { ...tableRules, ...selectionRules });

function checked(given: Given, rules: Readonly<Record<string, Setting<unknown>>>): Given {
  const known = new Map(Object.entries(rules));
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([name, value]) => {
      const setting = known.get(name);
      if (!setting) {
        const near = name === "sep" ? "delimiter" : closestName(name, known.keys());
        throw new DataError(`a table has no setting \`${name}\``, [
          near ? `help: did you mean \`${near}\`?` : `note: the settings are ${showNames([...known.keys()], Infinity)}`,
        ]);
      }
      const [expected, read] = setting;
      const setTo = read(value);
      if (setTo === undefined) throw new DataError(`\`${name}\` must be ${expected}`);
      return [name, setTo];
    }),
  );
}
