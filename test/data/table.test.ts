import { gzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DataError, sourceOf } from "../../src/data/source.ts";
import { parseTable, readTable } from "../../src/data/table/read.ts";
import { Row, RowScanner } from "../../src/data/table/rows.ts";
import { tableSettings } from "../../src/data/table/settings.ts";
import { clearColumn, columnKey, requireColumn, type Table, type TableSettings } from "../../src/data/table/table.ts";
import { writeCsv } from "../../src/data/table/write.ts";
import { nodeEffectHost } from "../../src/driver/node/effects.ts";

const read = (contents: string | Uint8Array, settings?: TableSettings) =>
  parseTable(sourceOf(Buffer.from(contents)), settings);

/** Each column by its key, with null for what is missing. */
const cellsOf = ({ columns }: Table) =>
  Object.fromEntries(
    columns
      .map(clearColumn)
      .map((column) => [
        columnKey(column.name),
        column.kind === "number"
          ? Array.from(column.values, (value) => (Number.isNaN(value) ? null : value))
          : Array.from(column.codes, (code) => column.labels[code] ?? null),
      ]),
  );

function complaint(action: () => unknown): string {
  try {
    return `no error: ${JSON.stringify(action())}`;
  } catch (error) {
    if (error instanceof DataError) return [error.message, ...error.notes].join("\n");
    throw error;
  }
}

describe("gives the same table", () => {
  const clean = "kind,body mass,depth\ncafé,3750,18.5\n€ bird,1200,-0.25\ncafé,4100,1234.5\n";
  const expected = { kind: ["café", "€ bird", "café"], body_mass: [3750, 1200, 4100], depth: [18.5, -0.25, 1234.5] };
  const semicolons = clean.replaceAll(",", ";");
  const german = semicolons.replaceAll(".", ",");
  const utf16 = Buffer.from(`\ufeff${clean}`, "utf16le");

  test.each<[string, string | Uint8Array, string?]>([
    ["clean", clean],
    ["a byte-order mark", `\ufeff${clean}`],
    ["UTF-16", utf16],
    ["UTF-16, big-endian", Buffer.from(utf16).swap16()],
    ["UTF-16 with no mark", utf16.subarray(2)],
    ["Windows-1252", Buffer.from(clean.replace("€", "\x80"), "latin1"), "Windows-1252"],
    ["decomposed accents", clean.replace("é", "e\u0301")],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["CR", clean.replaceAll("\n", "\r")],
    ["no last line break", clean.trimEnd()],
    ["semicolons", semicolons],
    ["tabs", clean.replaceAll(",", "\t")],
    ["bars", clean.replaceAll(",", "|")],
    ["a sep= line", `sep=:\n${clean.replaceAll(",", ":")}`],
    ["decimal commas", german],
    ["decimal commas in quotes", clean.replace(/(-?\d+)\.(\d+)/g, '"$1,$2"')],
    ["thousands commas", clean.replace(/(\d)(\d{3}[.\d]*)/g, '"$1,$2"')],
    ["thousands points", german.replace(/(\d)(\d{3})/g, "$1.$2")],
    ["thousands spaces", german.replace(/(\d)(\d{3})/g, "$1\u202f$2")],
    ["money and brackets", clean.replace("18.5", "$18.50").replace("-0.25", "($0.25)")],
    ["every cell quoted", clean.replace(/[^,\n]+/g, '"$&"')],
    ["spaces around cells", clean.replace(/[^,\n]+/g, ' "$&" ')],
    ["another case and a line break in the header", clean.replace("kind,body mass", ' KIND ,"Body\nMass"')],
    ["title rows", `Birds, 2024\nBy the survey\n\n${clean}`, "rows 1 to 2"],
    ["padded title rows", `Birds;;\n;;\n${german}`, "row 1"],
    ["comments", `# kind, mass, depth, and more\n${clean}`, "row 1"],
    ["empty rows", clean.replaceAll("\n", "\n\n,,\n")],
    ["trailing empty columns", clean.replaceAll("\n", ",,,\n")],
    ["a leading empty column", clean.replace(/^(?=.)/gm, ",")],
    ["row numbers", `,${clean.replace(/\n(?=.)/g, (_, at) => `\n${at},`)}`, "first column"],
    ["a totals row", `${clean}Total,9050,1252.75\n`, "row 5"],
    ["a total and a note", `${german}Summe;9050;\n\nQuelle: das Amt;;\n`, "row 7"],
    ["a repeated header", clean.replace("\n€", "\nkind,body mass,depth\n€"), "repeats the header"],
  ])("%s", (_, contents, remark) => {
    const table = read(contents);
    expect(cellsOf(table)).toEqual(expected);
    expect(table.remarks.join()).toEqual(remark ? expect.stringContaining(remark) : "");
  });

  test("gzip", () => {
    const files = { ...nodeEffectHost, open: () => sourceOf(gzipSync(clean)) };
    expect(cellsOf(readTable(files, "birds.csv.gz"))).toEqual(expected);
  });
});

