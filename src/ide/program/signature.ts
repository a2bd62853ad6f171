// The signature of the call that holds the cursor.

import { textOf } from "../../base/source.ts";
import type * as ast from "../../syntax/ast.ts";
import type { SignatureHelp } from "../answers.ts";
import { parametersIn } from "../words.ts";
import { onOneLine } from "./describe.ts";
import { type Application, calleeOf, isApplication, type Node, nodesAt } from "./syntax.ts";
import type { ProgramView } from "./view.ts";

/** The innermost call that has the offset between its parentheses. */
export const callAround = (nodes: readonly Node[], offset: number): Application | undefined =>
  nodes.filter(isApplication).find((call) => {
    const opensAfter = call.generics.at(-1)?.span.end ?? calleeOf(call).end;
    return offset < call.span.end && call.span.file.text.slice(opensAfter, Math.max(opensAfter, offset)).includes("(");
  });

export interface Callee {
  readonly label: string;
  readonly doc?: string;
  /** `name` is absent for one that cannot be given by name. */
  readonly parameters: readonly { readonly name?: string; readonly range: [number, number]; readonly text: string }[];
  /** How many parameters the value before a dot fills. */
  readonly filled: number;
}

type Declared = Omit<Callee, "filled">;

/** These give a function that takes what their argument takes. */
const derivatives = ["grad", "value_and_grad"];

function declared(label: string, doc: string | undefined, hasNames: boolean): Declared {
  const parameters = parametersIn(label).map((range) => {
    const text = label.slice(...range);
    return { name: hasNames ? /^&?(?!self$)([^\s.:?=&([{]+)(?:$|[:?]| =)/.exec(text)?.[1] : undefined, range, text };
  });
  return { label, doc, parameters };
}

/** For a function that is made by an expression, and so has no head of its own. */
const under = (title: string, parameters: readonly string[], hasNames = true): Declared =>
  declared(`${title}(${parameters.map(onOneLine).join(", ")})`, undefined, hasNames);

function declaredByName(view: ProgramView, end: number): Declared | undefined {
  const named = view.namedAt(end);
  if (!named || named.referent.kind === "broken") return undefined;
  const { referent, origin, span } = named;
  const [, , statement] =
    referent.kind === "callable" && origin?.file === span.file ? nodesAt(span.file, origin.start) : [];
  if (statement?.kind === "let") return statement.value && declaredBy(view, statement.value, textOf(span));
  const { code, doc } = view.describe(named);
  const label = onOneLine(code);
  return /^fn |: fn\(/.test(label) ? declared(label, doc, referent.kind !== "local") : undefined;
}

/** `title` is what to call a function that has no name. */
function declaredBy(view: ProgramView, source: ast.Expression, title: string): Declared | undefined {
  if (source.kind === "lambda")
    return under(
      title,
      source.parameters.map(({ span }) => textOf(span)),
    );
  if (source.kind === "name" || source.kind === "field") return declaredByName(view, source.span.end);
  if (source.kind !== "call" || !derivatives.includes(textOf(source.callee.span))) return undefined;
  const subject = source.arguments.at(0)?.value;
  const parameters = subject && declaredBy(view, subject, title)?.parameters;
  return (
    parameters &&
    under(
      title,
      parameters.map(({ text }) => text),
      parameters.some(({ name }) => name),
    )
  );
}

export function calleeIn(view: ProgramView, call: Application): Callee | undefined {
  if (call.kind === "methodCall") {
    const callee = declaredByName(view, call.name.span.end);
    return callee && { ...callee, filled: Number(!!view.typeOf(call.receiver)) };
  }
  // The title must hold no bracket, which would be taken for the start of the parameters.
  const callee = declaredBy(view, call.callee, /^\w*/.exec(textOf(call.callee.span))?.[0] ?? "");
  return callee && { ...callee, filled: 0 };
}

export function signatureAt(view: ProgramView, call: Application, offset: number): SignatureHelp | undefined {
  const callee = calleeIn(view, call);
  if (!callee) return undefined;
  const { label, doc, parameters, filled } = callee;
  const { text } = call.span.file;
  const position = call.arguments.filter(
    ({ span }, at) => (call.piped && at === 0) || (span.end < offset && text.slice(span.end, offset).includes(",")),
  ).length;
  const given = call.arguments.at(position)?.name?.text;
  const rest = parameters.findIndex((parameter) => parameter.text.startsWith("..."));
  const wanted = given ? parameters.findIndex(({ name }) => name === given) : filled + position;
  const active = wanted >= 0 && wanted < parameters.length ? wanted : rest;
  return { label, doc, parameters: parameters.map(({ range }) => range), active: active < 0 ? undefined : active };
}
