// `report.html`: one page that needs nothing else, and shows how a run went.
import { counted } from "../../../base/counted.ts";
import { sum } from "../../../base/lists.ts";
import type { Feature } from "../../encode/encoding.ts";
import type { Outcome, Series } from "../../train/metrics.ts";
import type { Manifest } from "../manifest.ts";
import { showMetric, showNumber } from "../summary.ts";
import { type Chart, script, style } from "./assets.ts";
import { html, Markup } from "./markup.ts";

type Confusion = NonNullable<Outcome["confusion"]>;

const maxPoints = 2000;
const maxMatrixClasses = 24;
const maxListed = 60;
const maxChartedTargets = 8;

const section = (title: string, caption: string, body: Markup) =>
  html`<section><h2>${title}</h2><p>${caption}</p>${body}</section>\n`;

const chart = (description: string, data: Chart) =>
  html`<div role="img" aria-label="${description}" data-chart="${JSON.stringify(data)}"></div>`;

/** The first cell of each row names it. */
function table(kind: "numbers" | "words", header: readonly string[], rows: readonly (readonly (string | number)[])[]) {
  const body = rows
    .slice(0, maxListed)
    .map(
      ([name, ...cells]) => html`<tr><th scope="row">${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>\n`,
    );
  const head =
    header.length > 0 && html`<thead><tr>${header.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>`;
  const rest = rows.length > maxListed && html`<p>and ${rows.length - maxListed} more</p>`;
  return html`<div class="scroll"><table class="${kind}">${head}<tbody>${body}</tbody></table></div>${rest}`;
}

/** At most `maxPoints` places of `0..count`, evenly spread, with both ends. */
function sample(count: number): number[] {
  const length = Math.min(count, maxPoints);
  return Array.from({ length }, (_, place) => Math.round((place * (count - 1)) / Math.max(1, length - 1)));
}

const brief = (value: number) => Number(value.toPrecision(7));

function lossCurves({ history: { train, test, kept }, recipe, rows }: Manifest): Markup {
  const epochs = sample(train.length);
  const curve = (label: string, losses: readonly number[], look: "first" | "second") => ({
    label,
    look,
    values: epochs.map((epoch) => brief(losses[epoch])),
  });
  const series = [curve("training", train, "first"), ...(rows.test > 0 ? [curve("test", test, "second")] : [])];
  const all = series.flatMap(({ values }) => values);
  const isLogarithmic = Math.min(...all) > 0 && Math.max(...all) > 100 * Math.min(...all);
  const ending = kept < train.length ? ` The model is that of epoch ${kept}, the best.` : "";
  return section(
    "Loss",
    `${recipe.loss} over ${counted(train.length, "epoch")}${isLogarithmic ? ", on a logarithmic scale" : ""}.${ending}`,
    chart("Loss by epoch", {
      xLabel: "epoch",
      yLabel: "loss",
      x: epochs.map((epoch) => epoch + 1),
      series,
      isLogarithmic,
      isCount: true,
    }),
  );
}

function confusionMatrix({ classes, counts }: Confusion): Markup {
  if (classes.length > maxMatrixClasses) {
    const mistakes = counts
      .flatMap((row, actual) =>
        row.flatMap((count, chosen) => (count > 0 && chosen !== actual ? [{ actual, chosen, count }] : [])),
      )
      .sort((a, b) => b.count - a.count)
      .slice(0, 12)
      .map(({ actual, chosen, count }) => [classes[actual], classes[chosen], count]);
    const caption = `The largest cells off the diagonal, of ${classes.length} classes.`;
    return section("Confusion matrix", caption, table("numbers", ["true class", "predicted", "rows"], mistakes));
  }
  const label = (name: string) => html`<span title="${name}">${name}</span>`;
  const cell = (count: number, share: number, isRight: boolean) => {
    if (count === 0) return html`<td class="none">0</td>`;
    const colour = `rgb(${isRight ? "42 98 216" : "196 88 10"} / ${(0.14 + 0.86 * share).toFixed(2)})`;
    return html`<td class="${share > 0.65 && "strong"}" style="background: ${colour}">${count}</td>`;
  };
  const rows = counts.map((row, actual) => {
    const cells = row.map((count, chosen) => cell(count, count / sum(row), chosen === actual));
    return html`<tr><th scope="row">${label(classes[actual])}</th>${cells}</tr>\n`;
  });
  const head = classes.map(
    (name) => html`<th scope="col" style="width: ${Math.floor(100 / classes.length)}%">${label(name)}</th>`,
  );
  return section(
    "Confusion matrix",
    "Each row is a true class, and each column a predicted one.",
    html`<div class="scroll"><table class="matrix ${classes.length > 4 && classes.some(({ length }) => length > 3) && "crowded"}" style="--classes: ${classes.length}">
<thead><tr><th></th>${head}</tr></thead><tbody>${rows}</tbody></table></div>`,
  );
}

function classScores({ classes, counts }: Confusion): Markup {
  const share = (part: number, whole: number) => (whole > 0 ? showMetric("accuracy", part / whole) : "–");
  const rows = counts.map((row, label) => [
    classes[label],
    sum(row),
    share(row[label], sum(counts.map((other) => other[label]))),
    share(row[label], sum(row)),
  ]);
  const caption = "Precision is how often a predicted class is right; recall, how often a true class is found.";
  return section("Classes", caption, table("numbers", ["class", "rows", "precision", "recall"], rows));
}

