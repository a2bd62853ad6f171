// The things that go into a stream, each of which can also be a node of a graph.
import { type Handle, word } from "./bindings.ts";
import type { Gpu } from "./driver.ts";
import { constants } from "./prototypes.ts";

/** Addresses, sizes and scalars. */
export type Values = readonly (number | bigint)[];

export interface Work {
  readonly id: number;
  run(values: Values): void;
  /** Gives the new node, which runs after those of `after`. */
  add(graph: Handle, after: BigUint64Array, values: Values): Handle;
  /** Launches that are already in the stream keep their values. */
  update(executable: Handle, node: Handle, values: Values): void;
}

let latestId = 0;
export const newId = (): number => ++latestId;

/** A call of the driver or of a library. Its node is a graph of its own, made by capturing what the call enqueues. */
export class CapturedWork implements Work {
  readonly id = newId();

  constructor(
    private readonly gpu: Gpu,
    readonly run: (values: Values) => void,
  ) {}

  add(graph: Handle, after: BigUint64Array, values: Values): Handle {
    const { driver } = this.gpu;
    return this.withGraph(values, (child) =>
      word((out) => driver.cuGraphAddChildGraphNode(out, graph, after.length > 0 ? after : null, after.length, child)),
    );
  }

  update(executable: Handle, node: Handle, values: Values): void {
    this.withGraph(values, (child) => this.gpu.driver.cuGraphExecChildGraphNodeSetParams(executable, node, child));
  }

  private withGraph<Result>(values: Values, use: (graph: Handle) => Result): Result {
    const { driver, stream } = this.gpu;
    const graph = new BigUint64Array(1);
    // A stricter mode would forbid a library to load a kernel that it has not used yet.
    driver.cuStreamBeginCapture_v2(stream, constants.CU_STREAM_CAPTURE_MODE_RELAXED);
    try {
      try {
        this.run(values);
      } finally {
        driver.cuStreamEndCapture(stream, graph);
      }
      return use(graph[0]);
    } finally {
      if (graph[0]) driver.cuGraphDestroy(graph[0]);
    }
  }
}
