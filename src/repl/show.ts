// Values as the prompt shows them: with their types.

import { textOf } from "../base/source.ts";
import { showType } from "../check/types/show.ts";
import type { Type } from "../check/types/type.ts";
import { layoutOf } from "../elaborate/layout.ts";
import { showValue } from "../runtime/format.ts";
import type { Value } from "../runtime/value.ts";
import type { Named } from "./memory.ts";

const lineWidth = 80;

const shown = (type: Type, value: Value) =>
  typeof value === "string" ? JSON.stringify(value) : showValue(value, layoutOf(type));

/** A tensor that is too long for a line gets one for each row. */
export function showResult(type: Type, value: Value): string {
  const text = shown(type, value);
  const rank = type.kind === "tensor" && text.length > lineWidth ? type.shape.length : 0;
  const inRows = text.replace(
    /(\]+|(?<=\], )\.\.\.), (?=(\[*))/g,
    (_, end, opening) => `${end},\n${" ".repeat(Math.max(1, rank - (opening.length || 1)))}`,
  );
  return `${rank > 1 ? inRows : text} : ${showType(type)}`;
}

/** What a `let` has bound, with its value if that is short. */
export function showNamed(name: string, named: Named): string {
  if (named.kind === "size") return `${name} = ${named.value}`;
  if (named.kind === "function") return textOf(named.syntax.span);
  const head = `${name}: ${showType(named.type)}`;
  const whole = `${head} = ${shown(named.type, named.value)}`;
  return whole.length <= lineWidth ? whole : head;
}
