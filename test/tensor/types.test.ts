// Runs `tsc` in a project that has installed the packed tarball, on programs that must and must not compile.
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ShapeError, Tensor } from "../../src/index.ts";
import { type Consumer, consumerProject, repository } from "../support/consumer.ts";
import { Dice } from "../support/dice.ts";
import { calls, evaluate, preamble } from "./calls.ts";
import { randomCall } from "./random-calls.ts";

/** Each must be refused once, in these words. */
const mistakes: Readonly<Record<string, string>> = {
  "a.matmul(q.zeros([4, 5]))": "cannot multiply [2, 3] by [4, 5]",
  "a.matmul(a).relu().matmul(w).sum(5)": "cannot multiply [2, 3] by [2, 3]",
  "cube.matmul(q.zeros([5, 4, 1]))": "cannot broadcast the leading axes of [2, 3, 4] and [5, 4, 1]",
  "q.zeros([Math.abs(2), 784]).matmul(w)": "cannot multiply [?, 784] by [4, 3]",
  "a.add(c)": "cannot broadcast shapes [2, 3] and [4]",
  "a.reshape([4, 2])": "cannot reshape [2, 3] into [4, 2]: 6 elements cannot become 8",
  "q.zeros([1024, 768]).reshape([-1, 784])": "cannot reshape [1024, 768] into [-1, 784]",
  "a.reshape([-1, -1])": "at most one is -1",
  "a.sum(2)": "axis 2 is out of range for [2, 3]",
  "a.softmax({ axis: -3 })": "axis -3 is out of range for [2, 3]",
  "a.squeeze(1)": "cannot squeeze axis 1 of [2, 3]",
  "a.concat(w, 1)": "cannot concatenate [2, 3] and [4, 3] along axis 1",
  "a.mse(v)": "shapes differ: [2, 3] and [3]",
  "a.index([1])": "[1] is not a position in shape [2, 3]",
  "a.crossEntropy([0, 1, 2])": "scores [2, 3] need labels of shape [2], not [3]",
  "image.conv2d(spread)": "cannot convolve [2, 3, 6, 5] with [3, 4, 2, 3]: channels differ",
  "q.tensor([[1, 2], [3]])": "the data is ragged",
  "new q.Tensor([1, 2, 3], [2, 2])": "shape [2, 2] has 4 elements, but the data has 3",
  "new nn.Sequential(new nn.Linear(3, 8), new nn.ReLU(), new nn.Linear(4, 1)).forward(a)":
    "cannot apply weight [1, 4] to [2, 8]",
};

const dice = new Dice(0);
const allRandom = [...new Set(Array.from({ length: 300 }, () => randomCall(dice)))];

const refused = "refused";

function typeOfValue(value: unknown): string {
  if (value instanceof Tensor) return `Tensor<[${value.shape.join(", ")}], "${value.dtype}">`;
  return `[${Object.values(value ?? {})
    .map(typeOfValue)
    .join(", ")}]`;
}

function outcomeOf(expression: string): string {
  try {
    return typeOfValue(evaluate(expression));
  } catch (fault) {
    if (fault instanceof ShapeError) return refused;
    throw fault;
  }
}

let consumer: Consumer;

beforeAll(() => {
  consumer = consumerProject();
  writeFileSync(join(consumer.folder, "url.d.ts"), "declare class URL { href: string }");
  copyFileSync(new URL("usage.ts", import.meta.url), join(consumer.folder, "usage.ts"));
});

afterAll(() => consumer.remove());

/** Of Node's types and the DOM's, the package needs only `URL`. */
function compileWith(compiler: string, files: readonly string[], options: object): string[] {
  const shared = { strict: true, target: "ES2022", lib: ["ES2022"], types: [], declaration: true, outDir: "out" };
  const config = {
    compilerOptions: { ...shared, emitDeclarationOnly: true, skipDefaultLibCheck: true, ...options },
    files: [...files, "url.d.ts"],
  };
  writeFileSync(join(consumer.folder, "tsconfig.json"), JSON.stringify(config));
  const tsc = join(repository, "node_modules", compiler, "bin/tsc");
  const { stdout, stderr } = spawnSync(process.execPath, [tsc], { cwd: consumer.folder, encoding: "utf8" });
  expect(stderr).toBe("");
  return stdout.split(/\n(?=\S)/).filter((message) => message.trim());
}

describe.each([
  ["typescript", { module: "NodeNext", skipLibCheck: false }, allRandom],
  ["typescript5", { module: "ESNext", moduleResolution: "bundler", skipLibCheck: false }, allRandom.slice(0, 60)],
])("%s, with %j", (compiler, options, random) => {
  const expressions = [...Object.keys(mistakes), ...calls.map(({ eager }) => eager), ...random];
  let errors: string[];
  let declarations: string;

  beforeAll(() => {
    const heading = `import * as q from "quoin"; import * as nn from "quoin/nn"; ${preamble}`;
    const lines = expressions.map((expression, place) => `export const result${place} = ${expression};`);
    writeFileSync(join(consumer.folder, "calls.ts"), [heading, ...lines].join("\n"));
    errors = compileWith(compiler, ["calls.ts", "usage.ts"], options);
    declarations = readFileSync(join(consumer.folder, "out/calls.d.ts"), "utf8");
  });

  const errorsOf = (expression: string) =>
    errors.filter((error) => error.startsWith(`calls.ts(${expressions.indexOf(expression) + 2},`));

  function typeOf(expression: string): string | undefined {
    const [error] = errorsOf(expression);
    if (error) return error.includes("ShapeFault<") ? refused : error;
    const declared = new RegExp(`result${expressions.indexOf(expression)}: (.*);`).exec(declarations)?.[1];
    return declared?.replace(/\bq\.|\w+: /g, "").replace("readonly number[]", "Shape");
  }

  test("the package's declarations and every proper use compile", () => {
    expect(errors.filter((error) => !error.startsWith("calls.ts"))).toEqual([]);
  });

  test.each(Object.entries(mistakes))("%s is refused", (expression, words) => {
    expect(errorsOf(expression)).toEqual([expect.stringContaining(words)]);
  });

  const differences = (cases: readonly { eager: string; type?: string }[]) =>
    cases
      .map(({ eager, type }) => ({ eager, declared: typeOf(eager), actual: type ?? outcomeOf(eager) }))
      .filter(({ declared, actual }) => declared !== actual);

  test("each library function has the type of what it gives", () => {
    expect(differences(calls)).toEqual([]);
  });

  test("a random call compiles just when it runs, and has the type of what it gives", () => {
    const wrong = random.filter((expression) => outcomeOf(expression) === refused);
    expect(Math.min(wrong.length, random.length - wrong.length)).toBeGreaterThan(random.length / 4);
    expect(differences(random.map((eager) => ({ eager })))).toEqual([]);
  });
});

test("proper uses also compile under the strictest options, with `skipLibCheck`", () => {
  const strictest = { exactOptionalPropertyTypes: true, noUncheckedIndexedAccess: true, noImplicitOverride: true };
  expect(compileWith("typescript", ["usage.ts"], { module: "NodeNext", skipLibCheck: true, ...strictest })).toEqual([]);
});

const run = (script: string): string =>
  execFileSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd: consumer.folder,
    encoding: "utf8",
    env: { ...process.env, FORCE_COLOR: "0" },
  });

test("`quoin/nn` runs there when it is all that is imported", () => {
  const script = `import { Linear } from "quoin/nn";
    const layer = new Linear(3, 2);
    console.log(layer.forward(layer.weight).shape.join());`;
  expect(run(script)).toBe("2,2\n");
});
