// Users' names, strings and paths stay text in all that Quoin writes, and on the C compiler's command line.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { pytorchScript } from "../../src/model/write/pytorch/script.ts";
import { run } from "../build/building.ts";
import { binary } from "../support/command.ts";
import { hasCuda, needingCuda, nvcc } from "../support/cuda.ts";
import { scratchFolder } from "../support/folder.ts";
import { hasCompiler, hastyCompiler } from "../support/native.ts";
import { needing, pythonWith } from "../support/outside.ts";
import { csvOf, jobIn, modelFile, trainIn } from "../training/runs.ts";

/** Wherever this left its quotes or its comment, `escaped` would be code, or a file that a shell has made. */
const path = `-o "'\`>escaped\` $(>escaped) $\{escaped} %s%n *? ??( \\\nescaped\u2028escaped é #`;
const text = `${path} """''' */ escaped /* ??/\n</script><escaped> <!-- \r escaped $& \\`;
/** A model file refuses a path with a control character. */
const oneLine = path.replace("\n", "");
const source = `${path}.qn`;

const words = [
  "__proto__",
  "constructor",
  "class",
  "int",
  "default",
  "var",
  "NULL",
  "threadIdx",
  "errno",
  "größe",
  "si_pid",
];

const program = `type Object is { ${words.map((word) => `${word}: f32`).join(", ")} };

${words.map((word, k) => `fn ${word}(${word}: f32[void]) -> f32[void] = ${word} + ${k}.0`).join("\n")}

/// ${text.replace(/[\r\n]/g, " ")}
/// ??/
fn delete(this: Object, new: str = ${JSON.stringify(text)}) -> Object {
    print(${JSON.stringify(text)});
    assert(this.int > 0.0, new);
    Object { ${words.map((word) => `${word}: 2.0 * this.${word}`).join(", ")} }
}

print(delete(Object { ${words.map((word) => `${word}: 1.0`).join(", ")} }).__proto__);
`;

const folder = scratchFolder();
writeFileSync(join(folder, source), program);
const saying = (stdout: string) => ({ status: 0, stdout, stderr: "" });

function build(target: string, ...flags: string[]) {
  const outcome = run(folder, process.execPath, binary, "build", "--target", target, ...flags, "--", source);
  expect(outcome).toMatchObject({ status: 0 });
  return outcome.stdout;
}

const node = (script: string) => run(folder, process.execPath, "--input-type=module", "-e", script);

const outsideComments = (code: string) => code.replace(/\/\/.*/g, "");

test.skipIf(!hasCompiler())(
  needing(hasCompiler(), "a C compiler", "native code, and the compiler's command line"),
  () => {
    const env = { ...process.env, CC: hastyCompiler, QUOIN_CACHE_DIR: `${path} cache` };
    const command = [binary, "run", "--backend", "native", "--", source];
    expect(spawnSync(process.execPath, command, { cwd: folder, env, encoding: "utf8" })).toMatchObject(
      saying(`${text}\n2\n`),
    );
    expect(readdirSync(join(folder, env.QUOIN_CACHE_DIR, "native"))).toContainEqual(expect.stringMatching(/\.so$/));
    expect(readdirSync(folder)).not.toContain("escaped");
  },
);

test.skipIf(!hasCompiler())(needing(hasCompiler(), "a C compiler", "C"), () => {
  build("c", "-o", "c", "--name", "m");
  writeFileSync(
    join(folder, "c/main.c"),
    `#include <stdio.h>
#include "m.h"
int main(void) {
  m_session *session = m_open(1);
  m_Object x = {0};
  return m_delete(session, &x, "said", &x) != M_FAILED || fputs(m_error(session), stdout) < 0;
}`,
  );
  const flags = ["-trigraphs", "-Wall", "-Werror", "-DQUOIN_PLAIN", "-pthread"];
  expect(run(folder, "cc", ...flags, "c/main.c", "c/m.c", "-o", "c/main")).toEqual(saying(""));
  expect(run(folder, "c/main")).toEqual(saying(`${text}\n${source}:19:5: assertion failed: said`));
});

