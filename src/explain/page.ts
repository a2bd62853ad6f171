// What a diagnostic's page holds.
import type { Code } from "../base/diagnostic.ts";

export interface Page {
  readonly title: string;
  readonly text: string;
  /** For examples that are model files. */
  readonly language?: "kyn";
  /** A whole program that gets this diagnostic and no other. */
  readonly failing: string;
  /** The same program, which now checks and runs. */
  readonly mended: string;
}

export type Pages = Readonly<Record<Code, Page>>;
