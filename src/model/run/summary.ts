// Runs in a few words: their metrics, their ranking, and a table that sets them side by side.
import type { Manifest } from "./manifest.ts";

export const showNumber = (value: number): string =>
  Math.abs(value) >= 1e4 && Math.abs(value) < 1e9 ? value.toFixed(0) : `${Number(value.toPrecision(4))}`;

export const showMetric = (name: string, value: number): string =>
  name === "accuracy"
    ? `${(100 * value).toFixed(1)}%`
    : name === "f1" || (name === "r2" && value > -1)
      ? value.toFixed(3)
      : showNumber(value);

export interface Run {
  readonly folder: string;
  readonly manifest: Manifest;
}

/** The best first: by accuracy, else by `rmse`, and then by loss. */
export const ranked = (runs: readonly Run[]): Run[] =>
  runs.toSorted(
    ({ manifest: { metrics: a } }, { manifest: { metrics: b } }) =>
      (b.accuracy ?? -1) - (a.accuracy ?? -1) ||
      (a.accuracy === undefined && (a.rmse ?? 0) - (b.rmse ?? 0)) ||
      a.loss - b.loss,
  );

/** Whether the metrics of all these runs speak of the same answers to the same rows. */
export function areComparable(runs: readonly Run[]): boolean {
  const judging = ({ manifest: { data, rows, targets, recipe } }: Run) =>
    JSON.stringify([data.path.split(/[\\/]/).at(-1), rows, targets, recipe.shuffle && recipe.seed]);
  const answers = runs.flatMap(({ manifest }) => manifest.data.answersSha256 ?? []);
  return new Set(runs.map(judging)).size <= 1 && new Set(answers).size <= 1;
}

type Column = readonly [name: string, cells: readonly string[]];

const varies = ([, cells]: Column) => new Set(cells).size > 1;

/** What sets the runs apart: their params, and any setting that differs where the params do not. */
function settingColumns(manifests: readonly Manifest[]): Column[] {
  const names = new Set(manifests.flatMap(({ params }) => Object.keys(params)));
  const params = Array.from(
    names,
    (name): Column => [name, manifests.map(({ params }) => `${params[name] ?? "-"}`)],
  ).filter(varies);
  const settings: Readonly<Record<string, (recipe: Manifest["recipe"]) => unknown>> = {
    layers: ({ layers }) => layers.slice(1).join(", "),
    optimizer: ({ optimizer }) => optimizer.kind,
    lr: ({ optimizer }) => optimizer.lr,
    scheduler: ({ scheduler }) => scheduler?.kind ?? "-",
    batch: ({ batch }) => batch,
    seed: ({ seed }) => seed,
    normalize: ({ normalize }) => normalize,
    objective: ({ loss }) => loss,
  };
  const keys = manifests.map((_, run) => JSON.stringify(params.map(([, cells]) => cells[run])));
  const isUnexplained = ([, cells]: Column) => cells.some((cell, run) => cell !== cells[keys.indexOf(keys[run])]);
  const columns = Object.entries(settings).map(
    ([name, of]): Column => [name, manifests.map(({ recipe }) => `${of(recipe)}`)],
  );
  return [...params, ...columns.filter(isUnexplained)];
}

export function comparisonTable(runs: readonly Run[]): string {
  const manifests = runs.map(({ manifest }) => manifest);
  const scores = manifests.map(({ metrics }) => new Map(Object.entries(metrics)));
  const names = new Set([...scores.flatMap((score) => [...score.keys()].filter((name) => name !== "loss")), "loss"]);
  const shown = (name: string, value: number | undefined) => (value === undefined ? "-" : showMetric(name, value));
  const columns: Column[] = [
    ["run", runs.map(({ folder }) => folder)],
    ...settingColumns(manifests),
    ...Array.from(names, (name): Column => [name, scores.map((score) => shown(name, score.get(name)))]),
    ["epochs", manifests.map(({ history }) => `${history.train.length}`)],
  ];
  const padded = columns.map(([name, cells]) => {
    const texts = [name, ...cells].map((text) => text.replace(/\p{Cc}/gu, " "));
    const width = Math.max(...texts.map(({ length }) => length));
    return texts.map((text) => text.padEnd(width));
  });
  return padded[0]
    .map(
      (_, row) =>
        `${padded
          .map((cells) => cells[row])
          .join("  ")
          .trimEnd()}\n`,
    )
    .join("");
}