test.skipIf(!hasCuda || !nvcc)(needingCuda("CUDA", hasCuda && nvcc), () => {
  build("cuda", "-o", "cuda", "--name", "m");
  expect(run(folder, nvcc ?? "", "-Xcompiler", "-trigraphs", "-c", "cuda/m.c")).toEqual(saying(""));
  expect(run(folder, nvcc ?? "", "-E", "cuda/m.cu", "-o", "cuda/m.ii").status).toBe(0);
  const code = readFileSync(join(folder, "cuda/m.ii"), "utf8").replace(/"(\\.|[^"\\\n])*"/g, "");
  expect([code.includes("global"), code.includes("escaped")]).toEqual([true, false]);
});

test("WGSL", () => {
  const code = outsideComments(build("wgsl", "--emit", "kernels"));
  expect(code).toContain("@compute");
  expect(code).not.toMatch(/\b(escaped|__proto__|class|NULL|void|größe)\b/u);
  build("wgsl", "-o", "wgsl");
  expect(node('console.log(typeof (await import("./wgsl/index.js")).init)')).toEqual(saying("function\n"));
});

test("JavaScript, and the declarations of it and of a trained model", async () => {
  build("js", "-o", "js");
  build("dts", "-o", "dts", "--name", "m");
  expect(
    node(`const { functions } = await (await import("./js/index.js")).init({ threads: 1 });
      const words = ${JSON.stringify(words)};
      console.log(words.map((word) => functions[word]({ data: Float32Array.of(0), shape: [1] }).data[0]).join());
      const doubled = functions.delete(Object.fromEntries(words.map((word, k) => [word, k])));
      console.log(Object.entries(doubled).map(([word, { data }]) => word + data[0]).join());`),
  ).toEqual(saying(`${[...words.keys()]}\n${text}\n${words.map((word, k) => word + 2 * k)}\n`));

  const quoted = (cell: string) => `"${cell.replaceAll('"', '""')}"`;
  // A table's line breaks are all read as line feeds.
  const classes = [text.replace("\r", ""), "__proto__"];
  const table = csvOf(`__proto__,${quoted(classes[0])},y`, 20, (row) => [
    row % 2,
    ...Array(2).fill(quoted(classes[row % 2])),
  ]);
  mkdirSync(join(folder, "model"));
  writeFileSync(join(folder, "model", oneLine), table);
  const parts = {
    dataset: { source: `csv(${JSON.stringify(oneLine)})` },
    layers: ["input auto", "dense 2"],
    train: { loss: "cross_entropy", epochs: 30 },
    rest: "export:\n    format = js",
  };
  await trainIn(join(folder, "model"), parts);
  expect(
    node(`const { predict } = await import("./model/run/model.mjs");
      const classes = ${JSON.stringify(classes)};
      const rows = classes.map((name, k) => Object.fromEntries([["__proto__", k], [classes[0], name]]));
      console.log(JSON.stringify(predict(rows).map(({ y }) => y)));`),
  ).toEqual(saying(`${JSON.stringify(classes)}\n`));

  const page = readFileSync(join(folder, "model/run/report.html"), "utf8");
  expect([page.includes("escaped"), page.includes("<escaped"), page.includes("<!-- ")]).toEqual([true, false, false]);

  const declarations = ["js/index.d.ts", "dts/m.d.ts", "model/run/model.d.mts"];
  const options = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    types: [],
    paths: { quoin: [resolve("dist/index.d.ts")] },
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions: options, files: declarations }));
  expect(run(folder, process.execPath, resolve("node_modules/typescript/bin/tsc"))).toEqual(saying(""));
});

const python = pythonWith();

test.skipIf(!python)(needing(python, "Python", "Python"), () => {
  const [literal, place] = [text, oneLine].map((each) => JSON.stringify(each));
  const dataset = { source: `csv(${place}, na=[${literal}])`, target: literal, features: '["__proto__", "class"]' };
  const file = modelFile({ dataset, rest: `export:\n    format = torch\n    path = ${place}` });
  writeFileSync(
    join(folder, "script.py"),
    pytorchScript(jobIn(join(folder, path), file.replace(/\bM\b/g, "class")), folder),
  );
  const probe = `import ast, sys
nodes = list(ast.walk(ast.parse(open("script.py", encoding="utf8").read())))
print(any(getattr(node, "value", 0) == sys.argv[1] for node in nodes), any(getattr(node, "id", 0) == "escaped" for node in nodes))`;
  expect(run(folder, python ?? "", "-c", probe, text)).toEqual(saying("True False\n"));
});
