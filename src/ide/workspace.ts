// The files that an editor has open, over those of a host, and the questions that can be asked of them.
import type { Diagnostic } from "../base/diagnostic.ts";
import { type SourceFile, type Span, textOf } from "../base/source.ts";
import type { CheckSettings } from "../driver/check.ts";
import type { Completions, Hint, Hover, OutlineItem, Reference, Renaming, SignatureHelp } from "./answers.ts";
import { modelFiles } from "./model/index.ts";
import { programs } from "./program/index.ts";
import { applyEdits, clashBetween, editOf, meaningOf, placeIn } from "./rename.ts";
import { type EditorHost, Sources } from "./sources.ts";
import { type Language, type Occurrence, occurrenceAt, type Subject, type View } from "./view.ts";

/** A search of a home folder, which an editor may take for the project, has to end. */
const mostFolders = 5000;

const refused = (reason: string): Renaming => ({ kind: "refused", reason });

/** Questions are answered one at a time, in the order that they are asked. */
export class Workspace {
  /** The folders that are searched for the users of a name, beside that of the file which is asked about. */
  roots: readonly string[] = [];
  private readonly sources: Sources;
  private readonly programs: Language;
  private readonly subjects = new Map<string, Subject>();
  private queue: Promise<unknown> = Promise.resolve();

  constructor(host: EditorHost, settings: CheckSettings = {}) {
    this.sources = new Sources(host);
    this.programs = programs(host, settings);
  }

  /** Opens a file, or gives an open one new text. */
  edit(path: string, text: string): void {
    this.sources.edit(path, text);
  }

  close(path: string): void {
    this.sources.close(path);
    this.subjects.delete(this.sources.identityOf(path));
  }

  /** A file that is neither open nor to be read is empty. */
  source(path: string): SourceFile {
    return this.sources.read(path) ?? { path, text: "" };
  }

  /** Those of the file and of all that it imports. */
  diagnostics(path: string): Promise<readonly Diagnostic[]> {
    return this.viewing(path, (view) => view.diagnostics());
  }

  /** In the order of the source. */
  hints(path: string): Promise<readonly Hint[]> {
    return this.viewing(path, (view) => view.hints());
  }

  hover(path: string, offset: number): Promise<Hover | undefined> {
    return this.viewing(path, (view) => {
      const [file] = view.files;
      return view.hover(offset) ?? this.subjectOf(file).hoverOnBroken?.(this.sources.host, file, offset);
    });
  }

  /** It may lie in a file of the library, which is on no disk. */
  definition(path: string, offset: number): Promise<Span | undefined> {
    return this.viewing(path, (view) => view.definition(offset));
  }

  completions(path: string, offset: number): Promise<Completions> {
    return this.asking(path, (file) => this.subjectOf(file).completions(this.sources.host, file, offset));
  }

  signatureHelp(path: string, offset: number): Promise<SignatureHelp | undefined> {
    return this.asking(path, (file) => this.subjectOf(file).signatureHelp(this.sources.host, file, offset));
  }

  outline(path: string): readonly OutlineItem[] {
    return this.languageOf(path).outline(this.source(path));
  }

  /** The text as it is, if it has syntax errors. */
  formatted(path: string): string {
    return this.languageOf(path).format(this.source(path));
  }

  /** The names in this file of what is named at an offset. */
  highlights(path: string, offset: number): Promise<readonly Reference[]> {
    return this.viewing(path, (view) => {
      const all = view.occurrencesIn(view.files[0]);
      const symbol = occurrenceAt(all, offset)?.symbol;
      return all.filter((each) => each.symbol === symbol);
    });
  }

  /** The names in all files of what is named at an offset. */
  references(path: string, offset: number): Promise<readonly Reference[]> {
    return this.viewing(path, async (view) => {
      const occurrence = occurrenceAt(view.occurrencesIn(view.files[0]), offset);
      return occurrence ? namesIn(await this.viewsOf(view, occurrence), occurrence) : [];
    });
  }

