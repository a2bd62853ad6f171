// Lets the analyses follow calls through protocols. A function that is generic over a protocol gets a copy for each set
// of types that it is called with, in which every method's call names the implementation that it will run.

import { findDispatch } from "../calls/protocols.ts";
import { isSignature } from "../items.ts";
import type { Call, Expression, FunctionDefinition } from "../tree.ts";
import { showType } from "../types/show.ts";
import { compose, partsOf } from "../types/substitute.ts";
import type { Substitution, Type } from "../types/type.ts";
import { mapChildren } from "./walk.ts";

/** A recursion may call itself with ever larger types. Past these limits, a call leads to the generic function. */
const mostCopies = 1000;
const longestKey = 5000;

const isUnsettled = (type: Type): boolean =>
  type.kind === "variable" || type.kind === "invalid" || partsOf(type).some(isUnsettled);

/** Records of one name may come from different files. */
const filesOf = (type: Type): string =>
  (type.kind === "record" ? type.declaration.span.file.path : "") + partsOf(type).map(filesOf).join("");

const typesIn = (known: Substitution): Type[] =>
  [...known.values()].flatMap((value) => (value.kind === "type" ? [value.type] : []));

class Instances {
  readonly bodies = new Map<FunctionDefinition, Expression>();
  private readonly copies = new Map<FunctionDefinition, Map<string, FunctionDefinition>>();
  private readonly waiting: { definition: FunctionDefinition; body: Expression; known: Substitution }[];

  constructor(private readonly generic: ReadonlyMap<FunctionDefinition, Expression>) {
    this.waiting = Array.from(generic, ([definition, body]) => ({ definition, body, known: new Map() }));
    for (const { definition, body, known } of this.waiting) this.bodies.set(definition, this.rewrite(body, known));
  }

  /** `known` gives the generics of the function that holds the node. */
  private rewrite(node: Expression, known: Substitution): Expression {
    const rewritten = mapChildren(node, (child) => this.rewrite(child, known));
    return rewritten.kind === "call" ? { ...rewritten, ...this.resolve(rewritten, known) } : rewritten;
  }

  private resolve({ callee, substitution }: Call, known: Substitution): Partial<Call> {
    if (!isSignature(callee) || callee.bounds.length === 0) return {};
    const given = compose(substitution, known);
    if (typesIn(given).some(isUnsettled)) return {};
    if (!callee.protocol) return { callee: this.copyOf(callee, given) };
    const found = findDispatch(callee, callee.protocol, given);
    if (!found) return {};
    const implementing = new Map([...found.substitution, ...substitution]);
    return { callee: this.copyOf(found.definition, found.substitution), substitution: implementing };
  }

  private copyOf(definition: FunctionDefinition, known: Substitution): FunctionDefinition {
    const body = this.generic.get(definition);
    const key = typesIn(known)
      .map((type) => showType(type) + filesOf(type))
      .join();
    const copies = this.copies.get(definition) ?? new Map<string, FunctionDefinition>();
    this.copies.set(definition, copies);
    const existing = copies.get(key);
    const isFull = this.waiting.length >= this.generic.size + mostCopies || key.length > longestKey;
    if (existing || !body || isFull) return existing ?? definition;
    const copy = { ...definition, axisSizes: definition.axisSizes && new Set(definition.axisSizes) };
    copies.set(key, copy);
    this.waiting.push({ definition: copy, body, known });
    return copy;
  }
}

/** The user's functions, and the copies of them. */
export function withInstances(bodies: ReadonlyMap<FunctionDefinition, Expression>): typeof bodies {
  const hasProtocols = [...bodies.keys()].some((each) => isSignature(each) && each.bounds.length > 0);
  return hasProtocols ? new Instances(bodies).bodies : bodies;
}
