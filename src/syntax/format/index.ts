// The formatter of programs.
import type { SourceFile } from "../../base/source.ts";
import { parse } from "../parser.ts";
import { printModule } from "./items.ts";
import { ProgramReader } from "./program-reader.ts";
import { type Formatted, settle } from "./settle.ts";

export type { Formatted };

/** Changes only white space, trailing commas and spare semicolons. A file with syntax errors is left as it is. */
export const formatProgram = (file: SourceFile): Formatted =>
  settle(file, (version) => {
    const parsed = parse(version);
    const layOut = () => {
      const reader = new ProgramReader(parsed);
      return { layout: printModule(reader, parsed.module), comments: reader.seen };
    };
    return { tree: parsed.module.items, diagnostics: parsed.diagnostics, layOut };
  });
