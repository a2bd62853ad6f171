// Completes names and describes functions, by showing the editor's queries a file that stands for the session.

import { textOf } from "../base/source.ts";
import { showType } from "../check/types/show.ts";
import type { Host } from "../driver/host.ts";
import { Workspace } from "../ide/index.ts";
import { extentOf } from "../ide/program/syntax.ts";
import type { Memory, Named } from "./memory.ts";

const path = "<prompt>.qn";

function declarationOf(name: string, named: Named): string {
  if (named.kind === "function") return `${textOf(named.syntax.span)};`;
  return named.kind === "size" ? `let ${name} = ${named.value};` : `let ${name}: ${showType(named.type)};`;
}

function sourceOf({ definitions, names }: Memory): string {
  const items = definitions.items.map(({ syntax }) =>
    syntax.kind === "import"
      ? `import ${JSON.stringify(syntax.path.value)}${syntax.alias ? ` as ${syntax.alias.text}` : ""};`
      : `${textOf(extentOf(syntax))};`,
  );
  return [...new Set(items), ...Array.from(names, ([name, named]) => declarationOf(name, named)), ""].join("\n");
}

export class Hints {
  private readonly workspace: Workspace;

  constructor(host: Host) {
    this.workspace = new Workspace(host);
  }

  /** The word at the end of the text, and what may take its place. */
  async complete(memory: Memory, text: string): Promise<{ word: string; choices: string[] }> {
    const { span, items } = await this.workspace.completions(path, this.open(memory, text));
    const word = textOf(span);
    const choices = items.map(({ label, insert }) => insert ?? label).filter((choice) => choice.startsWith(word));
    return { word, choices: [...new Set(choices)] };
  }

  /** The declaration of the function or type that the text names, if it is only a name. */
  async declaration(memory: Memory, text: string): Promise<string | undefined> {
    if (!/^[\p{L}_][\p{L}\p{M}\p{N}_.]*$/u.test(text) || memory.names.has(text.split(".")[0])) return undefined;
    const hover = await this.workspace.hover(path, this.open(memory, text) - 1);
    return hover && /^(@.*\s)?(fn|type) /s.test(hover.code) ? hover.code : undefined;
  }

  /** Gives the offset of the text's end. */
  private open(memory: Memory, text: string): number {
    const whole = sourceOf(memory) + text;
    this.workspace.edit(path, whole);
    return whole.length;
  }
}
