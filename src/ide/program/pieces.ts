// Cuts a file into the parts that are checked apart, and follows each part as edits move it.
import { type SourceFile, type Span, textOf } from "../../base/source.ts";
import type * as ast from "../../syntax/ast.ts";
import { extentOf, functionsIn, parsed } from "./syntax.ts";

/** The text of one part, which need not be in one piece. Parts with the same key have the same tree. */
export interface Pieces {
  readonly key: string;
  readonly spans: readonly Span[];
}

let brokenParts = 0;

function piecesOf(spans: readonly Span[]): Pieces {
  const isBroken = spans.some(({ file, start, end }) =>
    parsed(file).diagnostics.some(({ span }) => start <= span.end && span.start <= end),
  );
  // How far the parser skips after an error depends on the text around it.
  return { key: [isBroken ? brokenParts++ : "", ...spans.map(textOf)].join("\0"), spans };
}

/** A `@stage` function's body runs wherever it is used, and so is a part of what it promises. */
export const isStage = (item: ast.Item): boolean =>
  item.kind === "fn" && item.attributes.some(({ name }) => name.text === "stage");

export const writtenBodiesIn = (item: ast.Item): ast.FunctionDeclaration[] =>
  isStage(item) ? [] : functionsIn(item).filter(({ body }) => body);

export const bodyPieces = ({ head, span }: ast.FunctionDeclaration): Pieces =>
  piecesOf([{ ...span, start: head.span.end }]);

/** All of a declaration but the bodies of its functions. */
export function outlinePieces(item: Exclude<ast.Declaration, ast.Import>): Pieces {
  const { file, start, end } = extentOf(item);
  const cuts = [start, ...writtenBodiesIn(item).flatMap(({ head, span }) => [head.span.end, span.end]), end];
  const spans = cuts.flatMap((cut, position) =>
    position % 2 === 0 ? [{ file, start: cut, end: cuts[position + 1] }] : [],
  );
  // An error in a body may be reported at its very edge, and leaves the rest of the declaration as it was.
  const isConstant = item.kind === "const" || isStage(item);
  return isConstant ? piecesOf(spans) : { key: spans.map(textOf).join("\0"), spans };
}

export const statementPieces = (statements: readonly ast.Statement[]): Pieces => piecesOf(statements.map(extentOf));

interface Move {
  readonly from: Span;
  readonly by: number;
}

/** Takes spans of the texts in which parts were checked to the texts that hold those parts now. */
export class Relocation {
  private readonly moves = new Map<SourceFile, Move[]>();
  private readonly current: ReadonlyMap<string, SourceFile>;

  constructor(files: readonly SourceFile[], parts: Iterable<{ readonly checkedAs: Pieces; readonly now: Pieces }>) {
    this.current = new Map(files.map((file) => [file.path, file]));
    for (const { checkedAs, now } of parts) {
      for (const [position, from] of checkedAs.spans.entries()) {
        const moves = this.moves.get(from.file) ?? [];
        this.moves.set(from.file, moves);
        moves.push({ from, by: now.spans[position].start - from.start });
      }
    }
    for (const moves of this.moves.values()) moves.sort((a, b) => a.from.start - b.from.start);
  }

  locate(span: Span): Span {
    const file = this.current.get(span.file.path);
    if (!file || file === span.file) return span;
    const moves = this.moves.get(span.file) ?? [];
    const start = moved(moves, span.start, false);
    return { file, start, end: span.end === span.start ? start : moved(moves, span.end, true) };
  }
}

/** Where two pieces touch, an end goes with the first and a start with the second. */
function moved(moves: readonly Move[], offset: number, isEnd: boolean): number {
  let [low, high] = [0, moves.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (moves[middle].from.start <= offset) low = middle + 1;
    else high = middle;
  }
  const earlier = moves[low - 2];
  const move = isEnd && earlier?.from.end === offset ? earlier : moves[low - 1];
  return offset + (move?.by ?? 0);
}
