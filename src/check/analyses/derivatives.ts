// E1501: a `while`, a `break` or an effect on the path that a derivative takes.
import { placeOf, type Span } from "../../base/source.ts";
import type { Scope } from "../scope.ts";
import type { Binding, Expression, FunctionDefinition, Statement } from "../tree.ts";
import { mayHoldFloats } from "../types/elements.ts";
import { type Bodies, childrenOf, descendantsOf, exitOf, libraryCall, statementsIn, summarize } from "./walk.ts";

interface Obstacle {
  readonly span: Span;
  readonly what: string;
  readonly help: string;
}

const effects: ReadonlySet<string> = new Set([
  ...["print", "print_i32", "print_f32", "print_str", "write", "progress"],
  ...["load", "save", "exists", "has_tensor", "clock", "barrier"],
]);

const transforms: ReadonlySet<string> = new Set(["grad", "value_and_grad", "vjp", "jvp"]);

const counted = "count the rounds with `for`, and use `if` to skip those that are not needed";

/** The variables of a function or a lambda that depend on some of its parameters. */
class Activity {
  private readonly active: Set<Binding>;

  constructor(parameters: readonly Binding[], nodes: readonly Expression[]) {
    const inner = nodes.flatMap((node) => (node.kind === "lambda" ? node.parameters : []));
    this.active = new Set([...parameters, ...inner]);
    const changes = statementsIn(nodes).filter((statement) => statement.kind === "let" || statement.kind === "assign");
    for (let known = -1; known !== this.active.size; ) {
      known = this.active.size;
      for (const { binding, value } of changes)
        if (!this.active.has(binding) && this.reaches(value)) this.active.add(binding);
    }
  }

  reaches(node: Expression): boolean {
    if (node.kind === "local") return this.active.has(node.binding) && mayHoldFloats(node.type);
    if (!mayHoldFloats(node.type) || libraryCall(node)?.name === "stop_gradient") return false;
    return (node.kind === "block" ? [node.result] : childrenOf(node)).some((child) => this.reaches(child));
  }

  /** A loop that may end at a time that is not known when it starts, and whose work the derivative depends on. */
  obstacleIn(loop: Statement): Obstacle | undefined {
    if (loop.kind !== "while" && loop.kind !== "for") return undefined;
    const nodes = descendantsOf(loop.body);
    const matters =
      statementsIn(nodes).some((statement) => statement.kind === "assign" && this.reaches(statement.value)) ||
      nodes.some((node) => node.kind === "return" && this.reaches(node.value));
    if (!matters) return undefined;
    if (loop.kind === "while") return { span: loop.span, what: "a `while` loop", help: counted };
    const exit = exitOf(loop.body);
    return exit && { span: exit.span, what: "a `break`", help: counted };
  }
}

interface Summary {
  /** The first effect in the function or below it. */
  readonly effect?: Obstacle;
  /** What stands in the way of the derivative with respect to each parameter. */
  readonly obstacles: readonly (Obstacle | undefined)[];
  /** It differentiates a function that it is given. */
  readonly differentiatesArgument: boolean;
}

type Summaries = ReadonlyMap<FunctionDefinition, Summary>;

function effectIn(nodes: readonly Expression[], known: Summaries): Obstacle | undefined {
  for (const node of nodes) {
    const name = libraryCall(node)?.name;
    const help = "move it out of the function; `value_and_grad` can hand back extra results";
    if (name && effects.has(name)) return { span: node.span, what: `\`${name}\`, which is an effect`, help };
    const below = node.kind === "call" && !node.callee.isConstant ? known.get(node.callee)?.effect : undefined;
    if (below) return below;
  }
  return undefined;
}

/** What `stop_gradient` encloses, unless something can leave it by another way than its result. */
function stoppedBy(node: Expression): readonly Expression[] {
  if (libraryCall(node)?.name !== "stop_gradient") return [];
  const inner = descendantsOf(node);
  const statements = statementsIn(inner);
  const own = new Set(statements.flatMap((statement) => (statement.kind === "let" ? [statement.binding] : [])));
  const leaks =
    statements.some((statement) => statement.kind === "assign" && !own.has(statement.binding)) ||
    inner.some(({ kind }) => kind === "return");
  return leaks ? [] : inner;
}

function loopIn(parameters: readonly Binding[], all: readonly Expression[], known: Summaries): Obstacle | undefined {
  const stopped = new Set(all.flatMap(stoppedBy));
  const nodes = all.filter((node) => !stopped.has(node));
  const statements = statementsIn(nodes);
  const mayStop = (node: Expression) =>
    node.kind === "break" ||
    libraryCall(node)?.name === "iterate_until" ||
    (node.kind === "call" && known.get(node.callee)?.obstacles.some(Boolean));
  if (!nodes.some(mayStop) && !statements.some(({ kind }) => kind === "while")) return undefined;
  const activity = new Activity(parameters, nodes);
  const below = nodes.flatMap((node): (Obstacle | undefined)[] => {
    if (node.kind === "intrinsic" && node.name === "iterate_until" && activity.reaches(node)) {
      return [{ span: node.span, what: "`iterate_until`, which is a `while` loop", help: "use `iterate`" }];
    }
    if (node.kind !== "call" || !mayHoldFloats(node.type)) return [];
    return node.arguments.map((argument, i) =>
      argument && activity.reaches(argument) ? known.get(node.callee)?.obstacles[i] : undefined,
    );
  });
  return [...statements.map((statement) => activity.obstacleIn(statement)), ...below].find(Boolean);
}

/** The functions that a node differentiates, or hands to a function that does. */
function differentiatedBy(node: Expression, known: Summaries): Expression[] {
  if (node.kind === "intrinsic" && transforms.has(node.name)) return node.operands.slice(0, 1).flatMap((f) => f ?? []);
  if (node.kind !== "call" || !known.get(node.callee)?.differentiatesArgument) return [];
  return node.arguments.flatMap((argument) => (argument?.type.kind === "function" ? [argument] : []));
}

export function checkDerivatives(scope: Scope, bodies: Bodies): void {
  const isUsed = [...bodies.values()].some(({ nodes }) =>
    nodes.some((node) => node.kind === "intrinsic" && transforms.has(node.name)),
  );
  if (!isUsed) return;
  const summaries = summarize<Summary>(bodies, (definition, known) => {
    const nodes = bodies.get(definition)?.nodes ?? [];
    const parameters = definition.parameters.map(({ binding }) => binding);
    const isGiven = (node: Expression) =>
      node.kind === "local" && node.type.kind === "function" && parameters.includes(node.binding);
    return {
      effect: effectIn(nodes, known),
      obstacles: parameters.map((binding) =>
        mayHoldFloats(binding.type) ? loopIn([binding], nodes, known) : undefined,
      ),
      differentiatesArgument: nodes
        .flatMap((node) => differentiatedBy(node, known))
        .some((f) => descendantsOf(f).some(isGiven)),
    };
  });
  for (const node of [...bodies.values()].flatMap(({ nodes }) => nodes)) {
    for (const f of differentiatedBy(node, summaries)) {
      const nodes = descendantsOf(f);
      const obstacle = effectIn(nodes, summaries) ?? loopIn([], nodes, summaries);
      if (!obstacle) continue;
      const { file, line } = placeOf(scope.session.locate(obstacle.span));
      scope.report("E1501", node.span, `cannot differentiate through ${obstacle.what}`, {
        notes: [`note: it is at ${file}:${line}`, `help: ${obstacle.help}`],
      });
    }
  }
}
