// Describes a data file as Quoin source that loads it. All that is not code is a comment, so the whole can be pasted.
import { elementCount } from "../../base/dtype.ts";
import { isObject } from "../../base/untyped.ts";
import { impostorOf } from "../../data/impostors.ts";
import { type DataFile, type FileSystem, openBytes, openData } from "../../data/open.ts";
import { type ByteSource, DataError, type Entries } from "../../data/source.ts";
import { showText } from "../../data/table/cells.ts";
import type { LoadSettings } from "../../data/table/settings.ts";
import { type ClearColumn, missingCode, type Table } from "../../data/table/table.ts";
import { nameTree } from "../../runtime/files/contents.ts";
import { naming } from "../../runtime/files/index.ts";
import { advising, columnOfField, isMatrix, isTruthColumn, openTable } from "../../runtime/files/tables.ts";
import { Declarations } from "./declarations.ts";
import { fieldFor, jsonOutline, type LeaveOut, type Outline, tensorOutline, treeOutline } from "./outline.ts";

/** `type` is absent if nothing in the file can be loaded. */
interface Description {
  readonly comments: readonly string[];
  readonly declarations: readonly string[];
  readonly binding: string;
  readonly type: string | undefined;
}

/** A text column with more labels than this is not a set of categories. */
const maxLabels = 64;
/** More columns of numbers than this are a matrix, as pixels are. */
const maxFields = 64;
const maxLeftOut = 12;

const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Whatever a file names, it stays inside the comment, and does nothing to the terminal. */
const comment = (text: string): string => `// ${text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ")}`;

const quoted = (text: string): string =>
  `"${text.replace(/["\\]/g, "\\$&").replace(/\p{Cc}/gu, (control) => `\\u{${control.charCodeAt(0).toString(16)}}`)}"`;

function describeOutline(
  binding: string,
  typeName: string,
  outlineOf: (leaveOut: LeaveOut) => Outline | undefined,
): Description {
  const leftOut = new Map<string, string>();
  const outline = outlineOf((name, reason) => void leftOut.set(name, reason));
  const declarations = new Declarations();
  const type = outline && declarations.write(outline, typeName);
  const comments = Array.from(leftOut, ([name, reason]) => `left out ${name ? `\`${name}\`` : "all of it"}: ${reason}`);
  if (comments.length > maxLeftOut) comments.splice(maxLeftOut, Infinity, `and ${comments.length - maxLeftOut} more`);
  return { comments, declarations: declarations.texts, binding, type };
}

function describeNamed(entries: Entries): Description {
  const tensors = [...entries.values()].filter((entry) => typeof entry !== "string");
  const elements = tensors.reduce((sum, { shape }) => sum + elementCount(shape), 0);
  const shards = new Set(tensors.map(({ shard }) => shard)).size;
  const summary = `${counted(tensors.length, "tensor")}, ${counted(elements, "element")}${shards > 1 ? `, in ${shards} shards` : ""}`;
  const found = describeOutline("checkpoint", "Checkpoint", (leaveOut) => treeOutline(nameTree(entries), "", leaveOut));
  return { ...found, comments: [summary, ...found.comments] };
}

function columnType(column: ClearColumn): { type: string; notes: string[] } {
  const missing =
    column.kind === "number"
      ? column.values.reduce((count, value) => count + +Number.isNaN(value), 0)
      : column.codes.reduce((count, code) => count + +(code === missingCode), 0);
  const notes = missing > 0 ? [`${missing} missing`] : [];
  if (column.kind === "number") {
    return { type: column.values.length > 0 && column.values.every(Number.isSafeInteger) ? "i64[N]" : "f32[N]", notes };
  }
  const { labels, codes } = column;
  if (missing === 0 && isTruthColumn(column)) return { type: "bool[N]", notes };
  const areCategories = labels.length <= maxLabels && labels.length < codes.length;
  const shown = labels.toSorted().slice(0, 8).map(showText).join(", ") + (labels.length > 8 ? ", ..." : "");
  return {
    type: missing === 0 && areCategories ? `index<${labels.length}>[N]` : "[str; N]",
    notes: [areCategories ? shown : counted(labels.length, "distinct text"), ...notes],
  };
}

function describeColumns(table: Table): string {
  const taken = new Set<string>();
  const lines = table.columns.flatMap((column, position) => {
    if (column.kind === "unclear") {
      const settings = column.fault.remedies.map(([condition, setting]) => `  ${condition}: ${setting}`);
      return [`left out: ${column.fault.message}`, ...settings].map(comment);
    }
    const name = [fieldFor(column.name.toLowerCase()), `column${position + 1}`].find(
      (field) => field !== "_" && !taken.has(field) && columnOfField(table, field) === column,
    );
    if (!name) return [comment(`left out \`${column.name}\`: no field can have that name`)];
    taken.add(name);
    const { type, notes } = columnType(column);
    const all = name === column.name.toLowerCase() ? notes : [showText(column.name), ...notes];
    return [`${name}: ${type},${all.length > 0 ? ` ${comment(all.join("; "))}` : ""}`];
  });
  if (taken.size === 0)
    throw table.columns.find((column) => column.kind === "unclear")?.fault ?? new DataError("it has no columns");
  return `type Table<N> is {\n${lines.map((line) => `    ${line}\n`).join("")}};`;
}

