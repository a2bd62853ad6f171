// W2004: probabilities that reach a function that takes logits.
import type { Scope } from "../scope.ts";
import type { Binding, Expression, FunctionDefinition } from "../tree.ts";
import { type Bodies, libraryCall, statementsIn, summarize } from "./walk.ts";

const squashing: ReadonlySet<string> = new Set(["softmax", "log_softmax", "sigmoid"]);

/** The position of the logits among the arguments. */
const takingLogits: ReadonlyMap<string, number> = new Map([
  ["cross_entropy", 0],
  ["bce_with_logits", 0],
  ["categorical", 1],
]);

/** These move elements and leave their values as they are. */
const moving: ReadonlySet<string> = new Set(["reshape", "transpose", "permute"]);

/** Where a value comes from unchanged: a squashing function, a parameter, or the items of a tuple. */
type Origin = string | Binding | readonly Origin[] | undefined;

interface Summary {
  readonly result: Origin;
  /** The parameters that reach logits, and the function that takes them. */
  readonly passed: ReadonlyMap<Binding, string>;
}

const isItems = (origin: Origin): origin is readonly Origin[] => Array.isArray(origin);

const positionIn = (callee: FunctionDefinition, binding: Binding) =>
  callee.parameters.findIndex((each) => each.binding === binding);

/** Gives the origin of any expression among `nodes`, which are the body of `definition`. */
function originsIn(
  definition: FunctionDefinition,
  nodes: readonly Expression[],
  known: ReadonlyMap<FunctionDefinition, Summary>,
): (node: Expression | undefined) => Origin {
  /** What each variable has held, with the place in the source from which it has held it. */
  const histories = new Map<Binding, { from: number; origin: Origin }[]>(
    definition.parameters.map(({ binding }) => [binding, [{ from: 0, origin: binding }]]),
  );

  // Of a `let mut`, the assignment that is written last before this place is taken to have run.
  const originOfLocal = (binding: Binding, at: number): Origin =>
    histories.get(binding)?.findLast(({ from }) => !binding.mutable || from <= at)?.origin;

  function originOf(node: Expression | undefined): Origin {
    const call = node && libraryCall(node);
    if (call?.name === "vmap") return call.operands[0]?.kind === "lambda" ? originOf(call.operands[0].body) : undefined;
    if (call)
      return squashing.has(call.name) ? call.name : moving.has(call.name) ? originOf(call.operands[0]) : undefined;
    switch (node?.kind) {
      case "local":
        return originOfLocal(node.binding, node.span.start);
      case "convert":
      case "coerce":
      case "pack":
      case "open":
      case "return":
        return originOf(node.value);
      case "block":
        return originOf(node.result);
      case "if": {
        const [first, ...others] = [node.consequent, node.alternative].map(originOf);
        return others.every((other) => other === first) ? first : undefined;
      }
      case "aggregate":
        return node.items.map(originOf);
      case "access": {
        const whole = originOf(node.value);
        return node.step.kind !== "field" ? whole : isItems(whole) ? whole[node.step.position] : undefined;
      }
      case "apply":
        return node.callee.kind === "lambda" ? originOf(node.callee.body) : undefined;
      case "call": {
        const { callee, arguments: given } = node;
        const here = (origin: Origin): Origin =>
          isItems(origin)
            ? origin.map(here)
            : typeof origin === "object"
              ? originOf(given[positionIn(callee, origin)])
              : origin;
        return here(known.get(callee)?.result);
      }
      default:
        return undefined;
    }
  }

  const changes = statementsIn(nodes).filter((statement) => statement.kind === "let" || statement.kind === "assign");
  for (const change of changes.sort((a, b) => a.value.span.end - b.value.span.end)) {
    const origin = change.kind === "assign" && change.path.length > 0 ? undefined : originOf(change.value);
    const history = histories.get(change.binding) ?? [];
    history.push({ from: change.value.span.end, origin });
    histories.set(change.binding, history);
  }
  return originOf;
}

export function checkLogits(scope: Scope, bodies: Bodies): void {
  summarize<Summary>(bodies, (definition, known) => {
    const { root, nodes } = bodies.get(definition) ?? { nodes: [] };
    const originOf = originsIn(definition, nodes, known);
    const passed = new Map<Binding, string>();
    for (const node of nodes) {
      if (node.kind !== "call") continue;
      const { callee } = node;
      const own = callee.inLibrary ? takingLogits.get(callee.name) : undefined;
      const uses =
        own !== undefined
          ? [[own, callee.name] as const]
          : Array.from(
              known.get(callee)?.passed ?? [],
              ([binding, name]) => [positionIn(callee, binding), name] as const,
            );
      for (const [position, taker] of uses) {
        const argument = node.arguments[position];
        const origin = originOf(argument);
        if (typeof origin === "object" && !isItems(origin)) passed.set(origin, taker);
        if (typeof origin !== "string" || !argument) continue;
        scope.report("W2004", node.span, `the result of \`${origin}\` reaches the logits of \`${taker}\``, {
          label: `\`${taker}\` applies ${taker === "bce_with_logits" ? "`sigmoid`" : "`softmax`"} itself`,
          notes: [
            `help: pass the scores from before \`${origin}\`${taker === "categorical" ? "" : `, or use \`${taker === "cross_entropy" ? "nll` after `log_softmax" : "bce"}\``}`,
          ],
        });
      }
    }
    return { result: originOf(root), passed };
  });
}
