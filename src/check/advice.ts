// What to tell the author of a program about a fact that could not be proved, or a shape that nearly fits.
import type { Fix } from "../base/diagnostic.ts";
import { indices } from "../base/lists.ts";
import { type Span, textOf } from "../base/source.ts";
import { asConstant, asVariable, type Dim, type DimName, divideExactly, one, variable } from "../dims/dim.ts";
import {
  compare,
  comparisonsOf,
  conjunctsOf,
  keyOf,
  not,
  type Proposition,
  showProposition,
  variablesIn,
} from "../dims/proposition.ts";
import { showDim, showName } from "../dims/show.ts";
import { type Axes, isFixed, keyOfAxes, showAxes, withNewAxis, without } from "../shapes/axes.ts";
import type { ShapeFault } from "../shapes/fault.ts";
import { bySlicing } from "../shapes/remedies.ts";
import { broadcast } from "../shapes/rules.ts";
import type * as ast from "../syntax/ast.ts";
import type { Details, Scope } from "./scope.ts";
import { isFloatElement } from "./types/elements.ts";
import { namesInSize } from "./types/substitute.ts";
import type { TensorType } from "./types/type.ts";
import { isStatic } from "./values/integers.ts";

/** A clause such as `N <= 1` would mend the program by leaving it nothing to do. */
function isStifling(clause: Proposition): boolean {
  if (clause.kind !== "compare") return clause.kind === "and" && clause.parts.some(isStifling);
  const { left, relation, right } = clause;
  const holdsDown = (size: Dim, limit: Dim) => {
    // `K * V <= K` says no more than `V <= 1`.
    const [name, most] = asConstant(limit) === undefined ? [divideExactly(size, limit), 1] : [size, asConstant(limit)];
    return name !== undefined && asVariable(name) !== undefined && most !== undefined && most <= 1;
  };
  return (
    (["<", "<=", "=="].includes(relation) && holdsDown(left, right)) || (relation === "==" && holdsDown(right, left))
  );
}

const equatesNames = (clause: Proposition): boolean =>
  conjunctsOf(clause).every(
    (part) => part.kind === "compare" && part.relation === "==" && [part.left, part.right].every(asVariable),
  );

/** The clause that a `where` could state, the plainest first. */
function generalClause({ facts, frame }: Scope, claim: Proposition, clause: Proposition): Proposition | undefined {
  const isGeneric = (name: DimName) => [...namesInSize(variable(name))].every((part) => frame.owner?.sizes.has(part));
  const signs = [0, 1].flatMap((least) =>
    [...variablesIn(claim)].filter(isGeneric).map((name) => compare(variable(name), ">=", least)),
  );
  const enough = signs.find((each) => !facts.proves(not(each)) && facts.assume(each).proves(claim));
  return enough ?? ([...variablesIn(clause)].every(isGeneric) ? clause : facts.mend(claim, isGeneric));
}

/** A clause in its claim's spelling, unless that has other names, such as locals, which a `where` cannot see. */
function asWritten(clause: Proposition, claim: Proposition): string {
  const [normal, written] = [clause, claim].map(showProposition);
  const wordsOf = (text: string) => text.split(" ").sort().join();
  return keyOf(clause) === keyOf(claim) && wordsOf(normal) === wordsOf(written) ? written : normal;
}

function onHiddenNames(scope: Scope, claim: Proposition): string[] {
  return [...variablesIn(claim)].flatMap((name) => {
    const entry = scope.lookUp(showName(name));
    const isOther = entry?.kind === "local" && !entry.binding.mutable && entry.knowledge.integer?.key !== name;
    return isOther
      ? [`note: the \`${showName(name)}\` in this shape is an earlier one, which a later \`let\` hides`]
      : [];
  });
}

function onCounters(scope: Scope, claim: Proposition): string[] {
  return [...variablesIn(claim)].flatMap((name) => {
    const entry = scope.lookUp(showName(name));
    if (entry?.kind !== "local" || !entry.tentative) return [];
    if (scope.facts.assume(compare(variable(name), ">=", 0)).proves(claim))
      return [`help: a counter keeps its sign only through its type: \`let mut ${showName(name)}: Nat = …\``];
    const bound = comparisonsOf(claim).find(({ left, relation }) => relation === "<" && left.key === name)?.right;
    return bound && isStatic(scope, bound)
      ? [
          `help: a \`let mut\` keeps its bounds only through its type: \`let mut ${showName(name)}: index<${showDim(bound)}> = …\``,
        ]
      : [];
  });
}

function onWrapping(scope: Scope, claim: Proposition): string[] {
  const mentions = (source: string, name: DimName) => source.split(/[^\p{L}\d_]+/u).includes(showName(name));
  const names = [...variablesIn(claim)];
  const lost = scope
    .learnedSoFar()
    .flatMap((fact) => [...variablesIn(fact)])
    .find((name) => {
      return (
        scope.session.integers.get(name)?.mayHaveWrapped &&
        names.some((other) => other !== name && mentions(showName(name), other))
      );
    });
  return lost
    ? [
        `note: \`${showName(lost).replace(/^\((.*)\)$/, "$1")}\` may wrap, so a test of it says nothing about its operands`,
      ]
    : [];
}

