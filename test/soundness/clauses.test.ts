// Every `where` clause of the library has calls that only just meet it, and calls that it alone refuses.
import { expect, test } from "vitest";
import { textOf } from "../../src/base/source.ts";
import type * as ast from "../../src/syntax/ast.ts";
import { librarySources } from "../../src/syntax/library.generated.ts";
import { parse } from "../../src/syntax/parser.ts";
import { clauseEdges } from "./clause-edges.ts";
import { misjudged } from "./edge.ts";

const items = librarySources.flatMap((file) => parse(file).module.items);

/** A method is held to the clauses of its `implement` too. */
const functions = items.flatMap((item): ast.FunctionDeclaration[] => {
  if (item.kind === "fn") return [item];
  if (item.kind !== "implement") return [];
  return item.methods.map((method) => ({ ...method, where: [...item.where, ...method.where] }));
});

const constrained = functions
  .filter(({ where }) => where.length > 0)
  .map((each) => ({ ...each, clauses: each.where.flatMap(({ span }) => textOf(span).split(/\s*&&\s*/)) }));

/** No program can call a private function, so it gets one with the same head. */
const standIns = functions
  .filter(({ name }) => name.text.startsWith("_") && name.text in clauseEdges)
  .map(
    ({ head, name, parameters }) =>
      `${textOf(head.span)} = ${name.text}(${parameters.map((each) => each.name.text)})\n`,
  );

test("each clause of the library has a row, with calls on both sides of it", () => {
  const sides = Object.entries(clauseEdges).map(([name, rows]) => [
    name,
    rows.map((edges) => new Set(edges.map(({ holds }) => holds))),
  ]);
  const wanted = constrained.map(({ name, clauses }) => [name.text, clauses.map(() => new Set([true, false]))]);
  expect(sides.sort()).toEqual(wanted.sort());
});

test("the clauses of the library ask for what each operation needs, and no more", async () => {
  const edges = Object.entries(clauseEdges).flatMap(([name, rows]) => {
    const clauses = constrained.find((each) => each.name.text === name)?.clauses;
    return rows.flatMap((row, position) => row.map((edge) => ({ ...edge, says: clauses?.[position] })));
  });
  expect(await misjudged(edges, standIns.join(""))).toEqual([]);
});
