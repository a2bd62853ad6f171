// Rules for what a program asks of its host, and for the checks that it writes out.
import type { Action, Collective } from "../../abi/effect.ts";
import { showingSizes } from "../../abi/layout.ts";
import { present } from "../../base/invariant.ts";
import { piecesOfPattern } from "../../base/pieces.ts";
import { settingsOfOperand } from "../../check/library/load.ts";
import { containing, partsOf } from "../../check/types/substitute.ts";
import type { Type } from "../../check/types/type.ts";
import type { Dim } from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import {
  check,
  checkEach,
  effectOf,
  joined,
  type Message,
  piecesOf,
  sameSizes,
  shownShape,
  valuesOf,
} from "../checks.ts";
import { absent, type Datum, fromSize, leafOf, leavesOf, unit } from "../datum.ts";
import type { Emitter } from "../emitter.ts";
import { jump } from "../flow.ts";
import { tensorOf } from "../layout.ts";
import { mapTrees } from "../trees.ts";
import type { Rule, Use } from "./use.ts";

function perform(use: Use, b: Emitter, action: Action, operands: readonly Datum[]): Value[] {
  return b.effect(effectOf(b, action, operands, use.type), leavesOf(operands));
}

/** An effect that takes these operands as they are. */
export const performing =
  (action: Action, ...names: readonly string[]): Rule =>
  (use, b) => {
    const operands = names.map((name) => use.datum(name));
    return perform(use, b, action, operands);
  };

/** A path that is written as a literal starts at the folder of its source file. */
export const onFile =
  (kind: "load" | "save" | "exists" | "hasTensor", ...names: readonly string[]): Rule =>
  (use, b) => {
    const path = use.source("path");
    const origin = path?.kind === "text" && {
      folder: path.span.file.path.replace(/[^/\\]*$/, "") || ".",
      literal: path.value,
    };
    const table = kind === "load" && settingsOfOperand(use.source("settings"));
    return performing({ kind, ...origin, ...(table && { table }) }, "path", ...names)(use, b);
  };

/** One process on its own pays nothing for a collective, on any back end. */
export const collective =
  (collective: Collective): Rule =>
  (use, b) => {
    const tree = collective === "barrier" ? unit : use.datum("tree");
    if (!use.frame.unit.isShared) return tree.leaves;
    const effect = effectOf(b, { kind: "collective", collective }, [tree], use.type);
    return b.effect({ ...effect, operands: effect.operands.map(showingSizes) }, tree.leaves);
  };

export const askingWorld =
  (asks: "count" | "index"): Rule =>
  (use, b) =>
    use.frame.unit.isShared ? perform(use, b, { kind: "world", asks }, []) : b.scalar("i64", asks === "count" ? 1 : 0);

const literalOr = (b: Emitter, datum: Datum): string | Datum =>
  (datum.type.kind === "text" ? b.knownText(leafOf(datum)) : undefined) ?? datum;

export const writing =
  (end: Message): Rule =>
  (use, b) => {
    const values = use.rest("values").map((value) => [literalOr(b, value)]);
    const message = [...joined(values, " "), ...end];
    return perform(use, b, { kind: "write", pieces: piecesOf(message) }, valuesOf(message));
  };

export const format: Rule = (use, b) => {
  const pieces = present(piecesOfPattern(use.text("pattern")), "pieces of a checked pattern");
  return perform(use, b, { kind: "format", pieces }, use.rest("values"));
};

export const assert: Rule = (use, b) => {
  const message = literalOr(b, use.datum("message"));
  check(b, use.stored("condition"), message === "" ? ["assertion failed"] : ["assertion failed: ", message]);
  return [];
};

export const require: Rule = (use, b) => {
  const condition = use.stored("condition");
  const named = use.rest("sizes").map((part) => literalOr(b, part));
  const values = named.flatMap((name, k) => (k % 2 === 0 ? [[name, " = ", named[k + 1]]] : []));
  const detail = values.length === 0 ? [] : [": ", ...joined(values, ", ")];
  check(b, condition, [`the requirement \`${use.text("claim")}\` does not hold`, ...detail]);
  // The code after it was checked on the strength of a fact that is false.
  if (b.knownNumber(condition) === 0) throw jump("stop");
  return [];
};

/** Checks a tensor against the bound of a type's indices, if it has one. */
function withinBound(b: Emitter, x: Value, type: Type): Value {
  if (type.kind !== "tensor" || type.element.kind !== "index") return x;
  const bound = fromSize(b, type.element.bound);
  const ok = b.map("minimum", b.map("lessEqual", 0, x), b.map("less", x, leafOf(bound)));
  checkEach(b, ok, x, (offender) => ["index ", offender, " is out of range: expected 0 <= index < ", bound]);
  // An index that is known to be wrong must not become the offset of a view.
  return b.knownNumber(ok) === 0 ? b.undefined(x.type) : x;
}

export const toIndex: Rule = (use, b) => withinBound(b, use.stored("x"), use.type);

export const refine: Rule = (use, b) => {
  const [x, ok] = [use.stored("x"), use.stored("ok")];
  const [argument, claim] = [use.text("argument"), use.text("claim")];
  const opening = argument ? `${argument}: the value ` : "the value ";
  checkEach(b, ok, x, (offender) => [opening, offender, ` does not meet \`${claim}\``], argument !== "");
  return b.knownNumber(ok) === 0 ? absent(b, use.type) : x;
};

/** Checks the sizes of two types of one structure against each other. Gives false if they are known to differ. */
function checkSizes(b: Emitter, actual: Type, expected: Type): boolean {
  const tests: Value[] = [];
  const compare = (what: string, [found, wanted]: readonly (readonly Dim[])[]): void => {
    const same = sameSizes(b, found, wanted);
    tests.push(same);
    check(b, same, [`expected ${what} `, ...shownShape(b, wanted), ", but found ", ...shownShape(b, found)]);
  };
  if (actual.kind === "tensor") compare("the shape", [tensorOf(actual).shape, tensorOf(expected).shape]);
  if (actual.kind === "array" && expected.kind === "array") {
    compare("an array of length", [[actual.length], [expected.length]]);
  }
  const parts = actual.kind === "sized" ? [] : partsOf(actual);
  const partsAgree = parts.every((part, k) => checkSizes(b, part, partsOf(expected)[k]));
  return partsAgree && tests.every((test) => b.knownNumber(test) !== 0);
}

const holdsIndex = containing((type) => type.kind === "tensor" && type.element.kind === "index");

export const expect: Rule = (use, b) => {
  const x = use.datum("x");
  if (!checkSizes(b, x.type, use.type)) return absent(b, use.type);
  if (!holdsIndex(use.type)) return x.leaves;
  return leavesOf(
    mapTrees(b, [x], [use.type], ([{ leaves }], [type]) => leaves.map((leaf) => withinBound(b, leaf, type))),
  );
};
