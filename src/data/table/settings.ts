// Checks the settings of a table as a user wrote them.
import { closestName } from "../../base/spelling.ts";
import { DataError, isSize, showNames } from "../source.ts";
import type { TableSettings } from "./table.ts";

type Setting<T> = readonly [expected: string, read: (value: unknown) => T | undefined];

function listOf<T>(value: unknown, read: (item: unknown) => T | undefined): T[] | undefined {
  const items = (Array.isArray(value) ? value : [value]).map(read);
  return items.every((item) => item !== undefined) ? items : undefined;
}

const count = (value: unknown) => (isSize(value) ? value : undefined);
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

const settings: { readonly [K in keyof TableSettings]-?: Setting<TableSettings[K]> } = {
  delimiter: ['one character, such as ";" or "\\t"', delimiter],
  decimal: ['"." or ","', (value) => (value === "." || value === "," ? value : undefined)],
  encoding: ['the name of an encoding, such as "utf-8" or "windows-1252"', encoding],
  header: ["the number of a line, or 0 for none", (value) => (typeof value === "boolean" ? +value : count(value))],
  footer: ["a number of rows", count],
  skip: [
    "a list of the numbers of lines, such as [2]",
    (value) => (Array.isArray(value) ? listOf(value, count) : undefined),
  ],
  fill: ["true or false", (value) => (typeof value === "boolean" ? value : undefined)],
  na: ['a list of words, such as ["NA", "-99"]', words],
  text: ['a list of columns, such as ["zip"]', words],
  numbers: ['a list of columns, such as ["age"]', words],
};

export const tableSettingNames: readonly string[] = Object.keys(settings);

/** Throws a `DataError` for the first name or value that is wrong. */
export function tableSettings(given: Readonly<Record<string, unknown>>): TableSettings {
  const known = new Map<string, Setting<unknown>>(Object.entries(settings));
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([name, value]) => {
      const setting = known.get(name);
      if (!setting) {
        const near = name === "sep" ? "delimiter" : closestName(name, tableSettingNames);
        throw new DataError(`a table has no setting \`${name}\``, [
          near ? `help: did you mean \`${near}\`?` : `note: the settings are ${showNames(tableSettingNames, Infinity)}`,
        ]);
      }
      const [expected, read] = setting;
      const checked = read(value);
      if (checked === undefined) throw new DataError(`\`${name}\` must be ${expected}`);
      return [name, checked];
    }),
  );
}
