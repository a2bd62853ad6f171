// A layout is text together with the places where it may break, in the manner of Wadler's "A prettier printer".

export type Layout =
  | string
  | readonly Layout[]
  /** `flat` if its group stays on one line, else a line break. */
  | { readonly kind: "line"; readonly flat: string }
  /** Ends the line, unless that has just been done, and may leave an empty one. */
  | { readonly kind: "newline"; readonly blank: boolean }
  /** A line break must follow. */
  | { readonly kind: "comment"; readonly text: string }
  | { readonly kind: "ifBroken"; readonly text: string }
  | { readonly kind: "indent"; readonly contents: Layout }
  /** Indented, on a new line. An option of a choice that starts so is judged by that line. */
  | { readonly kind: "below"; readonly contents: Layout }
  /** A `group` stays on one line if it fits, and a `flat` even if not. */
  | { readonly kind: "group" | "flat"; readonly contents: Layout; readonly width: number }
  /** The first option whose first line fits, or else the last. Where nothing may break, the first. */
  | { readonly kind: "choice"; readonly options: readonly Layout[]; readonly width: number };

export const line: Layout = { kind: "line", flat: " " };
export const softLine: Layout = { kind: "line", flat: "" };
export const newline: Layout = { kind: "newline", blank: false };
export const blankLine: Layout = { kind: "newline", blank: true };

export const indent = (...contents: readonly Layout[]): Layout => ({ kind: "indent", contents });
export const below = (...contents: readonly Layout[]): Layout => ({ kind: "below", contents });
export const group = (...contents: readonly Layout[]): Layout => ({
  kind: "group",
  contents,
  width: widthOf(contents),
});
export const choice = (...options: readonly Layout[]): Layout => ({
  kind: "choice",
  options,
  width: widthOf(options[0]),
});

/** The contents must be able to stand on one line. */
export const flat = (...contents: readonly Layout[]): Layout => ({ kind: "flat", contents, width: widthOf(contents) });

/** A group that never breaks if it is this short, since breaking something around it reads better. */
export function groupBeyond(short: number, ...contents: readonly Layout[]): Layout {
  const width = widthOf(contents);
  return { kind: width <= short ? "flat" : "group", contents, width };
}

export const isSequence = (layout: Layout): layout is readonly Layout[] => Array.isArray(layout);

export const isMultiline = (layout: Layout): boolean => widthOf(layout) === Number.POSITIVE_INFINITY;

/** On one line; infinite if it cannot stand on one. */
export function widthOf(layout: Layout): number {
  if (typeof layout === "string") return columnsOf(layout);
  if (isSequence(layout)) return layout.reduce((total: number, part) => total + widthOf(part), 0);
  switch (layout.kind) {
    case "line":
      return layout.flat.length;
    case "ifBroken":
      return 0;
    case "indent":
      return widthOf(layout.contents);
    case "newline":
    case "comment":
    case "below":
      return Number.POSITIVE_INFINITY;
    default:
      return layout.width;
  }
}

/** Marks take no column, and East Asian letters take two. */
export function columnsOf(text: string): number {
  if (!/[^ -~]/.test(text)) return text.length;
  const wide = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;
  return [...text.replace(/\p{M}/gu, "").replace(wide, "  ")].length;
}
