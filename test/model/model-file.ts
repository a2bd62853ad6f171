// Model files and tables for tests, made of the few parts that each test cares about.

export interface Parts {
  readonly layers?: readonly string[];
  /** Entries that join or replace the usual ones; `null` takes one out. */
  readonly dataset?: Readonly<Record<string, string | number | boolean | null>>;
  readonly train?: Readonly<Record<string, string | number | boolean | null>>;
  readonly more?: string;
  readonly name?: string;
}

const block = (header: string, lines: readonly string[]) =>
  `${header}:\n${lines.map((line) => `    ${line}\n`).join("")}`;

const entries = (values: NonNullable<Parts["train"]>) =>
  Object.entries(values).flatMap(([key, value]) => (value === null ? [] : `${key} = ${value}`));

export const modelFile = ({ layers = ["input 4", "dense 1"], dataset, train, more = "", name = "M" }: Parts = {}) =>
  [
    block("dataset D", entries({ source: 'csv("table.csv")', target: '"y"', ...dataset })),
    block(`model ${name}`, layers),
    block("train", entries({ model: name, data: "D", loss: "mse", optimizer: "adam", epochs: 5, batch: 8, ...train })),
    more,
  ].join("\n");

/** Numbers from -1 to 1 with no pattern that a small network could use. */
export const scattered = (place: number): number => Math.round(1000 * Math.sin(place * place * 0.37 + place)) / 1000;

/** A header and 120 rows. Every target follows from `a`, `b` and `colour`; `gappy` has missing cells. */
export const tableRows: readonly (readonly string[])[] = [
  ["a", "b", "colour", "gappy", "constant", "kind", "grade", "answer", "y", "z"],
  ...Array.from({ length: 120 }, (_, row) => {
    const [a, b, colour] = [scattered(row), scattered(row + 500), row % 3];
    const side = a < -0.5 ? 0 : a < 0.5 ? 1 : 2;
    return [
      (50 + 10 * a).toFixed(2),
      b.toFixed(2),
      ["red", "green", "blé"][colour],
      row % 11 === 0 ? "NA" : scattered(row + 900).toFixed(2),
      "7",
      ["low", "middle", "high"][side],
      ["2", "10", "30"][side],
      a > 0 ? "yes" : "no",
      (100 + 20 * a - 10 * b + 5 * colour).toFixed(2),
      (a + b).toFixed(2),
    ];
  }),
];

export const tableText = `${tableRows.map((row) => row.join(",")).join("\n")}\n`;

/** They make 7 inputs. */
export const features = "[a, b, colour, gappy, constant]";
