// Bundles the compiled modules in dist/: the command, the library as Node imports it, and the runtime of built modules.
// Loading hundreds of files one by one would take longer than checking a model.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { relative, resolve } from "node:path";
import { build, transform } from "esbuild";

const launcher = resolve("dist/cli/quoin.cjs");

/** Each module keeps its own address, since some find their files by it. */
const ownAddresses = (folder, addressOf) => ({
  name: "own-addresses",
  setup({ onLoad }) {
    onLoad({ filter: /\.js$/ }, async ({ path }) => {
      const text = readFileSync(path, "utf8");
      if (!text.includes("import.meta.url")) return undefined;
      // Parsing tells the expression from the same words in a string.
      const { code } = await transform(text, { define: { "import.meta.url": "__ownAddress" } });
      const address = addressOf(relative(folder, path).replaceAll("\\", "/"));
      return { contents: code.replaceAll("__ownAddress", address) };
    });
  },
});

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

/** To load these takes longer than to check a program, and most runs use neither. Each export loads its package. */
const lateExports = { "fflate/browser": ["Gunzip", "Gzip", "Inflate"], "csv-parse/sync": ["parse"] };

const latePackages = (prelude) => ({
  name: "late-packages",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(fflate\/browser|#csv-parse|csv-parse\/sync)$/ }, ({ path, namespace }) =>
      namespace === "late" ? { path, external: true } : { path: path.replace(/^#(.*)/, "$1/sync"), namespace: "late" },
    );
    onLoad({ filter: /^/, namespace: "late" }, ({ path }) => {
      const forward = (name) => `export function ${name}(...values) {
        const real = require("${path}").${name};
        return new.target ? new real(...values) : real(...values);
      }`;
      return { contents: [prelude, ...lateExports[path].map(forward)].join("\n") };
    });
  },
});

const command = {
  entryPoints: ["dist/cli/main.js"],
  outfile: "dist/cli/bundle.cjs",
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["vscode-languageserver", "vscode-languageserver-textdocument", "z3-solver"],
  supported: { "dynamic-import": false },
  minifyWhitespace: true,
  lineLimit: 200,
  banner: { js: '(function (require, __folder) {"use strict";' },
  footer: { js: "})" },
  plugins: [
    leanCommander,
    latePackages(""),
    ownAddresses("dist/cli", (place) => `require("node:url").pathToFileURL(__folder + "/${place}").href`),
  ],
};

/** The entries share their chunks, so that each class exists once. A browser's bundler takes the plain modules. */
const library = {
  entryPoints: Object.values(JSON.parse(readFileSync("package.json", "utf8")).exports).map((entry) => {
    const out = /^\.\/dist\/node\/(\w+)\.js$/.exec(entry.default)?.[1];
    if (!out) throw new Error(`package.json exports ${entry.default}, which would not share dist/node's classes`);
    return { in: entry.types.replace(/\.d\.ts$/, ".js"), out };
  }),
  outdir: "dist/node",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
  plugins: [
    latePackages('import { createRequire } from "node:module"; const require = createRequire(import.meta.url);'),
    ownAddresses("dist/node", (place) => `new URL("${place}", import.meta.url).href`),
  ],
};

/** The runtime must hold no import of Node's modules, which a bundler for the web would refuse. */
const lateBuiltIns = {
  name: "late-built-ins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: "built-in" }));
    onLoad({ filter: /^/, namespace: "built-in" }, ({ path }) => ({
      contents: `module.exports = require("./built-ins.js").builtIns.get("${path}");`,
      resolveDir: resolve("dist/standalone"),
    }));
  },
};

const noTables = {
  name: "no-tables",
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/(files\/)?tables\.js$/ }, () => ({ path: resolve("dist/standalone/no-tables.js") }));
  },
};

const runtime = (entry, name, credits, ...plugins) => ({
  entryPoints: [`dist/standalone/${entry}.js`],
  outfile: `dist/standalone/${name}.bundle.js`,
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  lineLimit: 200,
  define: { "import.meta.url": "process.execPath" },
  banner: { js: `// The runtime of modules built by Quoin (MIT). It includes parts of ${credits.join(" and ")}.` },
  plugins: [lateBuiltIns, ...plugins],
});

const fflate = "fflate (MIT, Arjun Barrett)";
const csvParse = "csv-parse (MIT, Adaltas) with buffer (MIT, Feross Aboukhadijeh)";
const runtimes = Object.entries({ js: "index", wgsl: "webgpu" }).flatMap(([target, entry]) => [
  runtime(entry, target, [fflate], noTables),
  runtime(entry, `${target}-with-tables`, [fflate, csvParse]),
]);

rmSync("dist/cli/bundle.bytecode", { force: true });
rmSync("dist/node", { recursive: true, force: true });
await Promise.all([command, library, ...runtimes].map((options) => build(options)));
chmodSync(launcher, 0o755);

const warmUp = `process.argv = [process.execPath, "quoin", "check", "examples/fashion.qn"];
  process.on("exit", require(${JSON.stringify(launcher)}));`;
execFileSync(process.execPath, ["-"], { input: warmUp, stdio: ["pipe", "inherit", "inherit"] });