function describeTable(source: ByteSource, settings: LoadSettings | undefined): Description {
  const table = openTable(source, { settings });
  const { rowCount, columns, remarks } = table;
  const comments = [`${counted(rowCount, "row")}, ${counted(columns.length, "column")}`, ...remarks];
  const matrix = `f32[?N, ${settings?.one_hot ? "?Features" : columns.length}]`;
  const isNumbers = columns.every(({ kind }) => kind === "number");
  if (isMatrix(table) || settings?.one_hot || (isNumbers && columns.length > maxFields))
    return { comments, declarations: [], binding: "table", type: matrix };
  if (isNumbers) comments.push(`it also loads as one matrix, ${matrix}`);
  return { comments, declarations: [describeColumns(table)], binding: "table", type: "Table<?N>" };
}

function describeFile(file: DataFile, settings: LoadSettings | undefined): Description {
  switch (file.kind) {
    case "tensor":
      return describeOutline("data", "Data", (leaveOut) => tensorOutline(file.entry, "", leaveOut));
    case "named":
      return describeNamed(file.entries);
    case "json":
      return describeOutline("data", "Data", (leaveOut) => jsonOutline(file.value, "", leaveOut));
    case "table":
      return advising(
        (setting) => `pass \`--param '${setting}'\``,
        () => describeTable(file.source, settings),
      );
    case "bytes": {
      const comments = [
        `${counted(file.source.length, "byte")} in no format that Quoin knows; text also loads as \`str\``,
      ];
      return { comments, declarations: [], binding: "data", type: "u8[?N]" };
    }
  }
}

/** By its contents if its name does not say what it is, and as bytes only if nothing else fits. */
function openAny(files: FileSystem, path: string): DataFile {
  const named = openData(files, path, true);
  if (named.kind !== "bytes") return named;
  try {
    const file = openData(files, path, false);
    if (file.kind === "table" && !isMatrix(openTable(file.source, {}, 100))) return named;
    return file;
  } catch (fault) {
    if (!(fault instanceof DataError)) throw fault;
    const impostor = impostorOf("in a format that Quoin reads", named.source);
    if (impostor) throw impostor;
    return named;
  }
}

/** What `quoin train` says of the weights that lie beside it. */
function describeRun(files: FileSystem, folder: string): string[] {
  const path = files.resolve(folder, "run_manifest.json");
  const file = files.fileKind(path) === "file" ? openData(files, path, false) : undefined;
  if (file?.kind !== "json" || !isObject(file.value)) return [];
  const { model, recipe, features, targets, rows, metrics } = file.value;
  const show = (value: unknown): string => {
    if (Array.isArray(value)) return value.slice(0, 40).map(show).join(", ") + (value.length > 40 ? ", ..." : "");
    if (isObject(value)) return show(Object.entries(value).map(([name, field]) => `${name} ${show(field)}`));
    return typeof value === "number" && !Number.isInteger(value) ? value.toPrecision(4) : `${value}`;
  };
  const facts = Object.entries({
    model,
    layers: isObject(recipe) ? recipe.layers : undefined,
    features,
    targets,
    rows,
    metrics,
  });
  return [
    "a run of `quoin train`; `quoin predict` takes raw rows, and these weights take encoded ones",
    ...facts.flatMap(([name, value]) => (value === undefined ? [] : [`${name}: ${show(value)}`])),
  ];
}

const showSetting = (value: unknown): string =>
  Array.isArray(value)
    ? `[${value.map(showSetting).join(", ")}]`
    : typeof value === "string"
      ? quoted(value)
      : `${value}`;

/** Throws a `RuntimeError` that says why the file cannot be read. */
export const inspectData = (files: FileSystem, path: string, settings?: LoadSettings): string =>
  naming(`inspect "${path}"`, undefined, () => {
    const place = files.resolve(undefined, path);
    const file: DataFile = settings ? { kind: "table", source: openBytes(files, place) } : openAny(files, place);
    const { comments, declarations, binding, type } = describeFile(file, settings);
    if (!type)
      throw new DataError(
        "it holds nothing that Quoin can load",
        comments.map((text) => `note: ${text}`),
      );
    const heading = [...describeRun(files, place), ...comments].map(comment).join("\n");
    const given = Object.entries(settings ?? {}).map(([name, value]) => `, ${name}=${showSetting(value)}`);
    const statement = `let ${binding}: ${type} = load(${quoted(path)}${given.join("")});`;
    return `${[heading, declarations.join("\n"), statement].filter(Boolean).join("\n\n")}\n`;
  });
