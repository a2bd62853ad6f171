// The generics that a call gives outright, by position or by name.

import { counted } from "../../base/counted.ts";
import { listNames } from "../../base/spelling.ts";
import { showName } from "../../dims/show.ts";
import { rankOf, run } from "../../shapes/axes.ts";
import { readGeneric } from "../declarations/annotations.ts";
import type { Signature } from "../items.ts";
import { suggest } from "../names.ts";
import type { Scope } from "../scope.ts";
import type { Statement } from "../tree.ts";
import type { Inference } from "../types/inference.ts";
import { namesIn, namesInSize, substituteValue } from "../types/substitute.ts";
import type { Generic } from "../types/type.ts";
import type { Site } from "./arguments.ts";

/** The generics that stand neither in a parameter's type nor in the bound of a generic that does. */
function hiddenGenerics({ parameters, declared, bounds, requirements }: Signature): Generic[] {
  const shown = new Set<string>();
  for (const { binding } of parameters) namesIn(binding.type, shown);
  for (const { subject, arguments: values } of bounds) {
    if (![...namesIn(subject)].some((name) => shown.has(name))) continue;
    for (const value of values) substituteValue(value, { get: (name) => void shown.add(name) });
  }
  for (const { claim } of requirements) {
    if (claim.kind !== "compare" || claim.relation !== "==") continue;
    const isRank = [...shown].some((name) => rankOf([run(name)]).key === claim.left.key);
    if (isRank) namesInSize(claim.right, shown);
  }
  return declared.filter(({ name }) => !shown.has(name));
}

export function giveGenerics(
  scope: Scope,
  signature: Signature,
  site: Site,
  inference: Inference,
  prelude: Statement[],
): void {
  const positional = site.generics.filter(({ name }) => !name);
  const { declared, generics, name: callee } = signature;
  const targets =
    positional.length === 0 || positional.length >= declared.length ? declared : hiddenGenerics(signature);
  const names = generics.map(({ name }) => showName(name));
  if (positional.length > targets.length) {
    const message = `\`${callee}\` has ${counted(declared.length, "generic")}, and is given ${positional.length}`;
    const notes =
      declared.length > 0
        ? [
            `help: give all of ${listNames(declared.map(({ name }) => showName(name)))}, or give some by name, as in \`${callee}<${showName(declared[0].name)}=…>\``,
          ]
        : [];
    scope.fail("E1103", site.span, message, { notes });
  }
  const given = new Set<Generic>();
  for (const argument of site.generics) {
    const name = argument.name?.text;
    const generic = name ? generics[names.lastIndexOf(name)] : targets[positional.indexOf(argument)];
    if (!generic)
      scope.fail(
        "E1103",
        argument.span,
        `\`${callee}\` has no generic \`${name}\``,
        argument.name && suggest(argument.name, names),
      );
    if (argument.name) scope.session.observer?.named(argument.name.span, { kind: "label", origin: generic.origin });
    if (given.has(generic)) scope.fail("E1103", argument.span, `\`${showName(generic.name)}\` is given twice`);
    given.add(generic);
    inference.set(generic.name, readGeneric({ scope, prelude }, generic, argument));
  }
}
