// `quoin explain`.
import { UsageError } from "../driver/errors.ts";
import { nodeHost } from "../driver/node/host.ts";
import { explain, listPages } from "../explain/index.ts";
import { exitStatus } from "./report.ts";

export function explainCommand(code: string | undefined): number {
  const page = code === undefined ? listPages() : explain(code);
  if (page === undefined) throw new UsageError(`there is no code \`${code}\`; \`quoin explain\` lists them all`);
  nodeHost.stdout(`${page.trimEnd()}\n`);
  return exitStatus.success;
}
