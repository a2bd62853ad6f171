// The language server: hands each request to the workspace, and translates the answer.
import { readdirSync } from "node:fs";
import * as lsp from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { CheckSettings } from "../driver/check.ts";
import { nodeHost } from "../driver/node/host.ts";
import { version } from "../driver/version.generated.ts";
import { type FolderEntry, Workspace } from "../ide/index.ts";
import { completionsOf, diagnosticOf, editsTo, hintOf, hoverOf, signatureOf, symbolOf, triggers } from "./answers.ts";
import { Addresses, offsetIn, pathOnDisk, rangeOf, textEditOf } from "./documents.ts";
import { connect } from "./lifetime.ts";
import { Publisher } from "./publisher.ts";

const capabilities: lsp.ServerCapabilities = {
  positionEncoding: lsp.PositionEncodingKind.UTF16,
  textDocumentSync: { openClose: true, change: lsp.TextDocumentSyncKind.Incremental, save: true },
  inlayHintProvider: true,
  hoverProvider: true,
  completionProvider: { triggerCharacters: Object.keys(triggers) },
  signatureHelpProvider: { triggerCharacters: ["(", ","], retriggerCharacters: ["="] },
  definitionProvider: true,
  referencesProvider: true,
  documentHighlightProvider: true,
  renameProvider: { prepareProvider: true },
  documentSymbolProvider: true,
  documentFormattingProvider: true,
  codeActionProvider: { codeActionKinds: [lsp.CodeActionKind.QuickFix] },
};

/** Links to folders are not followed, so a search always ends. */
function listFolder(path: string): FolderEntry[] {
  try {
    return readdirSync(path, { withFileTypes: true })
      .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
      .map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }));
  } catch {
    return [];
  }
}

/** Serves until the editor says to exit, or closes standard input. */
export function serve(settings: CheckSettings): void {
  const connection = connect();
  const documents = new lsp.TextDocuments(TextDocument);
  const workspace = new Workspace({ ...nodeHost, listFolder }, settings);
  const addresses = new Addresses();
  let client: lsp.ClientCapabilities = {};
  // An editor may decline either of the server's two requests, and loses only some freshness by it.
  const declined = () => {};

  const publisher = new Publisher(connection, documents, addresses, workspace, () => {
    // An editor asks again about the file that it changed, but not about those that import it.
    if (client.workspace?.inlayHint?.refreshSupport) connection.languages.inlayHint.refresh().catch(declined);
  });

  connection.onInitialize(({ capabilities: offered, workspaceFolders, rootUri }) => {
    client = offered ?? {};
    const roots = workspaceFolders?.map(({ uri }) => uri) ?? (rootUri ? [rootUri] : []);
    workspace.roots = roots.flatMap((uri) => pathOnDisk(uri) ?? []);
    return { capabilities, serverInfo: { name: "quoin", version } };
  });
  connection.onInitialized(() => {
    if (!client.workspace?.didChangeWatchedFiles?.dynamicRegistration) return;
    const watchers = [{ globPattern: "**/*.{qn,vr,esq,kyn,csv,tsv,npy,npz,safetensors}" }];
    connection.client.register(lsp.DidChangeWatchedFilesNotification.type, { watchers }).catch(declined);
  });

  documents.onDidChangeContent(({ document }) => {
    workspace.edit(addresses.open(document), document.getText());
    publisher.changed(document.uri);
  });
  documents.onDidClose(({ document: { uri } }) => {
    workspace.close(addresses.pathOf(uri));
    publisher.changed(uri);
  });
  documents.onDidSave(() => publisher.changed());
  connection.onDidChangeWatchedFiles(() => publisher.changed());

  answerQuestions(connection, workspace, addresses, publisher);
  documents.listen(connection);
  connection.listen();
}

function answerQuestions(
  connection: lsp.Connection,
  workspace: Workspace,
  addresses: Addresses,
  publisher: Publisher,
): void {
  const fileOf = ({ uri }: lsp.TextDocumentIdentifier) => workspace.source(addresses.pathOf(uri));
  const at = ({ textDocument, position }: lsp.TextDocumentPositionParams): [path: string, offset: number] => {
    const file = fileOf(textDocument);
    return [file.path, offsetIn(file, position)];
  };
  const renaming = async (place: lsp.TextDocumentPositionParams, name?: string) => {
    const outcome = await workspace.rename(...at(place), name);
    if (outcome.kind === "refused") throw new lsp.ResponseError(lsp.LSPErrorCodes.RequestFailed, outcome.reason);
    return outcome.edits;
  };

  connection.languages.inlayHint.on(async ({ textDocument, range }) => {
    const file = fileOf(textDocument);
    const [start, end] = [range.start, range.end].map((position) => offsetIn(file, position));
    const hints = await workspace.hints(file.path);
    return hints.filter(({ offset }) => start <= offset && offset <= end).map((hint) => hintOf(file, hint));
  });
  connection.onHover(async (place) => {
    const hover = await workspace.hover(...at(place));
    return hover && hoverOf(hover);
  });
  connection.onCompletion(async (place) =>
    completionsOf(await workspace.completions(...at(place)), place.context?.triggerCharacter),
  );
  connection.onSignatureHelp(async (place) => {
    const help = await workspace.signatureHelp(...at(place));
    return help && signatureOf(help);
  });
  connection.onDefinition(async (place) => {
    const span = await workspace.definition(...at(place));
    return span && addresses.locationOf(span);
  });
  connection.onReferences(async (place) =>
    (await workspace.references(...at(place)))
      .filter(({ isDeclaration }) => !isDeclaration || place.context?.includeDeclaration !== false)
      .map(({ span }) => addresses.locationOf(span)),
  );
  connection.onDocumentHighlight(async (place) =>
    (await workspace.highlights(...at(place))).map(({ span }) => ({ range: rangeOf(span) })),
  );
  connection.onPrepareRename(async (place) => rangeOf((await renaming(place))[0].span));
  connection.onRenameRequest(async (place) => addresses.editOf(await renaming(place, place.newName)));
  connection.onDocumentSymbol(({ textDocument }) => workspace.outline(fileOf(textDocument).path).map(symbolOf));
  connection.onDocumentFormatting(({ textDocument }) => {
    const file = fileOf(textDocument);
    return editsTo(file, workspace.formatted(file.path)).map(textEditOf);
  });
  connection.onCodeAction(async ({ textDocument, range }) => {
    const file = fileOf(textDocument);
    const lines = [range.start.line, range.end.line + 1].map((line) => offsetIn(file, { line, character: 0 }));
    // A dataset's columns, for one, are checked only from the file that trains on it.
    const finders = publisher.findersIn(textDocument.uri);
    const found = await Promise.all(finders.map((uri) => workspace.diagnostics(addresses.pathOf(uri))));
    const near = found.flat().filter(({ span }) => span.file === file && span.start < lines[1] && lines[0] <= span.end);
    const distinct = new Map(near.map((each) => [`${each.span.start} ${each.message}`, each]));
    return [...distinct.values()].flatMap((diagnostic) =>
      (diagnostic.fixes ?? []).map(({ title, edits }, position) => ({
        title,
        kind: lsp.CodeActionKind.QuickFix,
        diagnostics: [diagnosticOf(diagnostic)],
        isPreferred: position === 0,
        edit: addresses.editOf(edits),
      })),
    );
  });
}
