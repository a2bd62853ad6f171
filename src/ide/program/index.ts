// Programs, as an editor sees them.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { isStackOverflow } from "../../base/invariant.ts";
import type { SourceFile } from "../../base/source.ts";
import { configOf } from "../../check/index.ts";
import { type ParsedFile, parseFiles } from "../../check/program.ts";
import { Consultation } from "../../dims/solver.ts";
import { asShown, type CheckSettings, FileAccess } from "../../driver/check.ts";
import { tooDeep } from "../../driver/errors.ts";
import { formatProgram } from "../../syntax/format/index.ts";
import { Lexer } from "../../syntax/lexer.ts";
import type { Completions, Hover, SignatureHelp } from "../answers.ts";
import type { EditorHost } from "../sources.ts";
import type { Language, Subject } from "../view.ts";
import { lineStartAt, newMarker, pathCompletions, wordAt } from "../words.ts";
import { attributeCompletions, completionsAt, keywordCompletions } from "./completion.ts";
import { IncrementalCheck } from "./incremental.ts";
import { PartRecord, Probe } from "./record.ts";
import { repaired } from "./repair.ts";
import { callAround, signatureAt } from "./signature.ts";
import { nodesAt, outlineOf, parsed, tokensOf } from "./syntax.ts";
import { ProgramView } from "./view.ts";

const programFiles = /\.(qn|vr|esq)$/;

const filesFrom = (access: FileAccess, file: SourceFile): ParsedFile[] => parseFiles(file, access.readImport, parsed);

/** Whether the end of a line lies in a comment or in a string. */
function endsInText(line: string): boolean {
  const last = [...tokensOf(line)].at(-1);
  const lexer = new Lexer(line);
  lexer.read(last?.end ?? 0);
  return lexer.comments.size > 0 || (last?.kind === "error" && line[last.start] === '"');
}

class Program implements Subject {
  private readonly consultation: Consultation;
  private check: IncrementalCheck | undefined;
  private latest: ProgramView | undefined;

  constructor(
    private readonly host: EditorHost,
    private readonly settings: CheckSettings,
  ) {
    this.consultation = new Consultation(host.solver, () => {
      const record = this.check?.session.observer;
      if (record instanceof PartRecord) record.isProvisional = true;
    });
  }

  private checked(files: readonly ParsedFile[], access: FileAccess, probe?: Probe): Promise<IncrementalCheck> {
    return this.consultation.settle((facts) => {
      if (this.check?.update(files, probe)) return this.check;
      this.check = new IncrementalCheck(files, configOf(this.settings.shapes), facts, access);
      this.check.update(files, probe);
      return this.check;
    });
  }

  async view(host: EditorHost, file: SourceFile, probe?: Probe): Promise<ProgramView> {
    const access = new FileAccess(host, file);
    const files = filesFrom(access, file);
    const { latest } = this;
    if (latest?.files.length === files.length && files.every(({ module }, at) => module.file === latest.files[at]))
      return latest;
    this.latest = undefined;
    const shown = (found: readonly Diagnostic[]) => asShown(this.host, this.settings, found);
    try {
      const check = await this.checked(files, access, probe);
      let found: readonly Diagnostic[] | undefined;
      this.latest = new ProgramView(check, files, () => {
        // A data file may have changed since the last time.
        if (!found || check.readsData) found = shown(check.diagnostics());
        return found;
      });
      return this.latest;
    } catch (fault) {
      if (!isStackOverflow(fault)) throw fault;
      const empty = filesFrom(access, { path: file.path, text: "" });
      return new ProgramView(await this.checked(empty, access), empty, () => [tooDeep({ file, start: 0, end: 0 })]);
    }
  }

  async completions(host: EditorHost, file: SourceFile, offset: number): Promise<Completions> {
    const line = file.text.slice(lineStartAt(file.text, offset), offset);
    const path = /^\s*import\s+"([^"]*)$/.exec(line)?.[1];
    if (path !== undefined) return pathCompletions(host, file, offset, path, programFiles);
    const data = /\bload(?:<.*>)?\(\s*"([^"]*)$/.exec(line)?.[1];
    if (data !== undefined) return pathCompletions(host, file, offset, data, /./);
    const word = wordAt(file, offset);
    const span = { ...word, end: offset };
    const before = line.slice(0, line.length - (offset - word.start));
    const isNumber = /^\d/.test(file.text[word.start] ?? "") ? word.start < offset : /(?<![\w.])\d+\.$/.test(before);
    if (isNumber || endsInText(line)) return { span, items: [] };
    if (/^\s*(@\w+(\(.*\))?\s+)*@$/.test(before)) return { span, items: attributeCompletions };

    const marker = newMarker();
    const mended = repaired(word, [marker], ([node]) => node !== undefined && "text" in node && node.text === marker);
    if (!mended) return { span, items: keywordCompletions };
    const probe = new Probe({
      text: marker,
      span: { file: mended, start: word.start, end: word.start + marker.length },
    });
    const view = await this.view(host, mended, probe);
    return { span, items: view.files[0] === mended ? completionsAt(view, probe) : [] };
  }

  async hoverOnBroken(host: EditorHost, file: SourceFile, offset: number): Promise<Hover | undefined> {
    const { start, end } = wordAt(file, offset);
    const isBroken = nodesAt(file, offset).some(({ kind }) => kind === "broken" || kind === "invalid");
    const mended =
      isBroken && start < end && repaired({ file, start: end, end }, [""], ([node], at) => node?.span.end === at);
    const hover = mended && (await this.view(host, mended)).hover(offset);
    return hover ? { ...hover, span: { file, start, end } } : undefined;
  }

  async signatureHelp(host: EditorHost, file: SourceFile, offset: number): Promise<SignatureHelp | undefined> {
    const cursor = { file, start: offset, end: offset };
    const mended = repaired(cursor, ["", newMarker()], (nodes, at) => callAround(nodes, at) !== undefined, ")");
    const sound = mended?.text === file.text ? file : mended;
    const call = sound && callAround(nodesAt(sound, offset), offset);
    return call && signatureAt(await this.view(host, sound), call, offset);
  }
}

export const programs = (host: EditorHost, settings: CheckSettings): Language => ({
  files: programFiles,
  subject: () => new Program(host, settings),
  closure: (from, file) => filesFrom(new FileAccess(from, file), file).map(({ module }) => module.file),
  outline: outlineOf,
  format: (file) => formatProgram(file).text,
});
