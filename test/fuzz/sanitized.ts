// The worker that runs random programs as C under AddressSanitizer and UndefinedBehaviorSanitizer. The C compiler costs
// most, so a batch of programs is one file, which holds each routine once, and nothing is optimised or inlined.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { slotBytes } from "../../src/abi/memory.ts";
import { openNative } from "../../src/backends/native/index.ts";
import { CallGraph } from "../../src/backends/native/print/call-graph.ts";
import { type Dialect, FilePrinter } from "../../src/backends/native/print/index.ts";
import { Prelude } from "../../src/backends/native/print/prelude.ts";
import { alignedBytes } from "../../src/backends/native/print/strings.ts";
import { Toolchain } from "../../src/backends/native/toolchain/index.ts";
import { present } from "../../src/base/invariant.ts";
import { lowerProgram } from "../../src/codegen/host/lower.ts";
import { planFunction } from "../../src/codegen/index.ts";
import type { LoopModule } from "../../src/codegen/loop/ir.ts";
import type { Plan } from "../../src/codegen/plan/buffers.ts";
import type { Arena, Region, Step } from "../../src/codegen/plan/host-ir.ts";
import type { Target } from "../../src/codegen/target.ts";
import type { IrFunction, Program } from "../../src/ir/ops.ts";
import { typesOf } from "../../src/ir/types.ts";
import { transform } from "../../src/transform/index.ts";
import { callerOf } from "../support/ir.ts";
import { cacheFolder } from "../support/native.ts";
import { sizeSets } from "../support/random-pool.ts";
import { randomInputs } from "../support/random-program.ts";
import { disagreement, randomSource, specialised } from "../support/random-trials.ts";
import { orders, work } from "./worker.ts";

const batchSize = 100;
const checks =
  "-O0 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-sanitize-address-use-after-scope";
const gcc = `gcc ${checks}`;
/** Clang takes a third of GCC's time, and its code can use GCC's libraries, which are loaded already. */
const clang = `clang ${checks} -fno-sanitize-link-runtime -mllvm -asan-instrumentation-with-call-threshold=0`;

/** Faults for the sanitizers to find, which show that they are at work. Each changes the C. */
const plants: Readonly<Record<string, ((text: string) => string) | undefined>> = {
  "short blocks": (text) => text.replaceAll("runtime->allocate(runtime, ", "runtime->allocate(runtime, -64 + "),
  "wide shift": (text) => text.replace("  return entries[", "  *frame += 1 << (32 + !frame);\n$&"),
};

/** A block for each slot of an arena, so that the sanitizer sees an access that strays from one to the next. */
function withSlotsApart(fn: IrFunction): Plan {
  const parts = new Map<Arena, Arena[]>();
  const stepsOf = (step: Step): Step[] => {
    if (step.kind === "instruction") return [{ ...step, regions: step.regions.map(regionOf) }];
    if (!("arena" in step)) return [step];
    const { slots, slotOf } = step.arena;
    const alone = (slot: number) => new Map([...slotOf].flatMap(([value, own]) => (own === slot ? [[value, 0]] : [])));
    const arenas = parts.get(step.arena) ?? slots.map((types, slot) => ({ slots: [types], slotOf: alone(slot) }));
    parts.set(step.arena, arenas);
    return arenas.map((arena) => ({ ...step, arena }));
  };
  const regionOf = (region: Region): Region => ({ ...region, steps: region.steps.flatMap(stepsOf) });
  const plan = planFunction(fn);
  return { ...plan, body: regionOf(plan.body) };
}

interface Subject {
  readonly source: Program;
  readonly sets: typeof sizeSets;
  readonly module: LoopModule;
}

/** One program in four has static sizes, and one in four of the others also runs at sizes that start threads. */
function subjectOf(seed: number, target: Target): Subject {
  const open = randomSource({ seed, steps: 3 + (Math.floor(seed / 16) % 6) });
  const [isStatic, sizes] = [seed % 4 === 3, sizeSets[seed % sizeSets.length]];
  const source = isStatic ? specialised(open, sizes) : open;
  const sets = isStatic ? [sizes] : seed % 16 < 4 ? sizeSets : sizeSets.slice(0, -1);
  return { source, sets, module: lowerProgram(transform(source), seed % 5 ? withSlotsApart : planFunction, target) };
}

