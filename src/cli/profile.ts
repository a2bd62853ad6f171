// `quoin profile`.
import { nodeHost } from "../driver/node/host.ts";
import { type KernelTime, Profiler } from "../driver/profile.ts";
import { type RunFlags, runCommand } from "./run.ts";

interface ProfileFlags extends RunFlags {
  readonly repeat?: number;
  readonly top: number;
  readonly json?: boolean;
}

function showSeconds(seconds: number): string {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}

const showRate = ({ work, seconds, unit }: KernelTime): string =>
  `${(work / seconds / 1e9).toFixed(1)} ${unit === "flop" ? "GFLOP/s" : "GB/s"}`;

function table(kernels: readonly KernelTime[], total: number, { repeat = 1, top }: ProfileFlags): string[] {
  const timing = (seconds: number) => [showSeconds(seconds / repeat), `${((100 * seconds) / total).toFixed(1)}%`];
  const timeOf = (some: readonly KernelTime[]) => some.reduce((sum, { seconds }) => sum + seconds, 0);
  const rows = [["time", "share", "calls", "rate", "kernel", "line"]];
  for (const time of kernels.slice(0, top)) {
    const { seconds, calls, kernel, place } = time;
    const line = `${place.file}:${place.line}:${place.column}`;
    rows.push([...timing(seconds), `${Math.round(calls / repeat)}`, showRate(time), kernel, line]);
  }
  const rest = kernels.slice(top);
  if (rest.length > 0) rows.push([...timing(timeOf(rest)), "", "", `${rest.length} more kernels`, ""]);
  rows.push([...timing(total - timeOf(kernels)), "", "", "effects, scalars and the probes", ""]);
  rows.push([...timing(total), "", "", "in all", ""]);
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const cell = (text: string, column: number) =>
    column < 4 ? text.padStart(widths[column]) : text.padEnd(widths[column]);
  return rows.map((row) => row.map(cell).join("  ").trimEnd());
}

export async function profileCommand(path: string, flags: ProfileFlags): Promise<number> {
  const profiler = new Profiler({ ...nodeHost, stdout: nodeHost.stderr }, flags.repeat);
  const status = await runCommand(path, { ...flags, hidesResult: true }, profiler.profiled);
  const { backend, seconds } = profiler;
  const kernels = profiler.kernels();
  const lines = flags.json
    ? [JSON.stringify({ backend: backend?.name, runs: flags.repeat ?? 1, seconds, kernels })]
    : [`${backend?.name}: ${backend?.description}`, ...table(kernels, seconds, flags)];
  nodeHost.stdout(`${lines.join("\n")}\n`);
  return status;
}
