// Reads a dimension from text, for callers that have no source file: the inverse of `showDim`.
import { add, constant, type Dim, divide, max, min, modulo, multiply, subtract, variable } from "./dim.ts";

type Operators = ReadonlyMap<string, (a: Dim, b: Dim) => Dim>;

const sums: Operators = new Map(Object.entries({ "+": add, "-": subtract }));
const products: Operators = new Map(Object.entries({ "*": multiply, "/": divide, "%": modulo }));
const calls: Operators = new Map(Object.entries({ Min: min, Max: max }));

const maxTokens = 1000;

/** Undefined if the text is not a dimension. */
export function parseDim(text: string): Dim | undefined {
  const tokens: string[] = text.match(/\d+|[\p{L}_][\p{L}\p{N}_]*|\S/gu) ?? [];
  const take = (token: string): boolean => tokens[0] === token && tokens.shift() === token;

  function chain(operators: Operators, operand: () => Dim | undefined): Dim | undefined {
    let left = operand();
    for (let apply = operators.get(tokens[0]); left && apply; apply = operators.get(tokens[0])) {
      tokens.shift();
      const right = operand();
      left = right && apply(left, right);
    }
    return left;
  }

  const sum = () => chain(sums, () => chain(products, atom));

  function sumBefore(token: string): Dim | undefined {
    const inner = sum();
    return take(token) ? inner : undefined;
  }

  function atom(): Dim | undefined {
    const token = tokens.shift() ?? "";
    const call = calls.get(token);
    if (call && take("(")) {
      const [left, right] = [sumBefore(","), sumBefore(")")];
      return left && right && call(left, right);
    }
    if (token === "(") return sumBefore(")");
    if (/^\d/.test(token)) return constant(Number(token));
    return /^[\p{L}_]/u.test(token) ? variable(token) : undefined;
  }

  const dim = tokens.length <= maxTokens ? sum() : undefined;
  return tokens.length === 0 ? dim : undefined;
}
