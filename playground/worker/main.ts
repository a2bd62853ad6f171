// The entry of a worker that holds the compiler. Each part of it is loaded when it is first wanted.

import { messageOf } from "../../src/base/invariant.ts";
import type { SourceFile } from "../../src/base/source.ts";
import { fetchBytes } from "../../src/runtime/web.ts";
import { addressOf } from "./data-files.ts";
import { fetchNamedFiles } from "./host.ts";
import type { Answer, Detail, Question, Reply, Request } from "./protocol.ts";

const reply = (message: Reply) => postMessage(message);

const handlers: { [Asked in Question]: (file: SourceFile, detail: Detail<Asked>) => Promise<Answer<Asked>> } = {
  analyse: async (file) => (await import("./editing.ts")).analyse(file),
  hover: async (file, offset) => (await import("./editing.ts")).hover(file, offset),
  complete: async (file, offset) => (await import("./editing.ts")).complete(file, offset),
  format: async (file) => (await import("./editing.ts")).format(file),
  list: async (file, name) => (await import("./listings.ts")).list(file, name),
  run: async (file, backend) =>
    (await import("./running.ts")).run(file, backend, (report) => reply({ kind: "report", report })),
};

async function answer<Asked extends Question>({ question, text, detail }: Request<Asked>): Promise<void> {
  try {
    const fetching = fetchNamedFiles(text, (path) => fetchBytes(new URL(`../${addressOf(path)}`, location.href)));
    // The checker does without a file that it cannot have.
    await (question === "run" ? fetching : fetching.catch(() => undefined));
    reply({ kind: "answer", answer: await handlers[question]({ path: "main.qn", text }, detail) });
  } catch (fault) {
    reply({ kind: "fault", message: messageOf(fault) });
  }
}

let queue = Promise.resolve();

addEventListener("message", ({ data }: MessageEvent<Request>) => {
  queue = queue.then(() => answer(data));
});
