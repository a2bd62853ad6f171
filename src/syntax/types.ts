// The grammar of types and of generic arguments.
import type { Expression, GenericArgument, NamedType, TensorType, Type } from "./ast.ts";
import { type Cursor, Failure } from "./cursor.ts";
import { parseExpression, parseListElement, parseSize } from "./expressions.ts";

/** After `as`, a `<` may be a comparison: it opens generics only if it touches the name and a list follows. */
type Position = "declaration" | "cast";

export const parseType = (cursor: Cursor): Type => parseTypeAt(cursor, "declaration");

export function parseTypeAt(cursor: Cursor, position: Position): Type {
  const outer = cursor.enter();
  const { start } = cursor.token;
  let type = parseBareType(cursor, position);
  for (;;) {
    if (cursor.at("[") && !cursor.breaksLine) {
      const shape = parseShape(cursor, "]");
      type = { kind: "tensor", spelling: "brackets", element: type, shape, span: cursor.from(start) };
    } else if (cursor.setting !== "head" && cursor.accept("{")) {
      const predicate = cursor.within("brackets", parseExpression);
      cursor.expect("}");
      type = { kind: "refined", base: type, predicate, span: cursor.from(start) };
    } else break;
    cursor.wrap();
  }
  cursor.leave(outer);
  return type;
}

function parseBareType(cursor: Cursor, position: Position): Type {
  const { start } = cursor.token;
  if (cursor.accept("(")) {
    const { items, single } = parseParenthesized(cursor, parseType);
    return single ?? { kind: "tuple", elements: items, span: cursor.from(start) };
  }
  if (cursor.accept("[")) {
    const element = cursor.within("brackets", parseType);
    cursor.expect(";", "`;` and the array's length");
    const length = cursor.within("brackets", parseSize);
    cursor.expect("]");
    return { kind: "array", element, length, span: cursor.from(start) };
  }
  if (cursor.accept("fn")) {
    cursor.expect("(");
    const parameters = cursor.list(")", parseType);
    const result = cursor.accept("->") ? parseType(cursor) : undefined;
    return { kind: "function", parameters, result, span: cursor.from(start) };
  }
  if (atTensorKeyword(cursor)) return parseKeywordTensor(cursor);
  const named = parseNamedType(cursor, position);
  return asGenericTensor(named) ?? named;
}

/** The rest of `(a)`, which gives `single`, or of a tuple. */
export function parseParenthesized<T>(
  cursor: Cursor,
  item: (cursor: Cursor) => T,
  holdsOperands = false,
): { items: T[]; single?: T } {
  let hasComma = false;
  const element = () => {
    const value = item(cursor);
    hasComma ||= cursor.at(",");
    return value;
  };
  const items = cursor.list(")", element, holdsOperands);
  return { items, single: hasComma ? undefined : items[0] };
}

export function parseNamedType(cursor: Cursor, position: Position = "declaration"): NamedType {
  const { start } = cursor.token;
  const first = cursor.name("a type");
  const second = cursor.accept(".") ? cursor.name("a type") : undefined;
  let generics: readonly GenericArgument[] = [];
  if (cursor.at("<") && position === "declaration") generics = parseGenericArguments(cursor);
  else if (cursor.at("<") && cursor.adjacent) {
    const list = cursor.attempt(parseGenericArguments);
    if (!(list instanceof Failure)) generics = list;
  }
  const qualifier = second && first;
  return { kind: "named", qualifier, name: second ?? first, arguments: generics, span: cursor.from(start) };
}

function asGenericTensor({ qualifier, name, arguments: list, span }: NamedType): TensorType | undefined {
  if (qualifier || name.text !== "Tensor" || list.length !== 2 || list[0].name || list[1].name) return undefined;
  const [{ type: element }, { value: shape }] = list;
  return element && shape && { kind: "tensor", spelling: "generic", element, shape, span };
}

export const atTensorKeyword = (cursor: Cursor): boolean => cursor.atWord("tensor") && cursor.peek().kind === "<";

/** `tensor<M, K> Float32`. */
export function parseKeywordTensor(cursor: Cursor): TensorType {
  const { start } = cursor.advance();
  const shape = parseShape(cursor, ">");
  const element = parseType(cursor);
  return { kind: "tensor", spelling: "keyword", element, shape, span: cursor.from(start) };
}

function parseShape(cursor: Cursor, close: "]" | ">"): Expression {
  const { start } = cursor.advance();
  const elements = cursor.list(close, close === "]" ? parseListElement : parseSize);
  return { kind: "list", elements, span: cursor.from(start) };
}

/** In `let x: List<f32>= …` the `>` closes the list. */
export function splitClosingAngle(cursor: Cursor): void {
  const { token } = cursor;
  if (token.kind === ">=") cursor.token = { ...token, kind: ">", text: ">", end: token.start + 1 };
}

export function parseGenericArguments(cursor: Cursor): readonly GenericArgument[] {
  const { start } = cursor.token;
  let known = cursor.genericLists.get(start);
  if (!known) {
    known = cursor.guard(() => {
      cursor.expect("<");
      return { list: cursor.list(">", parseGenericArgument), next: cursor.token };
    });
    cursor.genericLists.set(start, known);
  }
  if (known instanceof Failure) throw known;
  cursor.token = known.next;
  return known.list;
}

function parseGenericArgument(cursor: Cursor): GenericArgument {
  const { start } = cursor.token;
  const name = parseLabel(cursor);
  const first = cursor.token;
  const reading = <T>(rule: (cursor: Cursor) => T) => {
    cursor.token = first;
    return cursor.attempt(() => {
      const node = rule(cursor);
      splitClosingAngle(cursor);
      if (!cursor.at(",") && !cursor.at(">")) cursor.expected("`,` or `>`");
      return { node, next: cursor.token };
    });
  };
  const [type, value] = [reading(parseType), reading(parseSize)];
  const best = type instanceof Failure ? (value instanceof Failure ? furthest(type, value) : value) : type;
  if (best instanceof Failure) throw best;
  cursor.token = best.next;
  return {
    name,
    type: type instanceof Failure ? undefined : type.node,
    value: value instanceof Failure ? undefined : value.node,
    span: cursor.from(start),
  };
}

const furthest = (a: Failure, b: Failure) => (b.diagnostic.span.start > a.diagnostic.span.start ? b : a);

/** The `name=` before an argument, if there is one. */
export function parseLabel(cursor: Cursor): GenericArgument["name"] {
  if (!cursor.at("name") || cursor.peek().kind !== "=") return undefined;
  const name = cursor.name();
  cursor.advance();
  return name;
}
