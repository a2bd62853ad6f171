// Reads dimensions, claims and shapes from text, so that tests can be written as a user would write them.
import { present } from "../../src/base/invariant.ts";
import { type Dim, substitute, variable } from "../../src/dims/dim.ts";
import { Facts } from "../../src/dims/facts.ts";
import { parseDim } from "../../src/dims/parse.ts";
import { and, compare, integerName, or, type Proposition, type Relation } from "../../src/dims/proposition.ts";
import { type Axes, run } from "../../src/shapes/axes.ts";

/** `x`, `y` and `z` are any integers; other names are natural numbers. */
export const readDim = (text: string): Dim =>
  substitute(present(parseDim(text), text), (name) => (/^[xyz]$/.test(name) ? variable(integerName(name)) : undefined));

export function readClaim(text: string): Proposition {
  if (text.includes(";")) return and(...text.split(";").map(readClaim));
  if (text.includes("||")) return or(...text.split("||").map(readClaim));
  const [left, relation, right] = text.split(/([=!<>]=|[<>])/);
  return compare(readDim(left), relation as Relation, readDim(right));
}

/** Claims are separated by `;`. */
export const readFacts = (text: string, root = Facts.none): Facts => (text ? root.assume(readClaim(text)) : root);

export const readAxes = (text: string): Axes =>
  (text ? text.split(", ") : []).map((axis) => (axis.startsWith("..") ? run(axis.slice(2)) : readDim(axis)));
