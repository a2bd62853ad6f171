// `quoin build`.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { BuildSettings, BuiltFiles } from "../build/entries.ts";
import { type Stage, type TargetName, targets } from "../build/targets.ts";
import { UsageError } from "../driver/errors.ts";
import { nodeHost, readSourceFile } from "../driver/node/host.ts";
import { writeTogether } from "../driver/node/output.ts";
import type { TextParameters } from "../driver/parameters.ts";
import { RuntimeError } from "../runtime/error.ts";
import { naming } from "../runtime/files/index.ts";
import { type CheckFlags, checkSettings } from "./options.ts";
import { exitStatus, reportDiagnostics } from "./report.ts";

interface BuildFlags extends CheckFlags {
  readonly target?: TargetName;
  readonly output?: string;
  readonly entry?: readonly string[];
  readonly param?: TextParameters;
  readonly name?: string;
  readonly emit?: Stage;
}

/** Whether a file that is there already is code of the user's own, which a build must not replace. */
function isHandWritten(path: string): boolean {
  if (!/\.(js|ts|c|h)$/.test(path) || nodeHost.fileKind(path) !== "file") return false;
  const source = nodeHost.open(path);
  const start = new TextDecoder().decode(source.read(0, Math.min(source.length, 512)));
  return source.length > 0 && !/^\/\/ .* by Quoin /.test(start);
}

function writeBuild(folder: string, files: BuiltFiles): string[] {
  // A package that is there already is the user's own.
  const written = [...files].filter(([name]) => name !== "package.json" || !existsSync(join(folder, name)));
  for (const [name, contents] of written) {
    const path = join(folder, name);
    if (typeof contents === "string" && naming(`read "${path}"`, undefined, () => isHandWritten(path))) {
      const notes = ["help: build into a folder of its own, or move that file"];
      throw new RuntimeError(`"${path}" was not built by Quoin, and would be replaced`, undefined, { notes });
    }
  }
  const placed = written.map(([name, contents]) => [join(folder, name), contents] as const);
  writeTogether(placed);
  return placed.map(([path]) => path);
}

export async function buildCommand(path: string, flags: BuildFlags): Promise<number> {
  const { target, output, entry, param, name, emit } = flags;
  if (output === undefined && !emit) throw new UsageError("say where the build goes, with `-o DIR`");
  if (output !== undefined && !target)
    throw new UsageError("say what to build, with `--target js`, `c`, `cuda`, `wgsl` or `dts`");
  if (name !== undefined && !/^[A-Za-z]\w*$/.test(name)) {
    throw new UsageError(`\`--name ${name}\`: a name is a letter, then letters, digits and \`_\``);
  }
  if (/\.kyn$/i.test(path)) {
    throw new UsageError(
      "a model file has no weights until it is trained: give it an `export` block with `format = js`",
    );
  }
  const file = readSourceFile(path);
  const settings: BuildSettings = {
    ...checkSettings(flags),
    entries: entry,
    parameters: param,
    name,
    verify: !!process.env.QUOIN_DEBUG,
  };
  const reporting: BuildSettings = {
    ...settings,
    onWarnings: reportDiagnostics,
    onLeftOut: (left, reason) => nodeHost.stderr(`note: \`${left}\` is left out: ${reason}\n`),
  };
  const { build, processor } = targets[target ?? "c"];
  if (emit) {
    const { showStage } = await import("../build/stages.ts");
    nodeHost.stdout(
      await showStage(nodeHost, file, output === undefined ? reporting : settings, emit, await processor()),
    );
  }
  if (output !== undefined) {
    const written = writeBuild(output, await build(nodeHost, file, reporting));
    nodeHost.stderr(`wrote ${written.join(", ")}\n`);
  }
  return exitStatus.success;
}