function addingClause({ head, where, name }: ast.FunctionDeclaration, clause: string): Fix {
  const { file, end } = (where.at(-1) ?? head).span;
  const text = where.length > 0 ? `, ${clause}` : ` where ${clause}`;
  return { title: `Add \`where ${clause}\` to \`${name.text}\``, edits: [{ span: { file, start: end, end }, text }] };
}

export function takingStep(operand: Span, step: string): Fix {
  const written = textOf(operand);
  const isPath = /^[\p{L}_][\p{L}\p{M}\p{N}_.]*$/u.test(written);
  return {
    title: `Add \`.${step}\``,
    edits: [{ span: operand, text: `${isPath ? written : `(${written})`}.${step}` }],
  };
}

/** Advice on stating the fact that a proof lacked. */
export function adviceOn(scope: Scope, { claim, clause, checkedForm, notes }: ShapeFault): Details {
  if (!claim) return {};
  const context = [...onHiddenNames(scope, claim), ...onWrapping(scope, claim), ...onCounters(scope, claim)];
  if (!clause) return { notes: context };
  const { owner } = scope.frame;
  const general = owner && generalClause(scope, claim, clause);
  if (general && !isStifling(general)) {
    const written = asWritten(general, claim);
    const advice = `add \`where ${written}\` to \`${owner.syntax.name.text}\``;
    // A clause cannot speak of a size that has no name.
    const fixes = written.includes("?") ? undefined : [addingClause(owner.syntax, written)];
    if (!equatesNames(general)) return { notes: [...context, `help: ${advice}`], fixes };
    return notes.some((note) => note.startsWith("help"))
      ? { notes: context }
      : { notes: [...context, `help: if the two are meant to be equal, ${advice}`], fixes };
  }
  const shown = [...variablesIn(clause)].map(showName);
  if (shown.some((name) => name.startsWith("?"))) {
    const help =
      "help: a size written `?` is known only at run time; name it (`let x: f32[?N] = …`), then `require` more";
    return { notes: [...context, help] };
  }
  const checked = checkedForm && `use \`${checkedForm}\`, which checks at run time`;
  const test = showProposition(clause);
  // The value of `i += 1` goes by that text, which no condition can hold.
  const isUntestable = isStifling(clause) || shown.some((name) => / [-+*/]= /.test(name));
  const tested = isUntestable ? undefined : `test it first, with \`if ${test}\` or \`require(${test});\``;
  const ways = [tested, checked].filter((way) => way !== undefined);
  return { notes: ways.length > 0 ? [...context, `help: ${ways.join(", or ")}`] : context };
}

/** The one step that turns a shape into the one that is expected, if there is one. */
export function adviceOnShape(found: Axes, expected: Axes): string[] {
  if (!isFixed(found) || !isFixed(expected)) return [];
  const positions = indices(found.length + 1);
  const steps: [step: string, shape: Axes][] = [
    ...positions.map((axis): [string, Axes] => [`unsqueeze(${axis})`, withNewAxis(found, axis, 1)]),
    ...positions.flatMap((axis): [string, Axes][] =>
      found[axis]?.key === "1" ? [[`squeeze(${axis})`, without(found, axis)]] : [],
    ),
    ...positions.flatMap((a) =>
      positions
        .slice(a + 1, -1)
        .map((b): [string, Axes] => [`transpose(${a}, ${b})`, found.with(a, found[b]).with(b, found[a])]),
    ),
  ];
  const [step] = steps.find(([, shape]) => keyOfAxes(shape) === keyOfAxes(expected)) ?? [];
  return step ? [`help: \`.${step}\` would give it that shape`] : bySlicing(found, expected);
}

/** For labels that suit scores with their axes in another order, or a one-hot row in the place of each index. */
export function adviceOnIndices(found: TensorType, { element, shape }: TensorType): string[] {
  if (element.kind !== "index") return [];
  // PyTorch's losses take the classes on axis 1.
  if (
    found.element.kind === "index" &&
    shape.length > 1 &&
    keyOfAxes(found.shape) === keyOfAxes([shape[0], ...shape.slice(2), element.bound])
  )
    return ["help: the classes belong on the last axis of the scores, and seem to be on axis 1"];
  if (!isFloatElement(found.element)) return [];
  return keyOfAxes(found.shape) === keyOfAxes([...shape, element.bound])
    ? ["help: pass the indices themselves, or recover them with `argmax(…, axis=-1, keepdims=false)`"]
    : [];
}

/** The unit axis that would make two shapes broadcast, if one would. */
export function adviceOnBroadcast(scope: Scope, a: Axes, b: Axes): string[] {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  if (short.length === long.length || !isFixed(short)) return [];
  const axis = [...short.keys()]
    .map((position) => position + 1)
    .find((each) => broadcast(scope, withNewAxis(short, each, 1), long).ok);
  if (axis !== undefined) return [`help: ${showAxes(short)} would fit after \`.unsqueeze(${axis})\``];
  const [padded] = long.slice(short.length).flatMap((_, position) => {
    const shape = [...short, ...Array.from({ length: position + 1 }, () => one)];
    return broadcast(scope, shape, long).ok ? [shape] : [];
  });
  return padded ? [`help: ${showAxes(short)} would fit after \`.reshape(${showAxes(padded)})\``] : [];
}