/** Its entry takes the number of a module from the slot `choice` of the frame. */
function printBatch(modules: readonly LoopModule[], target: Target, choice: number): string {
  const [prelude, routines] = [new Prelude(), new Set<string>()];
  const texts = modules.flatMap((module, k) => {
    const dialect: Dialect = {
      symbol: ({ role, name }) => (role === "routine" ? `quoin_${name}` : `program${k}_${name}`),
      data: (index) => `data${k}_${index}`,
      spellsOutWrapping: false,
    };
    const graph = new CallGraph(module);
    const printer = new FilePrinter(
      graph,
      target,
      new Set(graph.reachedFrom(graph.entry)),
      () => false,
      prelude,
      dialect,
    );
    const isNew = (name: string) => !routines.has(name) && !!routines.add(name);
    return [
      ...module.data.map((bytes, index) => alignedBytes(dialect.data(index), bytes)),
      ...printer.functions(({ role, name }) => role !== "routine" || isNew(name)),
    ];
  });
  return [
    '#include "module.h"\n#undef INLINE\n#define INLINE static',
    ...prelude.sections(),
    ...texts,
    `static const Entry entries[] = {${modules.map(({ entry }, k) => `program${k}_${entry}`)}};`,
    `EXPORT i32 enter_module(Runtime *runtime, pointer frame) {\n  return entries[((i64 *)frame)[${choice}]](runtime, frame);\n}\n`,
  ].join("\n\n");
}

// The compiler needs no sanitizer of its own.
delete process.env.LD_PRELOAD;
const backend = openNative({ cacheFolder, compiler: gcc, threads: 3 });
// Clang still links a small library of its own, which Debian packs apart from it.
const clangLibraries = spawnSync("clang", ["-print-runtime-dir"], { encoding: "utf8" }).stdout?.trim() ?? "";
const toolchain = new Toolchain(existsSync(clangLibraries) ? clang : gcc, cacheFolder);

/** For each seed, its trial. One that cannot be compiled fails when its turn comes. */
function batchFrom(first: number): Map<number, () => void> {
  const [trials, subjects] = [new Map<number, () => void>(), new Map<number, Subject>()];
  for (let seed = first; seed < Math.min(first + batchSize, orders.end); seed++) {
    try {
      subjects.set(seed, subjectOf(seed, backend.target));
    } catch (fault) {
      trials.set(seed, () => {
        throw fault;
      });
    }
  }
  const modules = Array.from(subjects.values(), ({ module }) => module);
  const choice = Math.max(...modules.map(({ manifest }) => manifest.frameSlots));
  const printed = printBatch(modules, backend.target, choice);
  const text = plants[orders.task]?.(printed) ?? printed;
  const library = toolchain.finish(() => toolchain.library([{ text, isOptimised: false }], []));
  const machine = present(
    backend.machine({ library, manifest: { ...modules[0].manifest, frameSlots: choice + 1 } }),
    "library",
  );
  toolchain.store.discard(library);
  for (const [k, [seed, { source, sets, module }]] of [...subjects].entries()) {
    trials.set(seed, () => {
      machine.setInteger(machine.frame + choice * slotBytes, k);
      const [call, types] = [callerOf(module, machine), typesOf(source.entry.body.parameters)];
      for (const sizes of sets) call(sizes, randomInputs(types, sizes, seed));
      // The interpreter is slow, so it judges one set of sizes, and never the largest.
      const judged = [sets[seed % sets.length]].filter((sizes) => sizes !== sizeSets.at(-1));
      const fault = disagreement(source, seed, [{ name: "native", call }], judged);
      if (fault) throw new Error(fault);
    });
  }
  return trials;
}

let batch = new Map<number, () => void>();
await work((seed) => {
  if (!batch.has(seed)) batch = batchFrom(seed);
  batch.get(seed)?.();
  return true;
});
