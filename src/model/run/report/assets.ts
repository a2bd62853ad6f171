// The report's style sheet, and the script that draws its charts.

/** What the script finds in the `data-chart` attribute of an element. */
export interface Chart {
  readonly xLabel: string;
  readonly yLabel: string;
  /** In ascending order. */
  readonly x: readonly number[];
  readonly series: readonly {
    readonly label: string;
    readonly values: readonly number[];
    readonly look: "first" | "second" | "dots" | "guide";
  }[];
  readonly isLogarithmic?: boolean;
  /** Whether `x` counts epochs. */
  readonly isCount?: boolean;
}

export const style = `
:root { color-scheme: light; --ink: #1b2433; --soft: #5b6779; --line: #e2e6ed; --blue: #2a62d8; }
* { box-sizing: border-box; }
body { margin: 0; background: #f6f7f9; color: var(--ink); font: 15px/1.5 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; }
main { max-width: 1080px; margin: 0 auto; padding: 40px 24px 32px; display: grid; gap: 16px; grid-template-columns: minmax(0, 1fr); }
h1 { margin: 0; font-size: 30px; line-height: 1.2; letter-spacing: -0.02em; }
h2 { margin: 0; font-size: 17px; }
h1, h2, p, li, dd { overflow-wrap: anywhere; }
p { margin: 4px 0 0; color: var(--soft); }
header { margin-bottom: 8px; }
footer { color: var(--soft); font-size: 13px; text-align: center; padding-top: 8px; }
section, .figure { background: #fff; border: 1px solid var(--line); border-radius: 12px; padding: 20px; min-width: 0; }
section > p { font-size: 14px; margin: 2px 0 14px; }
.figures { display: flex; flex-wrap: wrap; gap: 16px; margin: 0; }
.figure { flex: 1 1 130px; padding: 14px 20px; }
.figure dt { color: var(--soft); font-size: 13px; }
.figure dd { margin: 0; font-size: 27px; font-weight: 650; letter-spacing: -0.02em; }
.figure:first-child dd { color: var(--blue); }
.pair { display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr)); }
.stacked { grid-template-columns: minmax(0, 1fr); }
.warnings { background: #fffaf0; border-color: #f0d9a8; }
.warnings ul { margin: 8px 0 0; padding-left: 20px; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 7px 12px 7px 0; border-top: 1px solid var(--line); vertical-align: top; overflow-wrap: break-word; }
th { font-weight: 550; max-width: 16em; }
thead th { border-top: 0; color: var(--soft); font-size: 13px; font-weight: 500; }
.numbers td, .numbers thead th + th { text-align: right; padding: 7px 0 7px 12px; }
.words td { color: var(--soft); overflow-wrap: anywhere; }
.matrix { border-collapse: separate; border-spacing: 3px; }
.matrix th, .matrix td { border: 0; vertical-align: middle; text-align: center; padding: 4px; font-size: 13px; }
.matrix th { color: var(--soft); font-weight: 500; max-width: none; }
.matrix tbody th { text-align: right; padding-right: 10px; width: 1%; }
.matrix th span { display: inline-block; max-width: 9em; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; vertical-align: bottom; }
.matrix td { border-radius: 6px; min-width: 30px; height: min(76px, max(30px, 270px / var(--classes))); font-size: 15px; font-weight: 600; }
.matrix td.none { background: #f4f6f9; color: #8791a1; font-weight: 400; }
.matrix td.strong { color: #fff; }
.stacked .matrix tbody span { max-width: min(22em, 28vw); }
.crowded thead span { writing-mode: vertical-rl; rotate: 180deg; max-height: 11em; }
.crowded td { font-size: 12px; }
.uplot { font-family: inherit; }
.u-legend { font-size: 13px; color: var(--soft); }
.u-legend th, .u-legend td { border: 0; padding: 0 2px; font-weight: 500; }
@media (max-width: 600px) {
  main { padding: 24px 12px; gap: 12px; }
  h1 { font-size: 24px; }
  section { padding: 16px 14px; }
  .figures, .pair { gap: 12px; }
  .figure { padding: 10px 14px; }
  .figure dd { font-size: 22px; }
}
`;

export const script = `
const looks = {
  first: { stroke: "#2a62d8", width: 2 },
  second: { stroke: "#e07b1a", width: 2 },
  dots: { stroke: "#2a62d8", paths: () => null, points: { show: true, size: 5, width: 0, fill: "#2a62d870" } },
  guide: { stroke: "#8791a1", width: 1, dash: [5, 5], points: { show: false } },
};
const short = (value) => {
  if (value == null) return "";
  const size = Math.abs(value);
  return size >= 1e7 || (size > 0 && size < 1e-4) ? Number(value.toPrecision(4)).toExponential() : String(Number(value.toPrecision(7)));
};
const font = "12px system-ui, sans-serif";
const axis = (label) => ({
  label, font, labelFont: font, labelSize: 20, stroke: "#5b6779", ticks: { show: false }, grid: { stroke: "#eef0f4", width: 1 },
  values: (_, ticks) => ticks.map(short),
});
const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
for (const element of document.querySelectorAll("[data-chart]")) {
  const { xLabel, yLabel, x, series, isLogarithmic, isCount } = JSON.parse(element.dataset.chart);
  const size = () => ({ width: element.clientWidth, height: element.clientWidth < 400 ? 240 : 290 });
  const value = (plot, number, place) => short(Number((number ?? plot.data[place]?.at(-1) ?? 0).toPrecision(place ? 4 : 7)));
  const widest = (_, texts) => 14 + 7 * Math.max(2, ...(texts ?? []).map((text) => text.length));
  const padded = (_, least, most) => uPlot.rangeNum(least, most, 0.03, true);
  const options = {
    ...size(),
    padding: [8, 12, 0, 0],
    legend: { show: Boolean(isCount) },
    cursor: { show: Boolean(isCount), y: false },
    scales: { x: { time: false, ...(isCount && x.length > 1 ? {} : { range: padded }) }, y: { distr: isLogarithmic ? 3 : 1 } },
    axes: [{ ...axis(xLabel), size: 28, ...(isCount && { incrs: wholeSteps }) }, { ...axis(yLabel), size: widest }],
    series: [
      { label: xLabel, value },
      ...series.map(({ label, look }) => ({ label, value, points: { show: x.length === 1 }, ...looks[look] })),
    ],
  };
  const plot = new uPlot(options, [x, ...series.map(({ values }) => values)], element);
  new ResizeObserver(() => plot.setSize(size())).observe(element);
}
`;
