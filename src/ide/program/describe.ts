// What to say of the thing that a name stands for: its kind, its declaration and its doc comment.
import { type Span, textOf } from "../../base/source.ts";
import { type DocumentedItem, libraryReference } from "../../check/library/reference.ts";
import type { Referent } from "../../check/observer.ts";
import { showType } from "../../check/types/show.ts";
import type { GenericValue } from "../../check/types/type.ts";
import { librarySources } from "../../syntax/library.generated.ts";
import type { NameKind } from "../answers.ts";
import { nodesAt } from "./syntax.ts";

export interface Description {
  readonly kind: NameKind;
  readonly code: string;
  readonly doc?: string;
}

let reference: ReadonlyMap<string, DocumentedItem> | undefined;

export const placeKey = ({ file, start }: Span): string => `${file.path}:${start}`;

/** By an item's name, or by the place of that name. */
function documented(key: string): DocumentedItem | undefined {
  reference ??= new Map(
    libraryReference()
      .flatMap(({ items }) => items)
      .flatMap((item) => [item.name, placeKey(item.origin)].map((each) => [each, item] as const)),
  );
  return reference.get(key);
}

const isInLibrary = ({ file }: Span): boolean => librarySources.includes(file);

/** The name in a referent's declaration, in the text that was checked. */
export function originOf(name: string, referent: Referent): Span | undefined {
  switch (referent.kind) {
    case "local":
      return referent.binding.span;
    case "field":
      return referent.field.origin;
    case "method":
      return referent.signature.span;
    // A function that a rule types has no declaration but its line in the library's comments.
    case "callable":
      return referent.origin ?? documented(name)?.origin;
    default:
      return referent.origin;
  }
}

const longest = 30;

/** Without the indentation of its first line, and shortened if it is long. */
function excerpt(span: Span): string {
  const indent = /[ \t]*$/.exec(span.file.text.slice(Math.max(0, span.start - 80), span.start))?.[0] ?? "";
  const lines = textOf(span).split(/\r?\n/);
  const shown = lines.length > longest ? [...lines.slice(0, longest), "…"] : lines;
  return shown.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line)).join("\n");
}

function declarationAt(origin: Span | undefined): Partial<Description> {
  if (!origin) return {};
  const item = isInLibrary(origin) ? documented(placeKey(origin)) : undefined;
  if (item) return { code: item.signature, doc: item.doc };
  const [, parent, grandparent] = nodesAt(origin.file, origin.start);
  if (parent?.kind === "binding") return grandparent?.kind === "let" ? { code: excerpt(grandparent.span) } : {};
  if (!parent) return {};
  const doc = "doc" in parent ? parent.doc : undefined;
  return { code: excerpt(parent.kind === "fn" ? parent.head.span : parent.span), doc };
}

const genericNouns: { readonly [Kind in GenericValue["kind"]]: string } = {
  dim: "A dimension.",
  axes: "A shape: any number of axes.",
  element: "An element type.",
  type: "Any type.",
};

const isParameter = (origin: Span | undefined): boolean =>
  origin !== undefined &&
  nodesAt(origin.file, origin.start)
    .slice(0, 2)
    .some((node) => "borrowed" in node);

/** `origin` is where the declaration is now. */
export function describe(name: string, referent: Referent, origin: Span | undefined): Description {
  const declared = (kind: NameKind): Description => ({ kind, code: name, ...declarationAt(origin) });
  switch (referent.kind) {
    case "local": {
      const { mutable, type } = referent.binding;
      const typed = `${name}: ${showType(type)}`;
      if (isParameter(origin)) return { kind: "parameter", code: typed };
      return { kind: "variable", code: `let ${mutable ? "mut " : ""}${typed}` };
    }
    case "field":
      return { ...declared("field"), code: `${name}: ${showType(referent.field.type)}` };
    case "generic": {
      const { value } = referent;
      const kind = value.kind === "dim" || value.kind === "axes" ? "dimension" : "type";
      if (value.kind === "type" && value.type.kind !== "variable") return { kind, code: showType(value.type) };
      const [, parent] = origin ? nodesAt(origin.file, origin.start) : [];
      return { kind, code: parent && "bounds" in parent ? textOf(parent.span) : name, doc: genericNouns[value.kind] };
    }
    case "function":
    case "stage":
    case "callable":
      return declared("function");
    case "const":
      return declared("constant");
    case "label":
      return declared("parameter");
    case "method":
    case "type":
    case "protocol":
    case "module":
      return declared(referent.kind);
    case "ambiguous":
    case "broken":
      return { kind: "variable", code: name };
  }
}

/** A declaration as a list of completions or a signature shows it. */
export const onOneLine = (code: string): string =>
  code
    .replace(/(#|\/\/).*\n/g, "\n")
    .replace(/\(\s*\n\s*/g, "(")
    .replace(/,?\s*\n\s*\)/g, ")")
    .replace(/\s*\n\s*/g, " ");
