// The JavaScript module of `format = js`: it encodes raw rows, and hands them to a build of the network.
import { isUsualMissing, quantityOf } from "../../data/table/cells.ts";
import { columnKey, plainSpelling } from "../../data/table/table.ts";
import { targetNames, totalWidth } from "../encode/encoding.ts";
import type { Job } from "../job.ts";
import type { Manifest } from "./manifest.ts";
import { givesShares } from "./predict.ts";

export const weightsFile = "weights.safetensors";

/** `parts` is the folder beside the module that holds the build and the weights. */
export function moduleSource(job: Job, { encoding, recipe, data, quoinVersion }: Manifest, parts: string): string {
  const address = (name: string) => JSON.stringify(`./${encodeURIComponent(parts)}/${name}`);
  const { na, decimal } = data.settings;
  // As in a table, a number that marks a missing value does so however it is written.
  const missingNumbers = (na ?? []).flatMap(
    (word) => (quantityOf(word, decimal ?? ".") ?? quantityOf(word, decimal ?? ","))?.value ?? [],
  );
  return `// A trained model that takes raw rows. Written by Quoin ${quoinVersion}; it needs only the folder that it imports from.
import { init, load } from ${address("index.js")};

const encoding = ${JSON.stringify(encoding, null, 2)};

export const { features } = encoding;
const { target } = encoding;

const inputWidth = ${totalWidth(encoding.features)};
const outputWidth = ${job.outputs};
const outputsAreShares = ${givesShares(job)};
const columnKey = ${columnKey};
const plainSpelling = ${plainSpelling};
const meansMissing = ${na ? `(cell) => ${JSON.stringify(["", ...na])}.includes(cell)` : isUsualMissing};
const missingNumbers = [${missingNumbers.join(", ")}];

const { functions, place } = await init({ threads: 1 });
const net = place(await load(new URL(${address(weightsFile)}, import.meta.url)));

/** Writes one row's inputs, and says whether it gets an answer. */
function encode(row, number, inputs, { missing = ${JSON.stringify(recipe.missing)}, warn = console.warn }) {
  if (typeof row !== "object" || row === null || Array.isArray(row)) {
    throw new TypeError(\`row \${number} must be an object with a field for each column\`);
  }
  const cells = new Map(Object.entries(row).map(([name, cell]) => [columnKey(name), cell]));
  let offset = 0;
  for (const { kind, name, mean, shift, scale, categories } of features) {
    const where = \`row \${number}, column \${JSON.stringify(name)}\`;
    if (!cells.has(columnKey(name))) throw new TypeError(\`\${where}: there is no such field; a missing value is null\`);
    const given = cells.get(columnKey(name));
    const cell = Number.isNaN(given) ? "" : \`\${given ?? ""}\`.trim().normalize();
    const isMarked = kind === "number" && missingNumbers.includes(Number(cell));
    if (isMarked || (meansMissing(cell) && !categories?.includes(cell))) {
      if (missing === "drop") return false;
      if (missing !== "mean") throw new RangeError(\`\${where}: the value is missing; pass { missing: "mean" } or "drop"\`);
      if (kind === "number") inputs[offset] = (mean - shift) / scale;
    } else if (kind === "number") {
      inputs[offset] = (Number(cell) - shift) / scale;
      if (!Number.isFinite(inputs[offset])) throw new RangeError(\`\${where}: \${JSON.stringify(cell)} is not a usable number\`);
    } else {
      const alike = categories.filter((category) => plainSpelling(category) === plainSpelling(cell));
      const category = categories.indexOf(alike.length === 1 ? alike[0] : cell);
      if (category >= 0) inputs[offset + category] = 1;
      else warn(\`\${where}: no training row has \${JSON.stringify(cell)}, so it counts as no category\`);
    }
    offset += categories?.length ?? 1;
  }
  return true;
}

const answering = (decode) => (given, options = {}) => {
  const rows = Array.isArray(given) ? given : [given];
  const inputs = new Float32Array(rows.length * inputWidth);
  const part = (data, width, row) => data.subarray(row * width, (row + 1) * width);
  const answered = Array.from(rows, (row, index) => encode(row, index, part(inputs, inputWidth, index), options));
  const { data } = functions.forward(net, { data: inputs, shape: [rows.length, inputWidth] });
  const answers = answered.map((isAnswered, row) => {
    const outputs = [...part(data, outputWidth, row)];
    if (isAnswered && !outputs.every(Number.isFinite)) throw new RangeError(\`row \${row} makes the model's output overflow\`);
    return isAnswered ? decode(outputs) : null;
  });
  return Array.isArray(given) ? answers : answers[0];
};

${encoding.target.kind === "classes" ? classesSource : numbersSource}`;
}

const numbersSource = `export const predict = answering((outputs) =>
  Object.fromEntries(target.columns.map(({ name, shift, scale }, place) => [name, outputs[place] * scale + shift])),
);
`;

const classesSource = `function sharesOf(outputs) {
  if (outputWidth === 1) return [1 - outputs[0], outputs[0]];
  const scores = outputs.slice(0, target.classes.length);
  const greatest = Math.max(...scores);
  const weights = outputsAreShares ? scores : scores.map((score) => Math.exp(score - greatest));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

export const predict = answering((outputs) => {
  const shares = sharesOf(outputs);
  return { [target.name]: target.classes[shares.indexOf(Math.max(...shares))] };
});

export const probabilities = answering((outputs) =>
  Object.fromEntries(sharesOf(outputs).map((share, place) => [target.classes[place], share])),
);
`;

export function declarationsSource({ encoding: { features, target } }: Manifest): string {
  const fields = (names: readonly unknown[], type: string) =>
    `{\n${names.map((name) => `  ${JSON.stringify(`${name}`)}: ${type};\n`).join("")}}`;
  const labels = target.kind === "classes" ? target.classes : undefined;
  const answer = fields(targetNames(target), labels?.map((label) => JSON.stringify(label)).join(" | ") ?? "number");
  return `export type Row = ${fields(
    features.map(({ name }) => name),
    "string | number | boolean | null",
  )};

export interface Options {
  missing?: "error" | "drop" | "mean";
  warn?(message: string): void;
}

/** A row with a missing value gets \`null\` when \`missing\` is "drop". */
export interface Answering<Answer> {
  (row: Row, options?: Options): Answer | null;
  (rows: readonly Row[], options?: Options): (Answer | null)[];
}

export const features: readonly { kind: "number" | "category"; name: string; categories?: readonly string[] }[];

export const predict: Answering<${answer}>;
${labels ? `\nexport const probabilities: Answering<${fields(labels, "number")}>;\n` : ""}`;
}