function residuals({ name, actual, predicted }: Series): Markup[] {
  const rows = sample(actual.length).sort((a, b) => predicted[a] - predicted[b]);
  const x = rows.map((row) => brief(predicted[row]));
  const drawn = rows.length < actual.length ? ` ${rows.length} of ${actual.length} rows are drawn.` : "";
  const scatter = (title: string, caption: string, yLabel: string, values: number[], guide: number[]) => {
    const series = [
      { label: "exact", values: guide, look: "guide" },
      { label: yLabel, values: values.map(brief), look: "dots" },
    ] as const;
    return section(`${title}: ${name}`, caption + drawn, chart(title, { xLabel: "predicted", yLabel, x, series }));
  };
  const errors = rows.map((row) => actual[row] - predicted[row]);
  return [
    scatter(
      "Fit",
      "A row on the dashed line is predicted exactly.",
      "true",
      rows.map((row) => actual[row]),
      x,
    ),
    scatter(
      "Residuals",
      "A pattern here is something that the model has missed.",
      "true − predicted",
      errors,
      x.map(() => 0),
    ),
  ];
}

function describeFeature(feature: Feature): string {
  if (feature.kind === "number") return `number, mean ${showNumber(feature.mean)}`;
  const { categories } = feature;
  const shown = categories.slice(0, 6).map((word) => (word.includes(",") ? `“${word}”` : word));
  return `one of ${shown.join(", ")}${categories.length > 6 ? ` and ${categories.length - 6} more` : ""}`;
}

/** In the words of the model file. */
function showCall({ kind, ...settings }: { readonly kind?: string }): string {
  const written = Object.entries(settings)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)}=${value}`);
  return `${kind}(${written.join(", ")})`;
}

function settings({ recipe, parameters, params }: Manifest): Markup {
  const { layers, optimizer, scheduler, earlyStop } = recipe;
  const rows = [
    ["layers", layers.map((layer) => layer.replaceAll(" ", "\u00a0")).join(" → ")],
    ["optimiser", showCall(optimizer)],
    ...(scheduler ? [["scheduler", showCall(scheduler)]] : []),
    ...(earlyStop ? [["stopping", showCall({ kind: "early_stop", ...earlyStop })]] : []),
    ["batch", recipe.batch],
    ["seed", recipe.seed],
    ...Object.entries(params).map(([name, value]) => [`$${name}`, `${value}`]),
  ];
  return section("Model", `${counted(parameters, "parameter")}.`, table("words", [], rows));
}

export interface PlotLibrary {
  readonly script: string;
  readonly style: string;
}

export function reportPage(
  manifest: Manifest,
  outcome: Outcome,
  warnings: readonly string[],
  library: PlotLibrary,
): string {
  const { model, targets, rows, rowsLeftOut, metrics, encoding, data, recipe } = manifest;
  const { confusion, series } = outcome;
  const title = `${model} predicts ${targets.join(", ")}`;
  const judged = rows.test > 0 ? `judged on ${rows.test} others` : "judged on the same rows, which flatters it";
  const leftOut =
    rowsLeftOut > 0
      ? ` ${counted(rowsLeftOut, "row with missing values was", "rows with missing values were")} left out.`
      : "";
  const { loss, ...scores } = metrics;
  const figures = [...Object.entries(scores), ["loss", loss] as const].map(
    ([name, value]) =>
      html`<div class="figure"><dt>${rows.test > 0 ? "test" : "training"} ${name}</dt><dd>${showMetric(name, value)}</dd></div>`,
  );
  const features = section(
    "Features",
    `${counted(encoding.features.length, "column")}${recipe.normalize ? "; numbers are normalised by the training rows" : ""}.`,
    table(
      "words",
      [],
      encoding.features.map((feature) => [feature.name, describeFeature(feature)]),
    ),
  );
  const results = confusion
    ? html`<div class="pair ${confusion.classes.length > 6 && "stacked"}">${lossCurves(manifest)}${confusionMatrix(confusion)}</div>${classScores(confusion)}`
    : html`${lossCurves(manifest)}${series.slice(0, maxChartedTargets).map((one) => html`<div class="pair">${residuals(one)}</div>`)}`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>${title}</title>
<style>${new Markup(library.style + style)}</style>
</head>
<body>
<main>
<header><h1>${title}</h1><p>Trained on ${counted(rows.train, "row")} of ${data.path}, and ${judged}.${leftOut}</p></header>
<dl class="figures">${figures}</dl>
${warnings.length > 0 && html`<section class="warnings"><h2>Warnings</h2><ul>${warnings.map((warning) => html`<li>${warning}</li>`)}</ul></section>`}
${results}
<div class="pair">${settings(manifest)}${features}</div>
<footer>${manifest.file} · Quoin ${manifest.quoinVersion} · ${manifest.backend} back end</footer>
</main>
<script>${new Markup(library.script)}</script>
<script>${new Markup(script)}</script>
</body>
</html>
`.text;
}
