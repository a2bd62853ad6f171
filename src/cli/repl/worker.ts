// The process that checks and runs what is entered at the prompt.
import { present } from "../../base/invariant.ts";
import { UsageError } from "../../driver/errors.ts";
import type { BackendOptions } from "../../driver/host.ts";
import { nodeHost } from "../../driver/node/host.ts";
import { Evaluator, type Request } from "../../repl/evaluator.ts";
import type { Change, Memory } from "../../repl/memory.ts";
import { OutputClosed } from "../../runtime/error.ts";
import { type CheckFlags, checkSettings } from "../options.ts";
import { exitStatus, reportDiagnostics, reportFault } from "../report.ts";
import { Channel } from "./channel.ts";

export interface ReplFlags extends CheckFlags, BackendOptions {}

/** `entries` holds the text of each entry by its name, for the errors that point into one. */
export type Order =
  | {
      readonly kind: "start";
      readonly flags: ReplFlags;
      readonly memory: Memory;
      readonly entries: ReadonlyMap<string, string>;
    }
  | Request;

export type Reply =
  | { readonly kind: "change"; readonly change: Change }
  /** The fault has been reported, if there was one. */
  | { readonly kind: "done"; readonly status: number; readonly isOutputClosed: boolean };

export async function workerCommand(): Promise<number> {
  if (!process.send) throw new UsageError("this command is only for `quoin repl` to run");
  let evaluator: Evaluator | undefined;
  let entries = new Map<string, string>();

  async function obey(order: Order): Promise<void> {
    if (order.kind !== "start") {
      entries.set(order.file.path, order.file.text);
      return present(evaluator, "evaluator").perform(order);
    }
    const { flags, memory } = order;
    const settings = { ...checkSettings(flags), verify: !!process.env.QUOIN_DEBUG, onWarnings: reportDiagnostics };
    const backend = await nodeHost.openBackend(flags);
    entries = new Map(order.entries);
    evaluator = new Evaluator(nodeHost, backend, settings, memory, (change) =>
      channel.send({ kind: "change", change }),
    );
  }

  const port = { send: process.send.bind(process), on: process.on.bind(process) };
  const channel: Channel<Reply, Order> = new Channel(port, (order) =>
    obey(order).then(
      () => channel.send({ kind: "done", status: exitStatus.success, isOutputClosed: false }),
      (fault) =>
        channel.send({
          kind: "done",
          status: reportFault(fault, entries),
          isOutputClosed: fault instanceof OutputClosed,
        }),
    ),
  );
  process.on("disconnect", () => process.exit());
  return exitStatus.success;
}
