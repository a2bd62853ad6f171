// Gathers what the stages find in a model file, so that one mistake does not hide the next.
import { type Code, type Diagnostic, isError } from "../base/diagnostic.ts";
import { type Span, textOf } from "../base/source.ts";
import { closestName, listNames, mostAdvisedErrors, respelling } from "../base/spelling.ts";
import { CompileError } from "../driver/errors.ts";

/** Words from elsewhere that are not spelt like the one that they mean. `gpu` is spelt like its opposite. */
const synonyms = new Map([
  ["gpu", "cuda"],
  ["learning_rate", "lr"],
]);

/** Also takes `batch_size` for `batch`. */
export const meantBy = (name: string, known: readonly string[]): string | undefined =>
  known.find((choice) => choice === synonyms.get(name.toLowerCase())) ??
  closestName(name, known) ??
  known.find((choice) => name.split("_").includes(choice));

/** Tells an editor what may be written where, as the readers come to each place. */
export interface Guide {
  choices(noun: string, span: Span, names: readonly string[]): void;
  /** `owner` is a block's header or a call. A field with nothing `otherwise` must be given. */
  fields(owner: Span, fields: ReadonlyMap<string, { readonly otherwise?: unknown }>): void;
}

export class Log {
  constructor(
    readonly found: Diagnostic[] = [],
    readonly guide?: Guide,
    private readonly tag = "",
  ) {}

  /** The same log, with messages that start as `[model Net]: ` does. */
  within(...header: readonly string[]): Log {
    return new Log(this.found, this.guide, `[${header.join(" ")}]: `);
  }

  /** Gives `undefined`, which stands for what could not be made. */
  report(code: Code, span: Span, message: string, ...notes: readonly string[]): undefined {
    const severity = code.startsWith("W") ? "warning" : "error";
    this.found.push({ code, severity, message: this.tag + message, span, notes });
  }

  unknown(what: string, name: string, span: Span, known: readonly string[], code: Code = "E1702"): undefined {
    if (this.found.length >= mostAdvisedErrors) return this.report(code, span, `unknown ${what} \`${name}\``);
    const near = meantBy(name, known);
    const message = `unknown ${what} \`${name}\`${near ? `; did you mean \`${near}\`?` : ""}`;
    const notes = [known.length > 0 ? `note: the choices are ${listNames(known)}` : "note: there is none"];
    // The name may stand in quotes or after a `$`, and is not there at all if a param has brought it.
    const [, opening, written] = /^(["'$]?)(.*?)["']?$/.exec(textOf(span)) ?? [];
    const start = span.start + (opening?.length ?? 0);
    const isWritten = near !== undefined && written?.toLowerCase() === name.toLowerCase();
    const fixes = isWritten && [respelling({ ...span, start, end: start + name.length }, near)];
    this.found.push({ code, severity: "error", message: this.tag + message, span, notes, ...(fixes && { fixes }) });
  }

  get failed(): boolean {
    return this.found.some(isError);
  }

  /** In the order of the text, each once. */
  sorted(): Diagnostic[] {
    const files = [...new Set(this.found.map(({ span }) => span.file.path))];
    const distinct = new Map(this.found.map((one) => [`${one.span.file.path}:${one.span.start}:${one.message}`, one]));
    return [...distinct.values()].sort(
      ({ span: a }, { span: b }) => files.indexOf(a.file.path) - files.indexOf(b.file.path) || a.start - b.start,
    );
  }
}

/** Runs a stage, and throws a `CompileError` if it finds an error. */
export function orThrow<T>(stage: (log: Log) => T): T {
  const log = new Log();
  const result = stage(log);
  if (log.failed) throw new CompileError(log.sorted());
  return result;
}
