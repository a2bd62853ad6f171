// E1601: a file that exists already, and does not match the type that the program loads it as.
import { isFixed } from "../../shapes/axes.ts";
import { settingsOfOperand } from "../library/load.ts";
import type { Scope } from "../scope.ts";
import type { Expression } from "../tree.ts";
import { containing, namesIn, partsOf } from "../types/substitute.ts";
import type { Type } from "../types/type.ts";
import { type Bodies, libraryCall } from "./walk.ts";

/** Its ranks or its elements depend on a generic. A record's own generics are filled in first. */
const isOpen = (type: Type): boolean =>
  type.kind === "variable" ||
  (type.kind === "tensor" && (type.element.kind === "variable" || !isFixed(type.shape))) ||
  partsOf(type).some(isOpen);

const pathOf = (node: Expression | undefined): string | undefined =>
  node?.kind === "text" ? node.value.replace(/^(\.\/)+/, "") : undefined;

export function checkDataFiles(scope: Scope, bodies: Bodies): void {
  const { host } = scope.session;
  const nodes = [...bodies.values()].flatMap((body) => body.nodes);
  const pathsGivenTo = (name: string) =>
    nodes.flatMap((node) => (libraryCall(node)?.name === name ? [libraryCall(node)?.operands[0]] : []));
  const [loaded, saved] = [new Set(pathsGivenTo("load")), pathsGivenTo("save")];
  // A path that is not written at its `save` may be any that the program writes elsewhere.
  const written = saved.every(pathOf) ? saved : nodes.filter((node) => !loaded.has(node));
  const overwritten = new Set(written.map(pathOf));
  for (const node of nodes) {
    const [path, settings] = node.kind === "intrinsic" && node.name === "load" ? node.operands : [];
    if (path?.kind !== "text" || overwritten.has(pathOf(path)) || isOpen(node.type) || isBroken(node.type)) continue;
    // Sizes that are known only at run time may be anything.
    const own = node.type.kind === "sized" ? node.type : { sizes: [], inner: node.type };
    const sizes = [...namesIn(node.type), ...own.sizes];
    const type: Type = sizes.length > 0 ? { kind: "sized", sizes, inner: own.inner } : node.type;
    const [message, ...notes] = host.inspectData?.(node.span.file, path.value, type, settingsOfOperand(settings)) ?? [];
    if (message) scope.report("E1601", node.span, message, { notes });
  }
}

const isBroken = containing((type) => type.kind === "invalid");
