// E1302 for a size that is known only at run time, and that a function uses as an axis.
import { showDim, showName } from "../../dims/show.ts";
import type { Scope } from "../scope.ts";
import { namesInSize } from "../types/substitute.ts";
import { type Bodies, summarize } from "./walk.ts";

export function checkAxes(scope: Scope, bodies: Bodies): void {
  summarize<void>(bodies, (definition) => {
    const { generics, parameters, axisSizes } = definition;
    const own = new Set([
      ...generics.map(({ name }) => name),
      ...parameters.flatMap(({ binding }) => binding.size ?? []),
    ]);
    for (const node of bodies.get(definition)?.nodes ?? []) {
      if (node.kind !== "call") continue;
      for (const name of node.callee.axisSizes ?? []) {
        const axis = node.sizes?.get(name);
        if (axis?.kind !== "dim") continue;
        const parts = [...namesInSize(axis.dim)];
        if (parts.every((part) => own.has(part))) for (const part of parts) axisSizes?.add(part);
        else {
          scope.report(
            "E1302",
            node.span,
            `an axis must be known at compile time, and \`${showDim(axis.dim)}\` is not`,
            {
              label: `\`${node.callee.name}\` uses \`${showName(name)}\` as an axis`,
              notes: ["help: pass a number, in one call for each axis"],
            },
          );
        }
      }
    }
  });
}
