// Finding one's way about the syntax tree of a program.
import { type SourceFile, type Span, textOf } from "../../base/source.ts";
import { namesBoundBy } from "../../check/expressions/patterns.ts";
import type * as ast from "../../syntax/ast.ts";
import { Lexer, type Token } from "../../syntax/lexer.ts";
import { type Parsed, parse } from "../../syntax/parser.ts";
import type { NameKind, OutlineItem } from "../answers.ts";
import { holds } from "../view.ts";

const parsedFiles = new WeakMap<SourceFile, Parsed>();

export function parsed(file: SourceFile): Parsed {
  const known = parsedFiles.get(file) ?? parse(file);
  parsedFiles.set(file, known);
  return known;
}

export function* tokensOf(text: string): Generator<Token> {
  const lexer = new Lexer(text);
  for (let token = lexer.read(0); token.kind !== "end"; token = lexer.read(token.end, token.kind === ".")) yield token;
}

/** A name, a parameter, a field, an argument or the like, which has no `kind`. */
export interface Part {
  readonly kind?: undefined;
  readonly span: Span;
  readonly name?: ast.Name;
  readonly doc?: string;
}

export type Node = ast.Item | ast.Expression | ast.Type | ast.Pattern | ast.Constraint | Part;

// Every object of the tree that has a span is one of these.
const isNode = (value: object): value is Node => "span" in value;

function descend(value: unknown, offset: number): Node[] {
  if (typeof value !== "object" || value === null) return [];
  if (isNode(value) && !holds(value.span, offset)) return [];
  let deepest: Node[] = [];
  for (const [key, part] of Object.entries(value)) {
    const found = key === "span" || key === "head" ? [] : descend(part, offset);
    // Of two neighbours that touch at the offset, the one that starts there.
    if (found.length > 0 && (deepest.length === 0 || deepest[0].span.end === offset)) deepest = found;
  }
  return isNode(value) ? [value, ...deepest] : deepest;
}

/** The nodes that hold an offset, innermost first. */
export const nodesIn = ({ items }: ast.Module, offset: number): Node[] => descend(items, offset).reverse();

export const nodesAt = (file: SourceFile, offset: number): Node[] => nodesIn(parsed(file).module, offset);

export type Application = ast.Call | ast.MethodCall;

export const isApplication = (node: Node | undefined): node is Application =>
  node?.kind === "call" || node?.kind === "methodCall";

/** What is called, which ends with the function's name if it has one. */
export const calleeOf = (call: Application): Span => (call.kind === "call" ? call.callee : call.name).span;

export function functionsIn(item: ast.Item): readonly ast.FunctionDeclaration[] {
  if (item.kind === "fn") return [item];
  if (item.kind === "implement") return item.methods;
  return item.kind === "type" && item.definition.kind === "protocol" ? item.definition.methods : [];
}

export function outlineOf(file: SourceFile): OutlineItem[] {
  const entry = (
    kind: NameKind,
    { name, span }: { name: ast.Name; span: Span },
    children: OutlineItem[] = [],
  ): OutlineItem => ({ name: name.text, kind, span, nameSpan: name.span, children });
  return parsed(file).module.items.flatMap((item): OutlineItem[] => {
    const methods = functionsIn(item).map((method) => entry("method", method));
    const { span } = item;
    switch (item.kind) {
      case "fn":
        return [entry("function", item)];
      case "const":
        return [entry("constant", item)];
      case "type": {
        const { definition } = item;
        const fields = definition.kind === "record" ? definition.fields.map((field) => entry("field", field)) : [];
        return [entry(definition.kind === "protocol" ? "protocol" : "type", item, [...fields, ...methods])];
      }
      case "implement": {
        const title = { ...item.target.span, start: span.start };
        return [entry("module", { name: { text: textOf(title), span: title }, span }, methods)];
      }
      case "let":
        return namesBoundBy(item.pattern).map((name) => entry("variable", { name, span }));
      default:
        return [];
    }
  });
}

/** With its attributes. */
export const extentOf = (item: ast.Item): Span => ({
  ...item.span,
  start: (item.kind === "import" ? item : (item.attributes[0] ?? item)).span.start,
});
