// The signature of the call that holds the cursor.
import type { SignatureHelp } from "../answers.ts";
import { parametersIn } from "../words.ts";
import { onOneLine } from "./describe.ts";
import { type Application, calleeOf, isApplication, type Node } from "./syntax.ts";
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

export function calleeIn(view: ProgramView, call: Application): Callee | undefined {
  const named = view.namedAt(calleeOf(call).end);
  if (!named || named.referent.kind === "broken") return undefined;
  const { code, doc } = view.describe(named);
  const label = onOneLine(code);
  if (!/^fn |: fn\(/.test(label)) return undefined;
  const parameters = parametersIn(label).map((range) => {
    const text = label.slice(...range);
    const name = named.referent.kind === "local" ? undefined : /^&?(?!self$)([^\s.:?=&]+)/.exec(text)?.[1];
    return { name, range, text };
  });
  return { label, doc, parameters, filled: Number(call.kind === "methodCall" && !!view.typeOf(call.receiver)) };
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
