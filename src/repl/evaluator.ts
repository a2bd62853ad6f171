// Carries out what is entered at the prompt: its definitions together, then its statements one at a time.
import { type Diagnostic, isError } from "../base/diagnostic.ts";
import type { HostTensor } from "../base/dtype.ts";
import { type SourceFile, textOf } from "../base/source.ts";
import { isStatement } from "../check/program.ts";
import type { CheckedProgram } from "../check/tree.ts";
import { showType } from "../check/types/show.ts";
import { isNothing } from "../check/types/type.ts";
import { CompileError, UsageError } from "../driver/errors.ts";
import type { Backend, Host } from "../driver/host.ts";
import { type CompileSettings, lower, reporting } from "../driver/pipeline.ts";
import { extentOf } from "../ide/program/syntax.ts";
import { Effects } from "../runtime/effects.ts";
import { entryFunction } from "../runtime/entry/index.ts";
import type { Wrap } from "../runtime/executable.ts";
import { withHostTensors } from "../runtime/storage.ts";
import type { Value } from "../runtime/value.ts";
import type * as ast from "../syntax/ast.ts";
import { Lexer } from "../syntax/lexer.ts";
import { parse } from "../syntax/parser.ts";
import { checkSession, type Surroundings } from "./checking.ts";
import { define, isWithin } from "./definitions.ts";
import { parseEntry } from "./entries.ts";
import { Hints } from "./hints.ts";
import { type Change, changed, type Memory } from "./memory.ts";
import { showNamed, showResult } from "./show.ts";
import { hasNoValue, Step } from "./step.ts";

export interface Request {
  /** An entry's results are shown and a loaded file's are not. For `type` nothing is run. */
  readonly kind: "entry" | "load" | "type";
  readonly file: SourceFile;
}

export class Evaluator {
  private readonly hints: Hints;
  /** Whether the program has left a line of output unfinished. */
  private isMidLine = false;

  constructor(
    private readonly host: Host,
    private readonly backend: Backend,
    private readonly settings: CompileSettings,
    private memory: Memory,
    /** Told of each step that is done, before its result is shown. */
    private readonly onChange: (change: Change) => Promise<void>,
  ) {
    this.hints = new Hints(host);
  }

  /** A fault is thrown. The steps before it stand, and the one that failed changes nothing. */
  async perform({ kind, file: written }: Request): Promise<void> {
    const description = kind === "load" ? undefined : await this.describe(written.text.trim(), kind === "type");
    if (description) return this.say(description);
    const { module, diagnostics } = kind === "load" ? parse(written) : parseEntry(written);
    if (diagnostics.length > 0) throw new CompileError(diagnostics);
    const surroundings = { host: this.host, settings: this.settings, file: module.file };
    const [first] = module.items;
    if (kind === "type") {
      if (first?.kind !== "expression" || module.items.length > 1) throw new UsageError("`:type` takes one expression");
      return this.say(showType((await this.check(surroundings, first, true)).step.type));
    }
    const declarations = module.items.filter((item): item is ast.Declaration => !isStatement(item));
    if (declarations.length > 0) {
      const { change, warnings } = await define(surroundings, this.memory, declarations);
      await this.commit(change);
      this.settings.onWarnings?.(warnings);
    }
    for (const statement of module.items.filter(isStatement)) {
      const isLast = new Lexer(written.text).read(statement.span.end).kind === "end";
      await this.execute(surroundings, statement, kind === "entry", isLast);
    }
  }

  /** A bare name needs no code, and so does not use up a linear value. */
  private async describe(text: string, isTypeOnly: boolean): Promise<string | undefined> {
    const named = this.memory.names.get(text);
    if (named?.kind === "variable") return isTypeOnly ? showType(named.type) : showResult(named.type, named.value);
    return named?.kind === "function" ? showNamed(text, named) : this.hints.declaration(this.memory, text);
  }

  /** A linear variable is handed back, unless that would use it twice. */
  private async check(surroundings: Surroundings, syntax: ast.Statement, isShown: boolean) {
    for (const spent = new Set<string>(); ; ) {
      const step = new Step(this.memory.names, syntax, isShown, spent);
      const { diagnostics, program } = await checkSession(surroundings, this.memory, step);
      const used = diagnostics.flatMap(({ code, span }) => (code === "E1402" && step.handedBackAt(span)) || []);
      for (const name of used) spent.add(name);
      if (used.length > 0) continue;
      const own = diagnostics.filter((each) => isError(each) || isWithin(each, extentOf(syntax)));
      if (own.some(isError)) throw new CompileError(own.map((each) => this.explained(each)));
      this.settings.onWarnings?.(own);
      return { step, program };
    }
  }

  private explained(diagnostic: Diagnostic): Diagnostic {
    const name = textOf(diagnostic.span);
    const isSetAside = this.memory.definitions.items.some(({ key, isSetAside }) => isSetAside && key === name);
    const note = `note: \`${name}\` is set aside: define it again, or put back what it relied on`;
    return diagnostic.code === "E1101" && isSetAside ? { ...diagnostic, notes: [note] } : diagnostic;
  }

  private async execute(
    surroundings: Surroundings,
    syntax: ast.Statement,
    shows: boolean,
    isLast: boolean,
  ): Promise<void> {
    const { step, program } = await this.check(surroundings, syntax, shows && isLast);
    const { names, declared, result } = step.outcome(await this.run(program, step.arguments));
    await this.commit({ names });
    if (!shows) return;
    for (const name of declared) {
      const named = names.get(name);
      if (named && named.kind !== "function") this.say(showNamed(name, named));
    }
    if (hasNoValue(result.type)) this.say(showType(result.type));
    else if (!isNothing(result.type)) this.say(showResult(result.type, result.value));
  }

  private async run(checked: CheckedProgram, values: readonly Value[]): Promise<Value> {
    // With no functions to choose from, the entry is the step even if there is a `main`.
    const program = { ...checked, functions: new Map() };
    const stdout = (text: string) => {
      if (text) this.isMidLine = !text.endsWith("\n");
      this.host.stdout(text);
    };
    const effects = new Effects({ ...this.host, stdout });
    const compile = await this.backend.compiler();
    const { executable } = reporting(program, () => compile(lower(program, {}, this.settings.verify), effects));
    try {
      return await withHostTensors((toHost) => {
        const wrap: Wrap<HostTensor> = (storage, shape) => toHost({ storage, shape });
        return entryFunction({ signature: executable.signature, wrap, select: () => executable })(...values);
      });
    } finally {
      effects.finish();
      if (this.isMidLine) stdout("\n");
    }
  }

  private async commit(change: Change): Promise<void> {
    this.memory = changed(this.memory, change);
    await this.onChange(change);
  }

  private say(text: string): void {
    this.host.stdout(`${text}\n`);
  }
}
