// Makes what src/cli/quoin.cts loads, from the compiled modules in dist/.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { relative, resolve } from "node:path";
import { build } from "esbuild";

const launcher = resolve("dist/cli/quoin.cjs");

/** Each module keeps its own address, since some find their files by it. */
const ownAddresses = {
  name: "own-addresses",
  setup({ onLoad }) {
    onLoad({ filter: /\.js$/ }, ({ path }) => {
      const place = JSON.stringify(`/${relative("dist/cli", path)}`);
      const address = `require("node:url").pathToFileURL(__folder + ${place}).href`;
      return { contents: readFileSync(path, "utf8").replaceAll("import.meta.url", address) };
    });
  },
};

/** Commander loads `child_process`, and with it all of `net`, for subcommands in other programs, of which we have none. */
const leanCommander = {
  name: "lean-commander",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:child_process$/ }, ({ importer }) =>
      /node_modules.commander/.test(importer) ? { path: "empty", namespace: "empty" } : undefined,
    );
    onLoad({ filter: /^/, namespace: "empty" }, () => ({ contents: "" }));
  },
};

rmSync("dist/cli/bundle.bytecode", { force: true });
await build({
  entryPoints: ["dist/cli/main.js"],
  outfile: "dist/cli/bundle.cjs",
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["z3-solver"],
  supported: { "dynamic-import": false },
  minifyWhitespace: true,
  lineLimit: 200,
  banner: { js: '(function (require, __folder) {"use strict";' },
  footer: { js: "})" },
  plugins: [leanCommander, ownAddresses],
});
chmodSync(launcher, 0o755);

const warmUp = `process.argv = [process.execPath, "quoin", "check", "examples/fashion.qn"];
  process.on("exit", require(${JSON.stringify(launcher)}));`;
execFileSync(process.execPath, ["-"], { input: warmUp, stdio: ["pipe", "inherit", "inherit"] });
