// Lays out what stands between brackets and commas, for programs and for model files.
//
// A list stays on one line if it fits. Else its items move to a line of their own, or to one each. An author who opens
// a list out keeps it so, with the same items on each line: that is how a matrix, or a record in groups, keeps its form.
import {
  choice,
  flat,
  group,
  groupBeyond,
  indent,
  isMultiline,
  type Layout,
  line,
  newline,
  softLine,
} from "./layout.ts";
import type { Reader } from "./reader.ts";

export interface ListStyle {
  /** Whether spaces stand inside the brackets, as in `Pair { a, b }`. */
  readonly padded?: boolean;
  /** Shapes, generics and patterns are read at a glance, and break only when they are very long. */
  readonly compact?: boolean;
  /** Whether line breaks alone, with no trailing comma, keep it open. */
  readonly keepsRows?: boolean;
  /** How a row that is too long breaks: before each item, or where the line is full. */
  readonly fills?: boolean;
  /** Whether each item gets its own line as soon as the list breaks. */
  readonly stacks?: boolean;
  /** `(a,)` is a tuple. */
  readonly needsComma?: boolean;
  /** Whether the last item may open on the first line, as in `map(x, |v| {`: when it does not fit, or only if it must. */
  readonly hugs?: "gladly" | "if multiline";
}

/** Up to these widths a list never breaks. */
export const shortWidth = { ordinary: 20, compact: 60 } as const;

interface Item {
  readonly followsComment: boolean;
  readonly startsLine: boolean;
  /** Stands before it, if it starts a row. */
  readonly gap: Layout;
  readonly contents: Layout;
  readonly comma: Layout;
}

interface List {
  readonly open: Layout;
  readonly items: readonly Item[];
  /** The comments before the closing bracket. */
  readonly closing: Layout;
  readonly close: Layout;
  readonly isOpenedOut: boolean;
}

function readList<T>(reader: Reader, nodes: readonly T[], print: (node: T) => Layout, style: ListStyle): List {
  const open = reader.take();
  reader.dropBlankLine();
  let hasTrailingComma = false;
  let brokeAtComma = false;
  const items = nodes.map((node, position): Item => {
    const startsLine = reader.startsLine || brokeAtComma;
    const followsComment = reader.hasComments;
    const gap = reader.lineGap();
    const contents = print(node);
    hasTrailingComma = reader.at(",");
    brokeAtComma = hasTrailingComma && reader.startsLine;
    const canEndInComma = reader.commentsArePlain;
    const written = hasTrailingComma ? reader.separator() : "";
    const isOptional = position === nodes.length - 1 && !style.needsComma && canEndInComma;
    const comma: Layout = isOptional ? { kind: "ifBroken", text: "," } : written;
    return { followsComment, startsLine, gap, contents, comma };
  });
  const isOpenedOut =
    reader.hasComments ||
    items.some(({ followsComment }) => followsComment) ||
    (style.keepsRows && items.some(({ startsLine }) => startsLine)) ||
    (!style.compact && hasTrailingComma && reader.startsLine);
  // Of `>=`, only the `>` closes a list.
  return { open, items, closing: reader.comments(), close: reader.take(1), isOpenedOut };
}

function arrange({ open, items, closing, close, isOpenedOut }: List, style: ListStyle): Layout {
  if (items.length === 0) return isOpenedOut ? [open, indent(closing), newline, close] : [open, close];
  const edge = isOpenedOut ? newline : style.padded ? line : softLine;
  const rows: Item[][] = [];
  for (const item of items) {
    const startsRow = isOpenedOut ? item.startsLine : style.stacks;
    if (startsRow || rows.length === 0) rows.push([item]);
    else rows[rows.length - 1].push(item);
  }
  const last = items[items.length - 1];
  const body = rows.map((row, position) => {
    const cells = row.map((item, column) => {
      const cell = [column > 0 ? line : "", item.contents, item === last ? "" : item.comma];
      return style.fills ? group(cell) : cell;
    });
    const [{ followsComment, gap }] = row;
    return [position === 0 && !followsComment ? edge : isOpenedOut ? gap : line, group(cells)];
  });
  return [open, indent(body, last.comma, closing), edge, close];
}

/** A list that breaks with the group that the caller puts it in. */
export function looseList<T>(reader: Reader, nodes: readonly T[], print: (node: T) => Layout): Layout {
  return arrange(readList(reader, nodes, print, {}), {});
}

/** The reader stands at the opening bracket. */
export function list<T>(reader: Reader, nodes: readonly T[], print: (node: T) => Layout, style: ListStyle): Layout {
  const read = readList(reader, nodes, print, style);
  const whole = groupBeyond(style.compact ? shortWidth.compact : shortWidth.ordinary, arrange(read, style));
  const last = read.items.at(-1)?.contents;
  if (!style.hugs || !last || read.isOpenedOut) return whole;
  const leading = read.items.slice(0, -1).map(({ contents, comma }) => [contents, comma, " "]);
  if (isMultiline(leading) || (style.hugs === "if multiline" && !isMultiline(last))) return whole;
  return choice([read.open, flat(leading), last, read.close], whole);
}
