// Starts worker threads in a browser.
import type { StartWorker } from "./pool.ts";

/** Only a page that is cross-origin isolated may hand its memory to a worker. */
export const hasWebThreads = (): boolean => globalThis.crossOriginIsolated === true && typeof Worker !== "undefined";

/** The first message is the setup. The later ones wait in `inbox` until they are asked for. */
const scriptOf = (source: string) => `
  const inbox = [];
  let deliver;
  const receive = () => inbox.shift() ?? new Promise((resolve) => (deliver = resolve));
  onmessage = ({ data: setup }) => {
    onmessage = ({ data }) => {
      if (deliver) deliver(data);
      else inbox.push(data);
      deliver = undefined;
    };
    postMessage("started");
    ${source}(setup, receive).catch(reportError);
  };`;

export const startWebWorker: StartWorker = (source, setup) => {
  const address = URL.createObjectURL(new Blob([scriptOf(source)], { type: "text/javascript" }));
  const worker = new Worker(address);
  const started = new Promise<void>((resolve) => {
    worker.onmessage = () => resolve();
    // A worker that could not start has claimed no task, so the others simply do its share.
    worker.onerror = ({ message }) => {
      console.warn(`a Wasm worker thread stopped: ${message ?? "the page's policy must allow `worker-src blob:`"}`);
      resolve();
    };
  });
  worker.postMessage(setup);
  return { send: (message) => worker.postMessage(message), started: started.then(() => URL.revokeObjectURL(address)) };
};

/** A page shares its machine, and every worker costs it time to start. */
export const usualWebThreads = (): number => Math.min(globalThis.navigator?.hardwareConcurrency || 1, 8);
