// What to tell the author of a call whose arguments disagree, or that misses a requirement of its function.
import {
  asAtom,
  asConstant,
  type DimName,
  evaluate,
  linearIn,
  subtract,
  unlessOverflow,
  variable,
} from "../../dims/dim.ts";
import { holds, type Proposition, showProposition, variablesIn } from "../../dims/proposition.ts";
import { showDim, showName } from "../../dims/show.ts";
import { isFixed, showAxes } from "../../shapes/axes.ts";
import type { Complaint } from "../../shapes/fault.ts";
import type { Signature } from "../items.ts";
import type { Binding, Requirement } from "../tree.ts";
import { showType, showValue } from "../types/show.ts";
import { namesIn, namesInSize, substituteClaim, substituteSize, substituteType } from "../types/substitute.ts";
import type { Substitution, Type } from "../types/type.ts";

/** An argument that does not fit its parameter. */
interface Misfit {
  readonly parameter: Binding;
  readonly found?: Type;
  /** The generics as this argument alone would have them. */
  readonly alone: Substitution;
}

/** Two shapes that no `where` clause could make equal. */
function differForCertain(a: Type | undefined, b: Type): boolean {
  if (a?.kind !== "tensor" || b.kind !== "tensor") return false;
  const [left, right] = [a.shape, b.shape];
  if (!isFixed(left) || !isFixed(right) || left.length !== right.length) return false;
  return left.some((size, axis) => asConstant(subtract(size, right[axis])));
}

