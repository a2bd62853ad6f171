// Reads dimensions, claims and shapes from text, so that tests can be written as a user would write them.
import * as dim from "../../src/dims/dim.ts";
import { Facts } from "../../src/dims/facts.ts";
import { and, compare, integerName, or, type Proposition, type Relation } from "../../src/dims/proposition.ts";
import { type Axes, run } from "../../src/shapes/axes.ts";

const binary = { "+": dim.add, "-": dim.subtract, "*": dim.multiply, "/": dim.divide, "%": dim.modulo };

/** `x`, `y` and `z` are any integers; other names are natural numbers. */
export function readDim(text: string): dim.Dim {
  const tokens: string[] = text.match(/\w+|\S/g) ?? [];
  const chain = (symbols: string, operand: () => dim.Dim) => {
    let value = operand();
    while (symbols.includes(tokens[0] ?? "$")) value = binary[tokens.shift() as keyof typeof binary](value, operand());
    return value;
  };
  const sum = (): dim.Dim => chain("+-", () => chain("*/%", atom));
  const afterOneToken = () => tokens.shift() && sum();
  function atom(): dim.Dim {
    const token = tokens.shift() ?? "";
    if (/^\d/.test(token)) return dim.constant(Number(token));
    if (!["(", "Min", "Max"].includes(token)) return dim.variable(/^[xyz]$/.test(token) ? integerName(token) : token);
    const value =
      token === "(" ? sum() : (token === "Min" ? dim.min : dim.max)(afterOneToken() || 0, afterOneToken() || 0);
    tokens.shift();
    return value;
  }
  return sum();
}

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
