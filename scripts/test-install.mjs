// Installs the package outside the checkout, from its tarball and from a git URL, with a C compiler and with none, and
// uses each installation. The git URL gives the last commit. It needs the package registry, and some minutes.
// Usage: npm run test:install [-- [--from tarball|git] NODE…]. A NODE has its `npm` beside it; the default is this one.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { usePackage } from "../test/install/use.mjs";

const repository = fileURLToPath(new URL("..", import.meta.url));
const { values, positionals } = parseArgs({ options: { from: { type: "string" } }, allowPositionals: true });
const nodes = positionals.length > 0 ? positionals.map((path) => resolve(path)) : [process.execPath];
const scratch = mkdtempSync(join(tmpdir(), "quoin-install-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

const output = (command, words, options) =>
  execFileSync(command, words, { cwd: repository, encoding: "utf8", stdio: "pipe", ...options }).trim();

const buildTool = /(^|-)(cc|gcc|clang|c\+\+|g\+\+|c89|c99|tcc|as|ld|make|cmake|ninja|python\d?)([-.+]|$)/;

/** A folder of links to everything on the PATH but the tools that build native code. */
function pathWithoutCompilers() {
  const links = join(scratch, "bin");
  mkdirSync(links);
  for (const folder of process.env.PATH.split(delimiter).filter(existsSync)) {
    const linked = new Set(readdirSync(links));
    for (const name of readdirSync(folder)) {
      if (!buildTool.test(name) && !linked.has(name)) symlinkSync(resolve(folder, name), join(links, name));
    }
  }
  return links;
}

const [packed] = JSON.parse(output("npm", ["pack", "--json", "--ignore-scripts", "--pack-destination", scratch]));
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
console.log(`${packed.entryCount} files, ${megabytes(packed.size)} packed, ${megabytes(packed.unpackedSize)} unpacked`);

const sources = {
  tarball: join(scratch, packed.filename),
  git: `git+${pathToFileURL(repository)}#${output("git", ["rev-parse", "HEAD"])}`,
};
const paths = { wasm: pathWithoutCompilers(), native: process.env.PATH };
const canCutNetwork = spawnSync("unshare", ["-rn", "true"]).status === 0;
if (!canCutNetwork) console.log("`unshare -rn` does not work here, so install scripts are not tried without a network");

function tryOne(node, source, backend, flags) {
  const project = mkdtempSync(join(scratch, "project-"));
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(QUOIN_|CC$|npm_(?!config_(registry|cache)$))/.test(name),
  );
  // The folder that holds Node may hold a compiler too.
  const own = mkdtempSync(join(scratch, "node-"));
  for (const name of ["node", "npm"]) symlinkSync(join(dirname(node), name), join(own, name));
  const PATH = [own, paths[backend]].join(delimiter);
  const env = { ...Object.fromEntries(inherited), PATH, QUOIN_CACHE_DIR: join(project, "cache") };
  writeFileSync(join(project, "package.json"), JSON.stringify({ type: "module" }));
  const words = ["install", "--no-audit", "--no-fund", "--prefer-offline", ...flags, sources[source]];
  output("npm", words, { cwd: project, env });
  // Runs every install script again, and unlike `install` fails if an optional package's does.
  if (canCutNetwork) output("unshare", ["-rn", "npm", "rebuild"], { cwd: project, env });
  usePackage(project, env, backend);
  rmSync(project, { recursive: true });
}

function report(node, source, backend, flags = []) {
  const compiler = `${backend === "native" ? "a" : "no"} C compiler`;
  const title = [source, `Node ${output(node, ["--version"])}`, compiler, ...flags].join(", ");
  try {
    tryOne(node, source, backend, flags);
    console.log(`passed  ${title}`);
  } catch (fault) {
    console.log(`FAILED  ${title}\n${fault.message}\n${fault.stdout ?? ""}`);
    process.exitCode = 1;
  }
}

for (const source of values.from ? [values.from] : Object.keys(sources)) {
  for (const node of nodes) {
    for (const backend of Object.keys(paths)) report(node, source, backend);
  }
}
// npm then fetches no binary of `koffi`, whose install script fails, as on a processor that it has none for.
report(nodes[0], "tarball", "wasm", ["--cpu=s390x"]);