/** The generics that an argument disagrees with. `origins` names the parameter that decided each. */
export function adviceOnArgument(
  callee: string,
  { parameter: { name, type }, found, alone }: Misfit,
  solution: Substitution,
  origins: ReadonlyMap<string, string>,
): string[] {
  const declared = showType(type);
  const disputed = [...namesIn(type)].flatMap((generic) => {
    const [value, own] = [solution.get(generic), alone.get(generic)];
    if (!value || (own && showValue(own) === showValue(value))) return [];
    const origin = origins.get(generic) === name ? undefined : origins.get(generic);
    return [{ generic: showName(generic), value, origin, rival: own && origin }];
  });
  const decided = disputed.flatMap(({ generic, value, origin }) => {
    if ([generic, `[${generic}]`].includes(showValue(value))) return [];
    const spread = value.kind === "axes" && declared.includes(`..${generic}`) ? ".." : "";
    return [`${spread}${generic} = ${showValue(value)}${origin ? ` (from argument \`${origin}\`)` : ""}`];
  });
  const notes =
    decided.length > 0 ? [`note: \`${callee}\` takes \`${name}: ${declared}\`, and here ${decided.join(", ")}`] : [];
  const rival = disputed.find((each) => each.rival)?.rival;
  return rival && differForCertain(found, substituteType(type, solution))
    ? [...notes, `help: change \`${name}\` to agree with \`${rival}\`, or \`${rival}\` to agree with \`${name}\``]
    : notes;
}

type Numbers = ReadonlyMap<DimName, number>;

const lookupIn = (numbers: Numbers) => (name: DimName) => numbers.get(name) ?? 0;

/** How many values are tried on each side, in the search for one that meets the requirements. */
const searchWidth = 4096;

/** Where the two sides of a comparison meet as one size moves, if they are linear in it. */
function crossing(claim: Proposition, name: DimName, numbers: Numbers): number | undefined {
  const line = claim.kind === "compare" ? linearIn(subtract(claim.left, claim.right), name) : undefined;
  const slope = line && evaluate(line.slope, lookupIn(numbers));
  return line && slope ? Math.round(-evaluate(line.offset, lookupIn(numbers)) / slope) : undefined;
}

/** The nearest positive values of one size, below and above its own, at which all the claims hold. The first has failed. */
function moveOf(claims: readonly Proposition[], name: DimName, numbers: Numbers): string[] {
  const now = lookupIn(numbers)(name);
  const start = crossing(claims[0], name, numbers) ?? now;
  const [lower, higher] = [-1, 1].map((way) =>
    Array.from({ length: searchWidth }, (_, step) => start + way * step).find(
      (value) =>
        value >= 1 &&
        way * (value - now) > 0 &&
        claims.every((claim) => holds(claim, (other) => (other === name ? value : lookupIn(numbers)(other)))),
    ),
  );
  const shown = `\`${showName(name)}\``;
  if (lower && higher) return [`change ${shown} to ${lower} or ${higher}`];
  return lower ? [`lower ${shown} to ${lower}`] : higher ? [`raise ${shown} to ${higher}`] : [];
}

function remainderIn(claim: Proposition, numbers: Numbers): string[] {
  const atom = claim.kind === "compare" ? asAtom(claim.left) : undefined;
  if (claim.kind !== "compare" || atom?.kind !== "mod") return [];
  const [dividend, divisor, rest] = [atom.left, atom.right, claim.left].map((dim) => evaluate(dim, lookupIn(numbers)));
  return dividend >= 0 && divisor > 0 ? [`note: ${dividend} % ${divisor} is ${rest}`] : [];
}

/** For a requirement whose sizes are all numbers: which way to move each, without breaking another requirement. */
function adviceOnNumbers({ requirements }: Signature, claim: Proposition, solution: Substitution): string[] {
  const claims = [claim, ...requirements.map((other) => other.claim)];
  const numbers = new Map<DimName, number>();
  for (const name of claims.flatMap((each) => [...variablesIn(each)])) {
    const value = asConstant(substituteSize(variable(name), solution));
    if (value !== undefined) numbers.set(name, value);
  }
  const numeric = claims.filter((each) => [...variablesIn(each)].every((name) => numbers.has(name)));
  if (numeric[0] !== claim) return [];
  const moves = [...variablesIn(claim)].flatMap((name) => moveOf(numeric, name, numbers));
  return [...remainderIn(claim, numbers), ...(moves.length > 0 ? [`help: ${moves.join(", or ")}`] : [])];
}

/**
 * A requirement that is not proved. The library's names mean little to its callers, so its complaints start from their
 * shapes, and carry the lines of the function's doc comment that begin with `note:` or `help:`.
 */
export function complaintOn(signature: Signature, { claim, text }: Requirement, solution: Substitution): Complaint {
  const { name: callee, inLibrary, parameters, doc = "" } = signature;
  const changed = [...variablesIn(claim)].flatMap((name) => {
    const value = showDim(substituteSize(variable(name), solution));
    return value === showName(name) ? [] : [`${showName(name)} = ${value}`];
  });
  const unproved = `${showProposition(substituteClaim(claim, solution))} is not proved`;
  const label = changed.length > 0 ? `here ${changed.join(", ")}` : unproved;
  const supplied = inLibrary ? doc.split("\n").filter((line) => /^(note|help): /.test(line)) : [];
  const notes = supplied.some((line) => line.startsWith("help"))
    ? supplied
    : [...supplied, ...unlessOverflow(() => adviceOnNumbers(signature, claim, solution), [])];

  const concerned = [...variablesIn(claim)].flatMap((name) => [...namesInSize(variable(name))]);
  const source = parameters.find(({ binding }) => concerned.some((name) => namesIn(binding.type).has(name)))?.binding;
  const given = source && substituteType(source.type, solution);
  if (!inLibrary || !source || given?.kind !== "tensor" || given.shape.length === 0)
    return { code: "E1314", message: `\`${callee}\` requires \`${text}\``, label, notes };
  return {
    code: "E1314",
    message: `\`${callee}\` cannot take \`${source.name}\` of shape ${showAxes(given.shape)}`,
    label: `it requires \`${text}\` of \`${source.name}: ${showType(source.type)}\`, and ${label}`,
    notes,
  };
}
