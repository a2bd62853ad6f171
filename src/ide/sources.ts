// The text of every file: an editor's unsaved buffers, over the files of a host.
import type { SourceFile } from "../base/source.ts";
import type { Host } from "../driver/host.ts";

export interface FolderEntry {
  readonly name: string;
  readonly isFolder: boolean;
}

export interface EditorHost extends Host {
  /** Empty if there is no such folder. Without it, only open files are searched and offered as imports. */
  listFolder?(path: string): readonly FolderEntry[];
}

/** A file is the same object for as long as its text stays the same, which is how later stages know that it has. */
export class Sources {
  /** Reads buffers before files. */
  readonly host: EditorHost;
  private readonly buffers = new Map<string, SourceFile>();
  private readonly saved = new Map<string, SourceFile>();

  constructor(private readonly disk: EditorHost) {
    this.host = { ...disk, readSource: (path) => this.read(path) };
  }

  identityOf(path: string): string {
    return this.disk.resolve(undefined, path);
  }

  get open(): SourceFile[] {
    return [...this.buffers.values()];
  }

  isOpen(path: string): boolean {
    return this.buffers.has(this.identityOf(path));
  }

  edit(path: string, text: string): void {
    const identity = this.identityOf(path);
    const known = this.buffers.get(identity) ?? this.saved.get(identity);
    this.buffers.set(identity, known?.text === text && known.path === path ? known : { path, text });
  }

  close(path: string): void {
    this.buffers.delete(this.identityOf(path));
  }

  /** The disk is read every time, so nothing depends on being told that a file has changed. */
  read(path: string): SourceFile | undefined {
    const identity = this.identityOf(path);
    const buffer = this.buffers.get(identity);
    if (buffer) return buffer;
    const [file, known] = [this.disk.readSource(path), this.saved.get(identity)];
    if (file && file.text === known?.text) return known;
    if (file) this.saved.set(identity, file);
    else this.saved.delete(identity);
    return file;
  }

  /** A host for which some files have other text. */
  supposing(files: readonly SourceFile[]): EditorHost {
    const supposed = new Map(files.map((file) => [this.identityOf(file.path), file]));
    return { ...this.disk, readSource: (path) => supposed.get(this.identityOf(path)) ?? this.read(path) };
  }
}
