// The editor tools from the outside: the server over its pipes, Neovim, the grammars, and `check --watch`.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import * as lsp from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";
import { elementNames } from "../../src/check/types/elements.ts";
import { keywords } from "../../src/syntax/lexer.ts";
import { binary } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { needing, onPath } from "../support/outside.ts";

async function serverIn(folder: string) {
  const env = { ...process.env, QUOIN_CACHE_DIR: join(folder, ".cache") };
  const child = spawn(process.execPath, [binary, "lsp", "--stdio"], { env, stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const connection = lsp.createMessageConnection(child.stdout, child.stdin);
  const published = new Map<string, lsp.Diagnostic[]>();
  connection.onNotification(lsp.PublishDiagnosticsNotification.type, (told) => {
    published.set(told.uri, told.diagnostics);
  });
  connection.listen();
  const uriOf = (name: string) => pathToFileURL(join(folder, name)).href;
  await connection.sendRequest("initialize", { processId: null, rootUri: uriOf("."), capabilities: {} });
  await connection.sendNotification("initialized", {});
  const documents = new Map<string, TextDocument>();
  const documentOf = (name: string) => documents.get(name) ?? expect.unreachable();
  /** Where a piece of an open file's text is. */
  const rangeOf = (name: string, piece: string): lsp.Range => {
    const start = documentOf(name).getText().indexOf(piece);
    return { start: documentOf(name).positionAt(start), end: documentOf(name).positionAt(start + piece.length) };
  };
  return {
    child,
    connection,
    uriOf,
    open(name: string, text: string, uri = uriOf(name), languageId = "quoin") {
      documents.set(name, TextDocument.create(uri, languageId, 1, text));
      return connection.sendNotification("textDocument/didOpen", {
        textDocument: { uri, languageId, version: 1, text },
      });
    },
    replace(name: string, piece: string, text: string) {
      const contentChanges = [{ range: rangeOf(name, piece), text }];
      const { uri, version } = TextDocument.update(documentOf(name), contentChanges, documentOf(name).version + 1);
      return connection.sendNotification("textDocument/didChange", { textDocument: { uri, version }, contentChanges });
    },
    /** Asks about the start of a piece of text, or about all of it. */
    ask<Answer>(method: string, name: string, piece: string, more: object = {}): Promise<Answer> {
      const [{ uri }, range] = [documentOf(name), rangeOf(name, piece)];
      return connection.sendRequest(`textDocument/${method}`, {
        textDocument: { uri },
        position: range.start,
        range,
        ...more,
      });
    },
    after: (name: string, edits: lsp.TextEdit[] = []) => TextDocument.applyEdits(documentOf(name), edits),
    /** Waits until the editor shows these codes. */
    shows: (uri: string, ...codes: string[]) =>
      vi.waitUntil(
        () =>
          published
            .get(uri)
            ?.map(({ code }) => code)
            .join() === codes.join() && published.get(uri),
        100_000,
      ),
  };
}

const crlf = (...lines: string[]) => lines.map((line) => `${line}\r\n`).join("");
const range = (line: number, start: number, end: number) => lsp.Range.create(line, start, line, end);

test("the server answers every kind of question, with non-ASCII names and CRLF", async () => {
  const library = crlf("/// Doubles.", "fn größe<N>(𝑥: f32[N], mal: f32 = 2.0) -> f32[N] = 𝑥 * mal");
  const main = crlf(
    'import "./schicht ü.qn";',
    "fn erste<N>(v: f32[N]) -> f32 {",
    '    print("😀"); let 𝑦 = v |> größe;',
    "    größe(relu(𝑦), mal=3.0)[0]",
    "}",
  );
  const server = await serverIn(folderWith({ "schicht ü.qn": library }));
  const [uri, libraryUri] = [server.uriOf("main.qn"), server.uriOf("schicht ü.qn")];
  const ask = <Answer>(method: string, piece: string, more?: object) =>
    server.ask<Answer>(method, "main.qn", piece, more);
  await server.open("main.qn", main);

  const [diagnostic] = await server.shows(uri, "E1315");
  expect(diagnostic).toMatchObject({ severity: 1, range: range(3, 29, 30) });
  const [fix] = await ask<lsp.CodeAction[]>("codeAction", "[0]", { context: { diagnostics: [diagnostic] } });
  expect(server.after("main.qn", fix.edit?.changes?.[uri])).toBe(main.replace("f32 {", "f32 where N >= 1 {"));

  expect(await ask("inlayHint", main)).toMatchObject([
    { position: { line: 2, character: 23 }, label: ": f32[N]" },
    { position: { line: 2, character: 36 }, label: "f32[N]" },
  ]);
  expect(await ask("hover", "größe;")).toMatchObject({
    range: range(2, 31, 36),
    contents: { value: expect.stringMatching(/fn größe<N>\(𝑥: f32\[N\].*\n```\n\n.*\n\nDoubles\.$/) },
  });
  expect(await ask("definition", "größe;")).toEqual({ uri: libraryUri, range: range(1, 3, 8) });
  expect(await ask("references", "𝑦)", { context: { includeDeclaration: false } })).toEqual([
    { uri, range: range(3, 15, 17) },
  ]);
  expect(await ask("documentHighlight", "𝑦)")).toEqual([{ range: range(2, 21, 23) }, { range: range(3, 15, 17) }]);
  expect(await ask("completion", "), mal")).toContainEqual(
    expect.objectContaining({ detail: "f32[N]", textEdit: { range: range(3, 15, 17), newText: "𝑦" } }),
  );
  // A quote that closes a text is no request for names.
  expect(await ask("completion", "); let", { context: { triggerKind: 2, triggerCharacter: '"' } })).toEqual([]);
  expect(await ask("signatureHelp", "3.0")).toMatchObject({
    signatures: [{ parameters: [{ label: [12, 22] }, { label: [24, 38] }] }],
    activeParameter: 1,
  });
  expect(await ask("documentSymbol", "")).toMatchObject([{ name: "erste", selectionRange: range(1, 3, 8) }]);

  const inLibrary = await ask<lsp.Location>("definition", "relu");
  const copy = TextDocument.create("", "", 0, readFileSync(fileURLToPath(inLibrary.uri), "utf8"));
  expect(copy.getText(inLibrary.range)).toBe("relu");
  await server.open("copy", copy.getText(), inLibrary.uri);
  await server.shows(inLibrary.uri);

  expect(await ask("prepareRename", "mal")).toEqual(range(3, 20, 23));
  await expect(ask("rename", "relu", { newName: "r" })).rejects.toThrow("`relu` belongs to the library");
  const { changes } = await ask<lsp.WorkspaceEdit>("rename", "größe;", { newName: "大小" });
  expect(server.after("main.qn", changes?.[uri])).toBe(main.replaceAll("größe", "大小"));
  expect(changes?.[libraryUri]).toEqual([{ range: range(1, 3, 8), newText: "大小" }]);

  await server.replace("main.qn", '"😀"); ', '"😀");\r\n  ');
  const edits = await ask<lsp.TextEdit[]>("formatting", "", { options: { tabSize: 4, insertSpaces: true } });
  expect(server.after("main.qn", edits)).toBe(main.replace("; let", ";\r\n    let"));

  expect(await server.connection.sendRequest("shutdown")).toBeNull();
  await expect(ask("hover", "größe;")).rejects.toMatchObject({ code: lsp.ErrorCodes.InvalidRequest });
  await server.connection.sendNotification("exit");
  expect(await once(server.child, "exit")).toEqual([0, null]);
});

test("the server follows unsaved imports, the disk, and buffers with no file", async () => {
  const library = "fn make() -> f32[3] = zeros([3])\n";
  const folder = folderWith({ "make.qn": library });
  const server = await serverIn(folder);
  const [uri, libraryUri] = [server.uriOf("main.qn"), server.uriOf("make.qn")];
  await server.open("main.qn", 'import "make.qn";\nlet x: f32[3] = make();\n');
  await server.shows(uri);
  await server.open("make.qn", library);
  await server.replace("make.qn", "f32[3] = zeros([3])", "f32[4] = zeros([4");
  await server.shows(libraryUri, "E1001");
  await server.shows(uri, "E1301");
  await server.connection.sendNotification("textDocument/didClose", { textDocument: { uri: libraryUri } });
  await server.shows(uri);
  await server.shows(libraryUri);

  writeFileSync(join(folder, "make.qn"), library.replace("zeros", "zeroes"));
  await server.connection.sendNotification("workspace/didChangeWatchedFiles", { changes: [] });
  await server.shows(libraryUri, "E1101");

  await server.open("new", crlf("model Größe:", "  input 3", "  dense 2 relo"), "untitled:Untitled-1", "kyn");
  expect(await server.shows("untitled:Untitled-1", "E1702")).toMatchObject([{ range: range(2, 10, 14) }]);

  // Only the file that trains finds the fault, and the file that has it offers the fix.
  writeFileSync(join(folder, "t.csv"), "x,price\n1,2\n3,4\n");
  const data = 'dataset D:\n  source = csv("t.csv")\n  target = "prize"\n';
  const entries = ["model = M", "data = D", "loss = mse", "optimizer = sgd", "epochs = 1", "batch = 1"].join("\n  ");
  await server.open("data.kyn", data);
  await server.open("m.kyn", `import "data.kyn"\nmodel M:\n  input 1\n  dense 1\ntrain:\n  ${entries}\n`);
  const diagnostics = await server.shows(server.uriOf("data.kyn"), "E1751");
  const [{ edit }] = await server.ask<lsp.CodeAction[]>("codeAction", "data.kyn", "prize", {
    context: { diagnostics },
  });
  expect(server.after("data.kyn", edit?.changes?.[server.uriOf("data.kyn")])).toBe(data.replace("prize", "price"));

  // Only Z3 proves this, and its answer comes later than the rest of the check.
  await server.open("hard.qn", "fn f<A, B>() where A * A + B * B >= 2 * A * B {}\nfn g<A, B>() { f<A, B>(); no; }");
  await server.shows(server.uriOf("hard.qn"), "E1101");
  server.child.stdin.end();
  await once(server.child, "exit");
});

const neovim = process.env.NEOVIM || onPath("nvim");

test.skipIf(!neovim)(
  needing(neovim, "Neovim", "Neovim, set up as the manual says, shows a diagnostic and a hover"),
  () => {
    const folder = folderWith({
      "init.lua": /```lua\n(.*?)```/s.exec(readFileSync("docs/editors.md", "utf8"))?.[1] ?? "",
      "main.qn": "let größe = zeros([2, 3]);\nprint(größe @ größe);\n",
      "look.lua": `
      vim.cmd.edit("main.qn")
      assert(vim.wait(100000, function() return #vim.diagnostic.get(0) > 0 end))
      local found = vim.diagnostic.get(0)[1]
      vim.api.nvim_win_set_cursor(0, { 2, 7 })
      vim.lsp.buf.hover()
      assert(vim.wait(100000, function() return #vim.api.nvim_list_wins() > 1 end))
      local float = vim.api.nvim_win_get_buf(vim.api.nvim_list_wins()[2])
      local hover = table.concat(vim.api.nvim_buf_get_lines(float, 0, -1, false))
      io.stdout:write(vim.json.encode({ line = found.lnum, message = found.message, hover = hover }))`,
    });
    symlinkSync(binary, join(folder, "quoin"));
    const homes = ["CONFIG", "DATA", "STATE", "CACHE"].map((kind) => [`XDG_${kind}_HOME`, folder]);
    const env = { ...process.env, ...Object.fromEntries(homes), PATH: folder + delimiter + process.env.PATH };
    const options = ["--headless", "-n", "-u", "init.lua", "-c", "luafile look.lua", "-c", "qall!"];
    const { stdout, stderr } = spawnSync(neovim ?? "", options, { cwd: folder, env, encoding: "utf8" });
    expect(JSON.parse(stdout || JSON.stringify(stderr))).toEqual({
      line: 1,
      message: expect.stringContaining("cannot multiply [2, 3] by [2, 3]"),
      hover: expect.stringContaining("let größe: f32[2, 3]"),
    });
  },
);

test("the grammars of the VS Code extension colour both languages", async () => {
  await oniguruma.loadWASM(readFileSync(createRequire(import.meta.url).resolve("vscode-oniguruma/release/onig.wasm")));
  const read = (path: string) => readFileSync(join("editors/vscode", path), "utf8");
  const { grammars }: { grammars: { scopeName: string; path: string }[] } = JSON.parse(
    read("package.json"),
  ).contributes;
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async (scope) => JSON.parse(read(grammars.find(({ scopeName }) => scopeName === scope)?.path ?? "")),
  });
  const scopesIn = async (language: string, line: string) => {
    const { tokens = [] } = (await registry.loadGrammar(`source.${language}`))?.tokenizeLine(line, null) ?? {};
    const scoped = tokens.filter(({ scopes }) => scopes.length > 1);
    return scoped.map(
      ({ startIndex, endIndex, scopes }) =>
        `${line.slice(startIndex, endIndex)} ${scopes.at(-1)?.replace(/\.\w+$/, "")}`,
    );
  };
  const lines = {
    quoin: {
      "@jit fn größe<N>(x1: f32[N]) where N >= 1e-3 # no fn": [
        ...[
          "@jit entity.name.function.decorator",
          "größe entity.name.function",
          "x1 variable.other",
          "f32 support.type",
        ],
        ...["N entity.name.type", "where keyword.other", "1e-3 constant.numeric", "# no fn comment.line"],
      ],
      'x @grad |> relu; f("a#\\n", 0..2) //(not code)': [
        ...[
          "@ keyword.operator",
          "relu entity.name.function",
          "a# string.quoted.double",
          "\\n constant.character.escape",
        ],
        ...["0 constant.numeric", ".. keyword.operator", "//(not code) comment.line"],
      ],
      "let q = //(v); /// words": ["// keyword.operator", "v variable.other", "/// words comment.line.documentation"],
    },
    kyn: {
      "model Größe: # net": ["model keyword.control", "Größe entity.name.type", "# net comment.line"],
      "  dense $w relu": ["dense storage.type", "$w variable.parameter", "relu constant.other"],
      "  model = f('#', -0.5)": ["model support.type.property-name", "# string.quoted.single", "-0.5 constant.numeric"],
    },
  };
  for (const [language, cases] of Object.entries(lines)) {
    for (const [line, wanted] of Object.entries(cases))
      expect(await scopesIn(language, line)).toEqual(expect.arrayContaining(wanted));
  }
  for (const word of keywords) expect((await scopesIn("quoin", word))[0]).toMatch(/ (keyword|storage|constant)\./);
  for (const word of elementNames.keys()) expect(await scopesIn("quoin", word)).toEqual([`${word} support.type`]);
});

test("check --watch follows imports, new and deleted files, and a save by rename", async () => {
  const folder = folderWith({ "src/main.qn": 'import "../common/make.qn";\nlet x: f32[3] = make();\n' });
  const child = spawn(process.execPath, [binary, "check", "--watch", "--json", "src"], { cwd: folder });
  onTestFinished(() => void child.kill());
  const rounds = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const nextCodes = async () =>
    JSON.parse((await rounds.next()).value).diagnostics.map(({ code }: lsp.Diagnostic) => code);
  const save = (name: string, text: string) => {
    writeFileSync(join(folder, "draft"), text);
    renameSync(join(folder, "draft"), join(folder, name));
  };
  expect(await nextCodes()).toEqual(["E1101"]);
  mkdirSync(join(folder, "common"));
  save("common/make.qn", "fn make() -> f32[3] = zeros([3])");
  expect(await nextCodes()).toEqual([]);
  save("common/make.qn", "fn make() -> f32[4] = zeros([4])");
  expect(await nextCodes()).toEqual(["E1301"]);
  mkdirSync(join(folder, "src/models"));
  save("src/models/net.kyn", "model Net:\n  input 3\n  dense 2 relo\n");
  expect(await nextCodes()).toEqual(["E1301", "E1702"]);
  rmSync(join(folder, "src/main.qn"));
  expect(await nextCodes()).toEqual(["E1702"]);
});
