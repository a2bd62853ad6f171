// Finds losses in what a program prints, so that a curve needs nothing that `quoin run` would not accept.

export interface Point {
  /** As it was printed: `loss`, `test loss`, `val_loss`. */
  readonly series: string;
  readonly step: number;
  readonly loss: number;
}

const maxSeries = 4;

const lossPattern =
  /\b((?:(?:train|test|val)[a-z]* )?\w*loss\w*)[\s:=]+(-?(?:\d+(?:\.\d+)?(?:e[+-]?\d+)?|nan\b|inf))/gi;
const stepPatterns = [/\b(?:step|iter(?:ation)?)[\s:=]+(\d+)/i, /\bepoch[\s:=]+(\d+)/i];
const longestLine = 400;

/** After this many points only every second one is kept, then every fourth, and so on. */
const pointsPerDoubling = 1024;

interface Series {
  readonly count: number;
  readonly last: Point;
  readonly gap: number;
  readonly isKept: boolean;
}

export class LossReader {
  private readonly series = new Map<string, Series>();
  private unfinished = "";

  constructor(private readonly keep: (point: Point) => void) {}

  readOutput(text: string): void {
    const lines = (this.unfinished + text).split("\n");
    this.unfinished = lines.pop()?.slice(0, longestLine) ?? "";
    for (const line of lines) this.readLine(line);
  }

  readLine(whole: string, knownStep?: number): void {
    const line = whole.slice(0, longestLine);
    if (!/loss/i.test(line)) return;
    const written = stepPatterns.map((pattern) => pattern.exec(line)?.[1]).find((digits) => digits !== undefined);
    const step = knownStep ?? (written === undefined ? undefined : Number(written));
    for (const [, name, value] of line.matchAll(lossPattern)) this.add(name, step, Number(value));
  }

  /** Ends each curve on its last value, even if that was thinned out. */
  finish(): void {
    this.readOutput("\n");
    for (const { last, isKept } of this.series.values()) if (!isKept) this.keep(last);
  }

  private add(name: string, given: number | undefined, loss: number): void {
    const before = this.series.get(name);
    if (!before && this.series.size >= maxSeries) return;
    // A count that is missing, or that starts again with each epoch, goes on at its last pace.
    const advances = given !== undefined && Number.isSafeInteger(given) && (!before || given > before.last.step);
    const step = advances ? given : (before?.last.step ?? 0) + (before?.gap ?? 1);
    const count = before?.count ?? 0;
    const isKept = count % 2 ** (32 - Math.clz32(count / pointsPerDoubling)) === 0;
    const last = { series: name, step, loss };
    this.series.set(name, { count: count + 1, last, gap: before ? step - before.last.step : 1, isKept });
    if (isKept) this.keep(last);
  }
}