test.each<[string, string, Record<string, unknown[]>, TableSettings?]>([
  [
    "missing values",
    "a,b\n1,x\nNA,?\n,None\n-,\n5,y",
    { a: [1, null, null, null, 5], b: ["x", null, "None", null, "y"] },
  ],
  ["other words for missing", "a,b\n-99,NA\n2,?", { a: [null, 2], b: ["NA", null] }, { na: ["-99", "?"] }],
  ["numbers among words keep their spelling", "a\n007\nx\ny\nz", { a: ["007", "x", "y", "z"] }],
  ["a column that is said to be text", "Zip\n0150\n0151", { zip: ["0150", "0151"] }, { text: ["zip"] }],
  [
    "quotes that are text",
    'a,b\n5" nail,1\n"Big" Bob,2\n"a ""b"",\r\nc",3',
    { a: ['5" nail', '"Big" Bob', 'a "b",\nc'], b: [1, 2, 3] },
  ],
  ["twin and blank headers", "a,A,,b\n1,2,3,4", { a_1: [1], a_2: [2], column3: [3], b: [4] }],
  ["no header", "1,2,x\n3,4,y", { column1: [1, 3], column2: [2, 4], column3: ["x", "y"] }],
  ["years for a header", "land,2019,2021\nx,5,6", { land: ["x"], 2019: [5], 2021: [6] }],
  ["runs of spaces", " 1.5   2\n-3.0  4e2\n", { column1: [1.5, -3], column2: [2, 400] }],
  [
    "a title with a comma, over words",
    "Survey, 2024\na,b,c\nx,y,z\nu,v,w",
    { a: ["x", "u"], b: ["y", "v"], c: ["z", "w"] },
  ],
  ["facts over two columns", "Date:,2024-01-01\nRows:,1\n\na,b\n1,2", { a: [1], b: [2] }],
  ["NumPy's header", "# x y\n1 2\n3 4", { x: [1, 3], y: [2, 4] }],
  ["only words", "a,b\nx,y\nz,w", { a: ["x", "z"], b: ["y", "w"] }],
  ["only a header", "a,b\n", { a: [], b: [] }],
  ["one column of decimal commas", "a\n1,5\n2,5", { a: [1.5, 2.5] }, { decimal: "," }],
  ["percentages and infinities", "a,b\n12.5%,inf\n7%,-Infinity", { a: [0.125, 0.07], b: [Infinity, -Infinity] }],
  ["three decimals between commas", "a,b\n1.234,1\n2.345,2", { a: [1.234, 2.345], b: [1, 2] }],
  [
    "a decimal mark that a late row shows",
    `a;b\n${"1,250;1\n".repeat(99)}1,000,000;2`,
    { a: [...Array(99).fill(1250), 1e6], b: [...Array(99).fill(1), 2] },
  ],
  [
    "a label that looks like a total",
    "a,b\n1,Good\n2,Poor\n7,Average",
    { a: [1, 2, 7], b: ["Good", "Poor", "Average"] },
  ],
  ["a total that is said to be data", "a,b\nx,1\nTotal,5", { a: ["x", "Total"], b: [1, 5] }, { footer: 0 }],
  ["short rows, filled", "a,b\n1,2\n3\n4,5", { a: [1, 3, 4], b: [2, null, 5] }, { fill: true }],
  ["lines that are given", "x,y\na,b\nmm,g\n1,2\n9,9", { a: [1], b: [2] }, { header: 2, skip: [3], footer: 1 }],
])("reads %s", (_, contents, expected, settings) => expect(cellsOf(read(contents, settings))).toEqual(expected));

