// Starts `quoin lsp` for programs and model files.
const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { commands, window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** The command and its first arguments. */
function findQuoin(configured) {
  const folders = workspace.isTrusted ? (workspace.workspaceFolders ?? []) : [];
  const local = folders.map(({ uri }) => join(uri.fsPath, "node_modules/quoin/dist/cli/quoin.cjs")).find(existsSync);
  const found = configured || local || "quoin";
  return found.endsWith(".cjs") ? ["node", found] : [found];
}

let client;

async function stop() {
  if (client?.needsStop()) await client.stop();
}

async function restart() {
  await stop();
  const settings = workspace.getConfiguration("quoin");
  const [command, ...first] = findQuoin(settings.get("path"));
  // On Windows, npm installs a command as a batch file, which only a shell can start.
  const shell = process.platform === "win32" && command !== "node";
  const args = [...first, "lsp", "--stdio", ...settings.get("arguments")];
  const documentSelector = ["quoin", "kyn"].flatMap((language) =>
    ["file", "untitled"].map((scheme) => ({ language, scheme })),
  );
  const server = { command: shell ? `"${command}"` : command, args, options: { shell } };
  client = new LanguageClient("quoin", "Quoin", server, { documentSelector });
  await client.start().catch(() => {
    window.showErrorMessage(`Cannot start \`${command}\`. Install Quoin, or name it in the setting \`quoin.path\`.`);
  });
}

exports.activate = ({ subscriptions }) => {
  subscriptions.push(
    commands.registerCommand("quoin.restart", restart),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("quoin") && restart()),
  );
  return restart();
};

exports.deactivate = stop;
