// Source files, and places in them.

export interface SourceFile {
  /** The name shown to the user. */
  readonly path: string;
  readonly text: string;
}

/** A half-open range of UTF-16 offsets. */
export interface Span {
  readonly file: SourceFile;
  readonly start: number;
  readonly end: number;
}

/** A span as plain data, for JSON output and for errors at run time. Lines and columns count from 1. */
export interface Place {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly endLine: number;
  readonly endColumn: number;
}

const lineStartsByFile = new WeakMap<SourceFile, readonly number[]>();

export function lineStarts(file: SourceFile): readonly number[] {
  let starts = lineStartsByFile.get(file);
  if (!starts) {
    starts = [0, ...Array.from(file.text.matchAll(/\n/g), (match) => match.index + 1)];
    lineStartsByFile.set(file, starts);
  }
  return starts;
}

function lineAndColumn(file: SourceFile, offset: number): [line: number, column: number] {
  const starts = lineStarts(file);
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (starts[middle] <= offset) low = middle;
    else high = middle - 1;
  }
  return [low + 1, offset - starts[low] + 1];
}

export function placeOf({ file, start, end }: Span): Place {
  const [line, column] = lineAndColumn(file, start);
  const [endLine, endColumn] = lineAndColumn(file, end);
  return { file: file.path, line, column, endLine, endColumn };
}

export const textOf = ({ file, start, end }: Span): string => file.text.slice(start, end);