const rows = (count: number, row: (position: number) => string) =>
  Array.from({ length: count }, (_, at) => `${row(at)}\n`).join("");

test.each<[string, string | Uint8Array, ...string[]]>([
  ["a stray word", "a,b\n1,2\n3,oops\n5,6", 'row 3, column `b` holds "oops"', 'na=["NA", "?", "oops"]', 'text=["b"]'],
  ["one word in most rows", `a\n${rows(9, () => "unknown")}1.5\n2.5`, 'holds "unknown"'],
  ["a row of units", "a,b\nmm,g\n1,2\n3,4", "row 2, column `a`", "skip=[2]"],
  ["units in the cells", `a\n${rows(12, (at) => `${at}.5 mm`)}`, 'row 2, column `a` holds "0.5 mm"', 'text=["a"]'],
  ["thousands or decimals", "a;b\nx;1,234\ny;12", "row 2, column `b`", "1234 or 1.234", 'decimal=","'],
  ["points in a file of semicolons", "a;b\nx;1.234", "row 2, column `b`", 'decimal="."'],
  ["two decimal marks", "a;b\nx;1,5\ny;2.5", 'row 3, column `b` holds "2.5"', 'row 2 holds "1,5"'],
  ["two currencies", "a\n$1\n€2", "row 3, column `a`"],
  ["some percentages", "a\n5%\n7", "no percent sign"],
  ["one column or two", "a\n1,5\n2,5", "row 1", 'decimal=","', "header=0"],
  ["a header of numbers", `0,1\n${rows(6, (at) => `${at}.5,0.25`)}`, "header=1", "header=0"],
  ["a long row", "a,b\n1,2\nSmith, J,3\n4,5", "row 3", "after its last column, `b`", "skip=[3]"],
  ["a short row", "a,b,c\n1,2,3\n4,5\n6,7,8", "row 3 has 2 of 3 cells", "column `c`", "fill=true"],
  ["a file that is cut in a row", "a,b,c\nx,2,3\nx,2,3\nAdel", "row 4 has 1 of 3 cells"],
  ["an open quote", 'a,b\n1,x\n2,"y\n3,z\n', "row 3, cell 2 opens a quote"],
  ["an open quote before a quoted cell", 'a,b\n1,"x\n2,y\n3,"z"\n', "row 2, cell 2 opens a quote"],
  ["an open quote in the header", '"a,b\n1,2\n', "row 1, cell 1 opens a quote"],
  ["a total that does not add up", "a,b\nx,1\ny,2\nTotal,9", "row 4", "footer=1", "footer=0"],
  ["a total with no label", `a,b\n${rows(6, (at) => `x,${at + 1}`)},21`, "row 8", "column `b`", "footer=1"],
  ["two encodings", Buffer.concat([Buffer.from("a\né\n"), Uint8Array.of(0xe9)]), "only part of it", "encoding="],
  ["JSON", '[{"a": 1}]', "it is JSON"],
  ["empty rows alone", "\n,,\n", "no cells"],
])("refuses %s", (_, contents, ...phrases) => {
  const text = complaint(() => cellsOf(read(contents)));
  for (const phrase of phrases) expect(text).toContain(phrase);
});

test("an unclear column is a fault only when it is used, and a near name is suggested", () => {
  const table = read("Body Mass,b\n1,2\n3,x\n5,6");
  expect(requireColumn(table, "body_mass")).toMatchObject({ values: Float64Array.of(1, 3, 5) });
  expect(complaint(() => requireColumn(table, "body mas"))).toContain("did you mean `Body Mass`");
  expect(complaint(() => requireColumn(read("a\nx", { numbers: ["a"] }), "a"))).toContain("not a number");
});

