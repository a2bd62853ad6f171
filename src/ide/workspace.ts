// The files that an editor has open, over those of a host, and the questions that can be asked of them.
import type { Diagnostic } from "../base/diagnostic.ts";
import type { SourceFile, Span } from "../base/source.ts";
import { type CheckSettings, checkSource } from "../driver/check.ts";
import type { Host } from "../driver/host.ts";
import type { Completions, Hint, Hover, SignatureHelp } from "./answers.ts";

export class Workspace {
  private readonly buffers = new Map<string, SourceFile>();
  private readonly host: Host;

  constructor(
    host: Host,
    private readonly settings: CheckSettings = {},
  ) {
    this.host = { ...host, readSource: (path) => this.buffers.get(path) ?? host.readSource(path) };
  }

  /** Opens a file, or gives an open one new text. */
  edit(path: string, text: string): void {
    this.buffers.set(path, { path, text });
  }

  close(path: string): void {
    this.buffers.delete(path);
  }

  private source(path: string): SourceFile {
    return this.host.readSource(path) ?? { path, text: "" };
  }

  /** Those of the file and of all that it imports. Each carries its `fixes`. */
  async diagnostics(path: string): Promise<readonly Diagnostic[]> {
    return (await checkSource(this.host, this.source(path), this.settings)).diagnostics;
  }

  /** In the order of the source. */
  async hints(path: string): Promise<readonly Hint[]> {
    const { bindings } = await checkSource(this.host, this.source(path), this.settings);
    return bindings
      .filter(({ span }) => span.file.path === path && !/^\s*:/.test(span.file.text.slice(span.end)))
      .map(({ span, type }): Hint => ({ offset: span.end, kind: "binding", text: `: ${type}` }))
      .sort((a, b) => a.offset - b.offset);
  }

  async hover(_path: string, _offset: number): Promise<Hover | undefined> {
    return undefined;
  }

  async completions(path: string, offset: number): Promise<Completions> {
    return { span: { file: this.source(path), start: offset, end: offset }, items: [] };
  }

  async signatureHelp(_path: string, _offset: number): Promise<SignatureHelp | undefined> {
    return undefined;
  }

  async definition(_path: string, _offset: number): Promise<Span | undefined> {
    return undefined;
  }
}
