// Checks programs that are held in memory.
import { type CheckOptions, check } from "../../src/check/index.ts";

/** The first file is the entry. An import names another of them, with or without `./`. */
export function checkFiles(files: Record<string, string>, options: Partial<CheckOptions> = {}) {
  const read = (path: string) => (path in files ? { path, text: files[path] } : undefined);
  const [[path, text]] = Object.entries(files);
  return check({ path, text }, { readImport: (_, name) => read(name.replace("./", "")), ...options });
}

export async function codesOf(source: string | Record<string, string>, options?: Partial<CheckOptions>) {
  const { diagnostics } = await checkFiles(typeof source === "string" ? { "main.qn": source } : source, options);
  return diagnostics.map(({ code }) => code);
}
