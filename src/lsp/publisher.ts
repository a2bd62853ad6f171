// Keeps an editor's diagnostics up to date: after any change, every open file is checked again, the changed one first.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Connection, Diagnostic, TextDocuments } from "vscode-languageserver";
import type { TextDocument } from "vscode-languageserver-textdocument";
import type { Workspace } from "../ide/index.ts";
import { diagnosticOf } from "./answers.ts";
import { type Addresses, isLibraryCopy } from "./documents.ts";

export class Publisher {
  /** For each open file, what checking it found in each file. */
  private readonly findings = new Map<string, Map<string, Diagnostic[]>>();
  /** What the editor shows. A file that has just changed has no entry, and is told even if nothing is new. */
  private readonly shown = new Map<string, string>();
  private waiting = new Set<string>();
  private isRunning = false;

  constructor(
    private readonly connection: Connection,
    private readonly documents: TextDocuments<TextDocument>,
    private readonly addresses: Addresses,
    private readonly workspace: Workspace,
    /** Hears when every open file is up to date. */
    private readonly onSettled: () => void,
  ) {}

  /** Without a file, something on the disk has changed. */
  changed(uri?: string): void {
    if (uri) {
      this.shown.delete(uri);
      for (const found of this.findings.values()) found.delete(uri);
    }
    this.waiting = new Set([...(uri ? [uri] : []), ...this.waiting, ...this.documents.keys()]);
    if (!this.isRunning) void this.run();
  }

  /** The file, and the open files whose checks have found something in it. */
  findersIn(uri: string): string[] {
    const others = [...this.findings].filter(([, found]) => found.has(uri)).map(([finder]) => finder);
    return [...new Set([uri, ...others])];
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    for (;;) {
      // Edits and questions that have arrived go first.
      await nextTurn();
      const [uri] = this.waiting;
      if (uri === undefined) break;
      this.waiting.delete(uri);
      await this.check(uri).catch((fault) => this.connection.console.error(`cannot check ${uri}: ${fault?.stack}`));
    }
    this.isRunning = false;
    this.onSettled();
  }

  private async check(uri: string): Promise<void> {
    const path = this.addresses.pathOf(uri);
    const isChecked = this.documents.get(uri) && !isLibraryCopy(path);
    const diagnostics = isChecked ? await this.workspace.diagnostics(path) : [];
    // An edit came while the solver worked, and this file is in line again.
    if (this.waiting.has(uri)) return;
    const found = new Map<string, Diagnostic[]>();
    for (const diagnostic of diagnostics) {
      const home = this.addresses.uriOf(diagnostic.span.file);
      const all = found.get(home) ?? [];
      all.push(diagnosticOf(diagnostic));
      found.set(home, all);
    }
    const touched = new Set([uri, ...(this.findings.get(uri)?.keys() ?? []), ...found.keys()]);
    if (isChecked) this.findings.set(uri, found);
    else this.findings.delete(uri);
    for (const each of touched) await this.publish(each);
  }

  private async publish(uri: string): Promise<void> {
    const all = [...this.findings.values()].flatMap((found) => found.get(uri) ?? []);
    const distinct = new Map(all.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic]));
    const summary = [...distinct.keys()].join();
    if (this.shown.get(uri) === summary) return;
    this.shown.set(uri, summary);
    const version = this.documents.get(uri)?.version;
    await this.connection.sendDiagnostics({ uri, version, diagnostics: [...distinct.values()] });
  }
}
