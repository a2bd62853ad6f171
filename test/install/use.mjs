// Uses an installed package as a stranger would: a program, a model file, and an import from TypeScript.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const program = `fn square<N>(x: f32[N]) -> f32 = sum(x * x)
print(grad(square)([1.0, 2.0, 3.0]));`;

const script = `import { compile, tensor } from "quoin";
import "quoin/model";
import { Linear } from "quoin/nn";
declare const console: { log(text: string): void };

type Functions = { total(x: unknown): { item(): number } };
const program = await compile<Functions>("fn total<N>(x: f32[N]) -> f32 = sum(x * x)");
const shape: readonly [1, 4] = new Linear(2, 4).forward(tensor([[5, 6]])).shape;
console.log(\`\${program.functions.total(tensor([1, 2, 3])).item()} \${shape} on \${program.backend}\`);`;

const compilerOptions = { strict: true, module: "NodeNext", target: "ES2022", lib: ["ES2022", "DOM"], types: [] };

/** `project` has installed the package. `env.PATH` chooses the Node, and `backend` is what `auto` must then choose. */
export function usePackage(project, env, backend) {
  const run = (command, ...words) =>
    execFileSync(command, words, { cwd: project, env, encoding: "utf8", stdio: "pipe" });
  const quoin = (line) => run(join(project, "node_modules/.bin/quoin"), ...line.split(" "));

  writeFileSync(join(project, "square.qn"), program);
  assert.equal(quoin("run square.qn"), "[2, 4, 6]\n");
  assert.match(quoin("doctor"), new RegExp(`auto +chooses ${backend}`));

  for (const name of ["penguins.kyn", "data"])
    cpSync(inRepository(`examples/${name}`), join(project, name), { recursive: true });
  assert.ok(JSON.parse(quoin("train penguins.kyn --json")).metrics.accuracy > 0.9);
  assert.match(quoin("predict runs/penguins data/new-penguins.csv"), /^species\n((Adelie|Chinstrap|Gentoo)\n)+$/);

  writeFileSync(join(project, "main.ts"), script);
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["main.ts"] }));
  run("node", inRepository("node_modules/typescript/bin/tsc"));
  assert.equal(run("node", "main.js"), `14 1,4 on ${backend}\n`);

  // These read files of the package, or load a dependency, that nothing above does.
  for (const target of ["js", "wgsl", "c", "cuda"]) quoin(`build square.qn --target ${target} -o built/${target}`);
  const call = `(await (await import("./built/js/index.js")).init()).functions.square({ data: Float32Array.of(3, 4), shape: [2] })`;
  assert.equal(run("node", "--input-type=module", "-e", `console.log(String(${call}.data[0]))`), "25\n");
}
