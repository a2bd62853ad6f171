// Between the protocol's addresses and positions, and the compiler's paths and offsets.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Location, Position, Range, TextEdit, WorkspaceEdit } from "vscode-languageserver";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { Edit } from "../base/diagnostic.ts";
import type { SourceFile, Span } from "../base/source.ts";
import { privateFolder, spareFolder, trustedPart } from "../disk/cache-folder.ts";
import { noteUse } from "../disk/cache-size.ts";
import { makeFolders } from "../disk/system.ts";
import { librarySources } from "../syntax/library.generated.ts";

const layouts = new WeakMap<SourceFile, TextDocument>();

function layoutOf(file: SourceFile): TextDocument {
  const layout = layouts.get(file) ?? TextDocument.create("", "", 0, file.text);
  layouts.set(file, layout);
  return layout;
}

export const offsetIn = (file: SourceFile, position: Position): number => layoutOf(file).offsetAt(position);
export const positionIn = (file: SourceFile, offset: number): Position => layoutOf(file).positionAt(offset);

export const rangeOf = ({ file, start, end }: Span): Range => ({
  start: positionIn(file, start),
  end: positionIn(file, end),
});

export const textEditOf = ({ span, text }: Edit): TextEdit => ({ range: rangeOf(span), newText: text });

const libraryFolder = () => trustedPart("library") ?? spareFolder();

export const isLibraryCopy = (path: string): boolean =>
  /^[\da-f]{12}$/.test(basename(dirname(path))) && dirname(dirname(path)) === libraryFolder();

/** The library is built into the compiler, and an editor needs a file to open. */
function copyOfLibrary({ path, text }: SourceFile): string {
  const copy = join(libraryFolder(), createHash("sha256").update(text).digest("hex").slice(0, 12), basename(path));
  if (!fs.existsSync(copy)) {
    const draft = `${copy}.${process.pid}`;
    makeFolders(dirname(copy), privateFolder);
    fs.writeFileSync(draft, text, { mode: 0o400 });
    fs.renameSync(draft, copy);
  }
  noteUse(dirname(copy));
  return copy;
}

export function pathOnDisk(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

/** Editors spell one path in several ways, and must get back the spelling that they sent. */
export class Addresses {
  private readonly paths = new Map<string, string>();
  private readonly uris = new Map<string, string>();

  /** A buffer that has never been saved is taken to lie in the working folder. */
  open({ uri, languageId }: TextDocument): string {
    const unsaved = () => resolve(`${encodeURIComponent(uri)}.${languageId === "kyn" ? "kyn" : "qn"}`);
    const path = pathOnDisk(uri) ?? unsaved();
    this.paths.set(uri, path);
    this.uris.set(path, uri);
    return path;
  }

  pathOf(uri: string): string {
    return this.paths.get(uri) ?? pathOnDisk(uri) ?? uri;
  }

  uriOf(file: SourceFile): string {
    const path = librarySources.includes(file) ? copyOfLibrary(file) : resolve(file.path);
    return this.uris.get(path) ?? pathToFileURL(path).href;
  }

  locationOf(span: Span): Location {
    return { uri: this.uriOf(span.file), range: rangeOf(span) };
  }

  editOf(edits: readonly Edit[]): WorkspaceEdit {
    const changes: Record<string, TextEdit[]> = {};
    for (const edit of edits) {
      const uri = this.uriOf(edit.span.file);
      changes[uri] ??= [];
      changes[uri].push(textEditOf(edit));
    }
    return { changes };
  }
}
