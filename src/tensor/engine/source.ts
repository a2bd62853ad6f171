// Takes the text of one function of the language through the checker and the passes, with no solver and no waiting.

import type { Layout } from "../../abi/layout.ts";
import { type Diagnostic, isError } from "../../base/diagnostic.ts";
import { InternalError } from "../../base/invariant.ts";
import { limits } from "../../base/limits.ts";
import { checkFiles, parseFiles } from "../../check/program.ts";
import { Session } from "../../check/session.ts";
import type { CheckedProgram } from "../../check/tree.ts";
import { Facts } from "../../dims/facts.ts";
import { lower, reporting } from "../../driver/pipeline.ts";
import { layoutOf } from "../../elaborate/index.ts";
import type { Program } from "../../ir/ops.ts";
import { processCount } from "../../runtime/world.ts";
import { defaultShapeConfig } from "../../shapes/fault.ts";
import { operandName } from "./form.ts";

/** The parts of a function, as text. */
export interface Draft {
  readonly generics: readonly string[];
  readonly parameters: readonly string[];
  readonly body: string;
}

const entry = "operation";
const outcome = "outcome";
const config = { ...defaultShapeConfig, maxRank: limits.storedRank };

function head({ generics, parameters }: Draft): string {
  const declared = parameters.map((type, position) => `${operandName(position)}: ${type}`);
  return `fn ${entry}${generics.length > 0 ? `<${generics.join(", ")}>` : ""}(${declared.join(", ")})`;
}

export const sourceOf = (draft: Draft, result: string, clauses: readonly string[] = []): string =>
  `${head(draft)} -> ${result}${clauses.length > 0 ? ` where ${clauses.join(", ")}` : ""} {\n${draft.body}\n}`;

function check(text: string, facts: Facts): { session: Session; program: CheckedProgram; error?: Diagnostic } {
  const readImport = () => undefined;
  const session = new Session(config, facts, { readImport });
  const program = checkFiles(session, parseFiles({ path: "<eager>", text }, readImport));
  return { session, program, error: session.findings().find(isError) };
}

/** The type of a draft's body, or its first error. */
export function typeOf(draft: Draft, facts = Facts.none): Layout | Diagnostic {
  const { session, error } = check(`${head(draft)} {\nlet ${outcome} = ${draft.body};\n}`, facts);
  const binding = [...session.bindings.values()].findLast(({ name }) => name === outcome);
  if (error) return error;
  if (!binding) throw new InternalError("an operation has neither a type nor an error");
  return layoutOf(binding.type);
}

export function lowerSource(source: string): Program {
  const { program, error } = check(source, Facts.none);
  if (error) throw new InternalError(`an operation does not check: ${error.message}, in\n${source}`);
  return reporting(program, () => lower(program, { name: entry, isShared: processCount() > 1 }));
}
