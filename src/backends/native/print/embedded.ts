// Prints several modules as a part of a C file that users compile for themselves, with flags of their own.
import type { LoopFunction, LoopModule } from "../../../codegen/loop/ir.ts";
import type { Target } from "../../../codegen/target.ts";
import { CallGraph } from "./call-graph.ts";
import { type Dialect, FilePrinter } from "./index.ts";
import { Prelude } from "./prelude.ts";
import { alignedBytes } from "./strings.ts";

/** Every name is static and starts with `prefix`. The modules share their routines. The text needs c/module.h before it. */
export function printEmbedded(modules: readonly LoopModule[], target: Target, prefix: string) {
  const prelude = new Prelude(prefix);
  const printed = new Set<string>();
  const parts = modules.map((module, number) => {
    const graph = new CallGraph(module);
    const dialect: Dialect = {
      symbol: ({ name, role }) => `${prefix}${role === "routine" ? "routine" : number}_${name}`,
      data: (index) => `${prefix}data${number}_${index}`,
      spellsOutWrapping: true,
    };
    const isNew = (fn: LoopFunction) => !printed.has(dialect.symbol(fn)) && !!printed.add(dialect.symbol(fn));
    const printer = new FilePrinter(
      graph,
      target,
      new Set(graph.reachedFrom(graph.entry)),
      () => false,
      prelude,
      dialect,
    );
    const data = module.data.map((bytes, index) => `static ${alignedBytes(dialect.data(index), bytes)}`);
    return { sections: [...data, ...printer.functions(isNew)], entry: dialect.symbol(graph.entry) };
  });
  return {
    text: [...prelude.sections(), ...parts.flatMap(({ sections }) => sections)].filter(Boolean).join("\n\n"),
    entries: parts.map(({ entry }) => entry),
  };
}