test("labels that differ in case stay apart, with a remark", () => {
  expect(read("a\nmale\nfemale\nMale").remarks).toEqual([
    'row 4, column `a` holds "Male", which is kept apart from "male"',
  ]);
});

test("settings are checked", () => {
  expect(tableSettings({ delimiter: "\\t", header: false, na: -99 })).toEqual({
    delimiter: "\t",
    header: 0,
    na: ["-99"],
  });
  expect(complaint(() => tableSettings({ decimals: "," }))).toContain("did you mean `decimal`");
  expect(complaint(() => tableSettings({ delimiter: ";;" }))).toContain("must be one character");
});

test("rows keep their values and lines across pieces of the file, and as the columns grow", () => {
  const count = 30_000;
  const note = (at: number) => (at < 100 ? "long ".repeat(60).trim() : at % 97 === 0 ? 'é\n"é"' : "é");
  const table = read(`n,note\r\n${rows(count, (at) => `${at / 8},"${note(at).replaceAll('"', '""')}"\r`)}`);
  const all = [...Array(count).keys()];
  expect(cellsOf(table)).toEqual({ n: all.map((at) => at / 8), note: all.map(note) });
  expect(table.lines.at(-1)).toBe(count + 1 + all.filter((at) => note(at).includes("\n")).length);
});

test("cells are those that csv-parse finds in the whole text", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "1", " ", ",", '"', "\n", "\r\n", "é"), maxLength: 5 });
  const cell = fc
    .tuple(text, fc.boolean())
    .map(([it, quotes]) => (quotes || /[",\n]/.test(it) ? `"${it.replaceAll('"', '""')}"` : it));
  const lines = fc.array(fc.array(cell, { minLength: 1, maxLength: 4 }).map((cells) => `${cells.join(",")}\n`));
  const property = fc.property(lines, (given) => {
    const pieces = given
      .join("")
      .split(/(?<=\n)/)
      .filter(Boolean);
    const [scanner, row, found] = [new RowScanner(pieces.values(), ","), new Row(), [] as string[][]];
    while (scanner.next(row)) found.push(row.cells());
    const expected = parse(given.join(""), { relax_column_count: true }).map((cells) => cells.map((it) => it.trim()));
    expect(found).toEqual(expected.filter((cells) => cells.some(Boolean)));
  });
  fc.assert(property, { numRuns: 500, seed: 1 });
});

test("numbers are rounded as JavaScript rounds them", () => {
  const digits = fc.stringMatching(/^-?\d{1,18}(\.\d{1,18})?(e-?\d{1,2})?$/);
  const cells = fc.sample(digits, { numRuns: 3000, seed: 1 });
  expect(cellsOf(read(`a\n${cells.join("\n")}`, { decimal: "." }))).toEqual({ a: cells.map(Number) });
});

test("any text gives a table or a message", () => {
  const unit = fc.constantFrom("a", "1", "0.5", ",", ";", "\t", '"', "\n", "\r", " ", "Total", "NA", "%", "#", "sep=");
  const property = fc.property(fc.string({ unit, maxLength: 30, size: "max" }), (text) => {
    expect(complaint(() => cellsOf(read(text)))).not.toMatch(/undefined|NaN/);
  });
  fc.assert(property, { numRuns: 3000, seed: 1 });
});

test("no written cell is a formula, and numbers stay numbers", () => {
  const texts = ["=1+1", " @SUM(A1)", "-2+3", "-2.5", "a;=b", 'say "hi"'];
  const numbers = Float32Array.of(-0.1, 1e-7, Number.NaN, -Infinity, 3, 16777216);
  expect(Buffer.concat(writeCsv(["+name", "n"], [texts, numbers])).toString()).toBe(
    `'+name,n\n'=1+1,-0.1\n' @SUM(A1),1e-7\n'-2+3,\n-2.5,-1e999\n"a;=b",3\n"say ""hi""",16777216\n`,
  );
  expect(cellsOf(read(Buffer.concat(writeCsv(["a"], [[1, Number.NaN, 2]]))))).toEqual({ a: [1, null, 2] });
});
