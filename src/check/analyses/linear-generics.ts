// E1402 for a linear type that stands for a generic, in a function that may copy or drop values of that generic.
import { placeOf, type Span } from "../../base/source.ts";
import { showName } from "../../dims/show.ts";
import { isSignature } from "../items.ts";
import type { Scope } from "../scope.ts";
import type { Call, Expression, FunctionDefinition } from "../tree.ts";
import { showType } from "../types/show.ts";
import { partsOf } from "../types/substitute.ts";
import type { Type } from "../types/type.ts";
import { isLinear, trackUses } from "./linearity.ts";
import { type Bodies, childrenOf, libraryCall } from "./walk.ts";

interface Fault {
  readonly span: Span;
  readonly message: string;
}

/** The generics of a call that stand for types of some sort. Those of a protocol's method are judged in its implementation. */
const genericsWhere = ({ callee, substitution }: Call, isOfSort: (type: Type) => boolean) =>
  isSignature(callee) && callee.protocol && !callee.hasBody
    ? []
    : [...substitution].flatMap(([name, value]) =>
        value.kind === "type" && isOfSort(value.type) ? [{ name, type: value.type }] : [],
      );

class Faults {
  private readonly known = new Map<FunctionDefinition, Map<string, Fault | undefined>>();
  /** Takes back each answer of "no fault" that the question at hand has led to. */
  private doubts: (() => void)[] = [];

  constructor(
    private readonly scope: Scope,
    private readonly bodies: Bodies,
  ) {}

  /** What would be wrong with a function if one of its generics were linear. */
  of(definition: FunctionDefinition, generic: string): Fault | undefined {
    this.doubts = [];
    const fault = this.search(definition, generic);
    // A function in a cycle with the faulty one was judged before that fault was known.
    if (fault) for (const forget of this.doubts) forget();
    return fault;
  }

  /** A call that comes back to a function adds nothing new. */
  private search(definition: FunctionDefinition, generic: string): Fault | undefined {
    const faults = this.known.get(definition) ?? new Map<string, Fault | undefined>();
    this.known.set(definition, faults);
    if (!faults.has(generic)) {
      faults.set(generic, undefined);
      faults.set(generic, this.find(definition, generic));
      if (!faults.get(generic)) this.doubts.push(() => faults.delete(generic));
    }
    return faults.get(generic);
  }

  private find(definition: FunctionDefinition, generic: string): Fault | undefined {
    const body = this.bodies.get(definition);
    if (!body) return undefined;
    const holds = (type: Type): boolean =>
      type.kind === "variable" ? type.name === generic : partsOf(type).some(holds);
    const found: Fault[] = [];
    trackUses(this.scope, definition, body.root, holds, (span, message) => found.push({ span, message }));
    for (const node of body.nodes) {
      const fault = this.inUse(node, holds);
      if (fault) found.push(fault);
    }
    return found[0];
  }

  private inUse(node: Expression, holds: (type: Type) => boolean): Fault | undefined {
    if (node.kind === "call" && (!node.callee.inLibrary || (isSignature(node.callee) && node.callee.protocol))) {
      return genericsWhere(node, holds)
        .map(({ name }) => this.search(node.callee, name))
        .find(Boolean);
    }
    const name = libraryCall(node)?.name;
    const isInvolved = name !== undefined && [node, ...childrenOf(node)].some(({ type }) => holds(type));
    return isInvolved ? { span: node.span, message: `it is handed to \`${name}\`` } : undefined;
  }
}

export function checkLinearGenerics(scope: Scope, bodies: Bodies): void {
  const faults = new Faults(scope, bodies);
  for (const { nodes } of bodies.values()) {
    for (const node of nodes) {
      if (node.kind !== "call") continue;
      for (const { name, type } of genericsWhere(node, isLinear)) {
        const fault = faults.of(node.callee, name);
        if (!fault) continue;
        const { file, line } = placeOf(scope.session.locate(fault.span));
        const message = `\`${node.callee.name}\` may copy or drop its \`${showName(name)}\`, so it cannot take the linear ${showType(type)}`;
        scope.report("E1402", node.span, message, { notes: [`note: at ${file}:${line}, ${fault.message}`] });
      }
    }
  }
}