  /** Without a new name, it only asks whether there is something to rename, and gives an edit that changes nothing. */
  rename(path: string, offset: number, name?: string): Promise<Renaming> {
    return this.viewing(path, async (view) => {
      const occurrence = occurrenceAt(view.occurrencesIn(view.files[0]), offset);
      if (!occurrence) return refused("there is no name here that the checker knows");
      const old = textOf(occurrence.span);
      const objection = view.objection(occurrence, name);
      if (objection) return refused(objection);
      if (name === undefined || name === old) return { kind: "edits", edits: [{ span: occurrence.span, text: old }] };

      const views = await this.viewsOf(view, occurrence);
      const edits = namesIn(views, occurrence).map((each) => editOf(each, name));
      const supposed = this.sources.supposing(applyEdits(edits));
      for (const before of views) {
        const doubt = before.doubt(occurrence);
        if (doubt) return refused(`the checker cannot tell what the \`${old}\` at ${placeIn(doubt)} stands for`);
        const [meaning, [file]] = [meaningOf(before), before.files];
        const after = await this.subjectOf(file).view(supposed, supposed.readSource(file.path) ?? file);
        const clash = clashBetween(meaning, meaningOf(after));
        if (clash) return refused(`\`${old}\` cannot become \`${name}\`: ${clash}`);
      }
      return { kind: "edits", edits };
    });
  }

  private languageOf(path: string): Language {
    return modelFiles.files.test(path) ? modelFiles : this.programs;
  }

  private subjectOf({ path }: SourceFile): Subject {
    const identity = this.sources.identityOf(path);
    const subject = this.subjects.get(identity) ?? this.languageOf(path).subject();
    this.subjects.set(identity, subject);
    return subject;
  }

  /** An offset belongs to the text at the time of asking. Only what open files have cost is kept afterwards. */
  private asking<Answer>(path: string, question: (file: SourceFile) => Promise<Answer>): Promise<Answer> {
    const file = this.source(path);
    const answer = this.queue.then(() => question(file));
    const forget = () => {
      for (const identity of this.subjects.keys()) if (!this.sources.isOpen(identity)) this.subjects.delete(identity);
    };
    this.queue = answer.then(forget, forget);
    return answer;
  }

  private viewing<Answer>(path: string, question: (view: View) => Answer | Promise<Answer>): Promise<Answer> {
    return this.asking(path, async (file) => question(await this.subjectOf(file).view(this.sources.host, file)));
  }

  /** The files in the same language that may import this one: those that are open, and those under the roots. */
  private neighboursOf(file: SourceFile): SourceFile[] {
    const { sources } = this;
    const { files } = this.languageOf(file.path);
    const folders = new Set([...this.roots, sources.host.beside(file, ".")].map((path) => sources.identityOf(path)));
    const paths = sources.open.map(({ path }) => path);
    for (const folder of folders) {
      for (const { name, isFolder } of sources.host.listFolder?.(folder) ?? []) {
        if (isFolder && folders.size < mostFolders) folders.add(sources.host.resolve(folder, name));
        else if (!isFolder) paths.push(sources.host.resolve(folder, name));
      }
    }
    return [...new Set(paths.filter((path) => files.test(path)).flatMap((path) => sources.read(path) ?? []))];
  }

  /** Views that hold between them every name of an occurrence's symbol. */
  private async viewsOf(own: View, occurrence: Occurrence): Promise<View[]> {
    const { host } = this.sources;
    const [file] = own.files;
    const language = this.languageOf(file.path);
    const homes = own.homesOf(occurrence);
    const name = textOf(occurrence.span);
    const views = [own];
    const users = (homes.length === 0 ? [] : this.neighboursOf(file))
      .filter(({ text }) => text.includes(name))
      .map((each) => language.closure(host, each))
      .filter((closure) => homes === "anywhere" || closure.some((each) => homes.includes(each)))
      .sort((a, b) => b.length - a.length);
    for (const [user] of users) {
      if (!views.some(({ files }) => files.includes(user))) views.push(await this.subjectOf(user).view(host, user));
    }
    return views;
  }
}

function namesIn(views: readonly View[], { symbol }: Occurrence): Occurrence[] {
  const found = new Map<string, Occurrence>();
  for (const view of views) {
    for (const each of view.files.flatMap((file) => view.occurrencesIn(file)))
      if (each.symbol === symbol) found.set(`${each.span.file.path}:${each.span.start}`, each);
  }
  return [...found.values()];
}
