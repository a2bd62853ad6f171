// The one place where a diagnostic becomes text or JSON.
import type { Code, Diagnostic } from "./diagnostic.ts";
import { lineStarts, type Place, placeOf } from "./source.ts";

/** A diagnostic as plain data: what `check --json` prints and `check()` returns. */
export interface DiagnosticJson extends Place {
  readonly code: Code;
  readonly severity: Diagnostic["severity"];
  readonly message: string;
  readonly notes: readonly string[];
}

/** What there is to show. A fault at run time may have no code or place, and its source may be out of reach. */
export interface Report {
  readonly severity: Diagnostic["severity"];
  readonly code?: Code;
  readonly message: string;
  readonly place?: Place;
  /** The text of the file that `place` names. */
  readonly source?: string;
  readonly label?: string;
  readonly notes: readonly string[];
}

export interface RenderOptions {
  readonly colour?: boolean;
}

export function toJson({ code, severity, message, span, label, notes }: Diagnostic): DiagnosticJson {
  return { code, severity, message, ...placeOf(span), notes: label ? [label, ...notes] : notes };
}

export function render(diagnostic: Diagnostic, options?: RenderOptions): string {
  const [{ file }, place] = [diagnostic.span, placeOf(diagnostic.span)];
  const starts = lineStarts(file);
  return renderLine({ ...diagnostic, place }, file.text.slice(starts[place.line - 1], starts[place.line]), options);
}

const styles = { error: "1;31", warning: "1;33", frame: "1;34", strong: "1" } as const;

/** The text has no final line break. */
export function renderReport(report: Report, options?: RenderOptions): string {
  const { place, source } = report;
  return renderLine(report, place && source?.split("\n", place.line)[place.line - 1], options);
}

function renderLine(report: Report, line: string | undefined, { colour = false }: RenderOptions = {}): string {
  const { severity, code, message, place, label, notes } = report;
  const paint = (style: keyof typeof styles, text: string) => (colour ? `\x1b[${styles[style]}m${text}\x1b[0m` : text);
  const gutter = " ".repeat(Math.max(2, String(place?.line ?? "").length));
  const lines = [paint(severity, code ? `${severity}[${code}]` : severity) + paint("strong", `: ${message}`)];
  if (place) lines.push(`${gutter}${paint("frame", "-->")} ${place.file}:${place.line}:${place.column}`);
  if (place && line !== undefined) {
    const { text, indent, width } = excerpt(line.trimEnd(), place);
    const underline = "^".repeat(width) + (label ? ` ${label}` : "");
    lines.push(
      paint("frame", `${gutter} |`),
      `${paint("frame", `${String(place.line).padStart(gutter.length)} |`)} ${text}`.trimEnd(),
      `${paint("frame", `${gutter} |`)} ${" ".repeat(indent)}${paint(severity, underline)}`,
    );
  }
  for (const note of notes) lines.push(`${gutter} ${paint("frame", "=")} ${note.replaceAll("\n", `\n${gutter}   `)}`);
  return lines.join("\n");
}

/** How much of a long line is kept before the underline, under it and after it. */
const room = 140;

/** The line as it is shown, and where its underline lies, in terminal columns. */
function excerpt(line: string, place: Place): { text: string; indent: number; width: number } {
  const start = place.column - 1;
  const end = Math.min(place.endLine === place.line ? place.endColumn - 1 : line.length, start + room);
  const before = printable(start > room ? `…${line.slice(start - room / 2, start)}` : line.slice(0, start));
  const marked = printable(line.slice(start, end));
  const after = printable(line.length > end + room ? `${line.slice(end, end + room / 2)}…` : line.slice(end));
  return { text: before + marked + after, indent: columns(before), width: Math.max(1, columns(marked)) };
}

/** Control characters in a source file must not reach the terminal. */
const printable = (text: string) =>
  text
    .replaceAll("\t", "    ")
    .replaceAll("\ufeff", "")
    .replace(/\p{Cc}/gu, "\ufffd");

const wide =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{1f300}-\u{1faff}\u{20000}-\u{3fffd}]/u;

function columns(text: string): number {
  let total = 0;
  for (const character of text) total += /\p{M}/u.test(character) ? 0 : wide.test(character) ? 2 : 1;
  return total;
}
