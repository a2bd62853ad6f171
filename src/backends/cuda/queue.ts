// Holds work back, and replays a stretch that it has met before as one CUDA graph.
//
// A stretch is known by its kernels alone. The addresses and scalars that differ from last time are patched into the
// graph, so a training step is replayed although its results land in new buffers and its step count grows.
import { CudaError, type Handle, word } from "./bindings.ts";
import type { Gpu } from "./driver.ts";
import type { Values, Work } from "./work.ts";

interface Command {
  readonly work: Work;
  readonly values: Values;
}

interface Graph {
  /** Its nodes are how those of the executable are named, so it must last as long. */
  readonly source: Handle;
  readonly nodes: Handle[];
  executable?: Handle;
}

interface Stretch {
  /** With the values that the graph holds. */
  commands: readonly Command[];
  graph?: Graph | undefined;
  /** How often it is to run the plain way before a graph is tried, and how often after the next refusal. */
  wait: number;
  nextWait: number;
}

/** Fewer launches than this are as quick one by one. */
const shortestGraph = 3;
/** The GPU should not idle while the host lists more than this. */
const longestStretch = 4096;
const mostStretches = 256;

function areSame(a: Values, b: Values): boolean {
  for (let position = 0; position < a.length; position++) if (!Object.is(a[position], b[position])) return false;
  return true;
}

export class Queue {
  /** How often a graph was launched, and how often the driver refused to make or change one. */
  readonly counts = { replays: 0, refusals: 0 };
  private pending: Command[] = [];
  private hash = 0;
  /** The one used last comes last. */
  private readonly stretches = new Map<number, Stretch>();

  constructor(private readonly gpu: Gpu) {}

  push(work: Work, values: Values): void {
    this.pending.push({ work, values });
    this.hash = (Math.imul(this.hash, 0x01000193) + work.id) | 0;
    if (this.pending.length === longestStretch) this.submit();
  }

  submit(): void {
    const { pending, hash } = this;
    if (pending.length === 0) return;
    this.pending = [];
    this.hash = 0;
    const executable = pending.length >= shortestGraph && this.executable(this.stretchOf(hash, pending), pending);
    if (executable) {
      this.gpu.driver.cuGraphLaunch(executable, this.gpu.stream);
      this.counts.replays++;
    } else for (const { work, values } of pending) work.run(values);
  }

  private stretchOf(hash: number, commands: readonly Command[]): Stretch {
    const { stretches } = this;
    const known = stretches.get(hash);
    const isSame =
      known?.commands.length === commands.length && known.commands.every(({ work }, at) => work === commands[at].work);
    if (known && !isSame) this.discard(known);
    const stretch = isSame ? known : { commands, wait: 1, nextWait: 2 };
    stretches.delete(hash);
    stretches.set(hash, stretch);
    for (const [oldest, forgotten] of stretches) {
      if (stretches.size <= mostStretches) break;
      stretches.delete(oldest);
      this.discard(forgotten);
    }
    return stretch;
  }

  private executable(stretch: Stretch, commands: readonly Command[]): Handle | undefined {
    if (stretch.wait-- > 0) return undefined;
    try {
      const executable = this.patched(stretch, commands) ?? this.built(stretch, commands);
      stretch.commands = commands;
      return executable;
    } catch (fault) {
      // At other sizes cuBLAS may use more kernels, which no patch can add. A graph only saves time, so the work goes
      // on without one; and if the device has failed, that reports it.
      if (!(fault instanceof CudaError)) throw fault;
      this.counts.refusals++;
      this.discard(stretch);
      stretch.wait = stretch.nextWait;
      stretch.nextWait *= 4;
      return undefined;
    }
  }

  private patched({ graph, commands: held }: Stretch, commands: readonly Command[]): Handle | undefined {
    if (!graph?.executable) return undefined;
    for (let position = 0; position < commands.length; position++) {
      const { work, values } = commands[position];
      if (!areSame(values, held[position].values)) work.update(graph.executable, graph.nodes[position], values);
    }
    return graph.executable;
  }

  private built(stretch: Stretch, commands: readonly Command[]): Handle {
    const { driver } = this.gpu;
    const graph: Graph = { source: word((out) => driver.cuGraphCreate(out, 0)), nodes: [] };
    stretch.graph = graph;
    for (const { work, values } of commands) {
      graph.nodes.push(work.add(graph.source, BigUint64Array.from(graph.nodes.slice(-1)), values));
    }
    graph.executable = word((out) => driver.cuGraphInstantiateWithFlags(out, graph.source, 0));
    return graph.executable;
  }

  /** The driver keeps an executable until its launches have ended. */
  private discard(stretch: Stretch): void {
    const { graph } = stretch;
    stretch.graph = undefined;
    if (graph?.executable) this.gpu.driver.cuGraphExecDestroy(graph.executable);
    if (graph) this.gpu.driver.cuGraphDestroy(graph.source);
  }
}
