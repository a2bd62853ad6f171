// Worker threads and the limit on memory, in Node. This is the only file of the back end that uses a Node API.
import { MessageChannel, Worker } from "node:worker_threads";
import type { StartWorker } from "./pool.ts";

/** Neither the start nor a message waits for the caller's event loop, to which a running program may never return. */
export const startNodeWorker: StartWorker = (source, setup) => {
  const { port1: sender, port2: port } = new MessageChannel();
  const script = `import("node:worker_threads").then(({ workerData: { setup, port }, receiveMessageOnPort }) =>
    ${source}(setup, () => receiveMessageOnPort(port)?.message))`;
  const worker = new Worker(script, { eval: true, execArgv: [], workerData: { setup, port }, transferList: [port] });
  // A worker that could not start has claimed no task, so the others simply do its share.
  worker.on("error", (error) => process.emitWarning(`a Wasm worker thread stopped: ${error.message}`));
  worker.unref();
  return { send: (message) => sender.postMessage(message) };
};

/** What the process' control group leaves. The system would grant more, and then kill the process that touches it. */
export const roomInContainer = (): number => (process.constrainedMemory?.() || Infinity) - process.memoryUsage.rss();
