// The loss curve of a run.
import uPlot from "uplot";
import type { Point } from "../worker/losses.ts";
import { element, part } from "./dom.ts";

/** Losses that span more than this ratio are drawn on a logarithmic scale. */
const wideRatio = 200;

/** A loss beyond this has diverged, and leaves a gap. */
const largestDrawn = 1e15;
const smallestLogarithmic = 1e-15;

interface Series {
  readonly steps: number[];
  readonly losses: (number | null)[];
  /** Its entry in the legend, which also has its colour. */
  readonly entry: HTMLElement;
  readonly first: number;
  last: number;
}

function showLoss(loss: number): string {
  if (Number.isNaN(loss)) return "not finite";
  const isPlain = loss === 0 || (Math.abs(loss) >= 1e-4 && Math.abs(loss) < 1e5);
  return isPlain ? `${Number(loss.toPrecision(4))}` : Number(loss.toPrecision(3)).toExponential();
}

export class Curve {
  private readonly figure = part("curve");
  private readonly canvas = part("plot");
  private readonly series = new Map<string, Series>();
  private plot: uPlot | undefined;
  private layout = "";

  constructor() {
    new ResizeObserver(() => this.plot?.setSize(this.size())).observe(this.canvas);
  }

  clear(): void {
    this.series.clear();
    this.draw();
  }

  add({ series: name, step, loss }: Point): void {
    const series = this.series.get(name) ?? {
      steps: [],
      losses: [],
      entry: element("span", `series series-${this.series.size}`),
      first: loss,
      last: loss,
    };
    this.series.set(name, series);
    series.steps.push(step);
    series.losses.push(Math.abs(loss) <= largestDrawn ? loss : null);
    series.last = loss;
  }

  /** Also follows a change of theme. */
  draw(): void {
    const all = [...this.series.values()];
    this.figure.hidden = !all.some(({ steps }) => steps.length > 1);
    if (this.figure.hidden) return;
    for (const [name, { entry, first, last }] of this.series) {
      entry.replaceChildren(`${name} `, element("b", "", `${showLoss(first)} → ${showLoss(last)}`));
    }
    const losses = all.flatMap((series) => series.losses.filter((loss) => loss !== null));
    const least = losses.reduce((a, b) => Math.min(a, b), Infinity);
    const isLogarithmic = least >= smallestLogarithmic && losses.some((loss) => loss > least * wideRatio);
    const scale = element("span", "scale", isLogarithmic ? "log scale" : "");
    part("legend").replaceChildren(...all.map(({ entry }) => entry), scale);

    const colours = all.map(({ entry }) => getComputedStyle(entry).color);
    const layout = `${colours} ${isLogarithmic}`;
    if (!this.plot || layout !== this.layout) {
      this.plot?.destroy();
      this.plot = new uPlot(this.options(colours, isLogarithmic), undefined, this.canvas);
      this.layout = layout;
    }
    this.plot.setData(uPlot.join(all.map(({ steps, losses }) => [steps, losses])));
  }

  private size() {
    // A hidden tab has no size.
    return { width: this.canvas.clientWidth || 300, height: this.canvas.clientHeight || 100 };
  }

  private options(colours: readonly string[], isLogarithmic: boolean): uPlot.Options {
    const { color, borderBottomColor, fontFamily } = getComputedStyle(this.figure);
    const grid = { stroke: borderBottomColor, width: 1 };
    const axis = { stroke: color, font: `11px ${fontFamily}`, ticks: { show: false } };
    const wholeSteps = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
    return {
      ...this.size(),
      padding: [10, 20, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false }, y: isLogarithmic ? { distr: 3 } : {} },
      axes: [
        { ...axis, size: 24, space: 70, incrs: wholeSteps, grid: { show: false } },
        {
          ...axis,
          size: 54,
          grid: {
            ...grid,
            filter: (_, ticks) => ticks.map((tick) => (isLogarithmic && Math.log10(tick) % 1 ? null : tick)),
          },
          values: (_, ticks) => ticks.map((tick) => (tick === null ? "" : showLoss(tick))),
        },
      ],
      series: [{}, ...colours.map((stroke) => ({ stroke, width: 1.75, pxAlign: 0, points: { show: false } }))],
    };
  }
}
