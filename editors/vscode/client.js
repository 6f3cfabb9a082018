// Starts `specc lsp` for .cog files.

const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { commands, window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const IN_VENV = process.platform === "win32" ? ".venv/Scripts/specc.exe" : ".venv/bin/specc";
const CHOOSE = "Say where specc is";

let client;

function program() {
  const inFolders = (workspace.workspaceFolders ?? []).map((folder) => join(folder.uri.fsPath, IN_VENV));
  return workspace.getConfiguration("specc").get("path") || inFolders.find(existsSync) || "specc";
}

async function stop() {
  const running = client?.isRunning() ? client : undefined;
  client = undefined;
  await running?.stop();
}

async function restart() {
  await stop();
  if (!workspace.isTrusted) return; // the folder's own settings or .venv would choose what is run
  const command = program();
  client = new LanguageClient("specc", { command, args: ["lsp"] }, { documentSelector: [{ language: "cog" }] });
  try {
    await client.start();
  } catch {
    const choice = await window.showWarningMessage(`'${command}' did not start, so specs are only highlighted.`, CHOOSE);
    if (choice === CHOOSE) commands.executeCommand("workbench.action.openSettings", "specc.path");
  }
}

exports.activate = (context) => {
  context.subscriptions.push(
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("specc.path") && restart()),
  );
  restart();
};

exports.deactivate = stop;
