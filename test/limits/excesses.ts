// For each limit, an input that passes it and the refusal that it must get.
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { limits } from "../../src/base/limits.ts";
import { writeZip } from "../../src/data/zip.ts";

/** Its first bytes and its last, with zeros between them, which take no room on the disk. */
export interface Sparse {
  readonly start: string | Uint8Array;
  readonly length: number;
  readonly end?: Uint8Array;
}

export interface Excess {
  /** The first is run, imported, checked or loaded, as its name says. */
  files(): Readonly<Record<string, string | Uint8Array | Sparse>>;
  readonly says: RegExp;
  /** For a program. By default Wasm. */
  readonly backends?: readonly ("interp" | "wasm" | "native")[];
}

const everywhere = ["interp", "wasm", "native"] as const;

const each = (count: number, write: (k: number) => string, between = "\n") =>
  Array.from({ length: count }, (_, k) => write(k)).join(between);

const file = (name: string, contents: () => string | Uint8Array | Sparse, says: RegExp): Excess => ({
  files: () => ({ [name]: contents() }),
  says,
});

const program = (text: () => string, says: RegExp, backends?: Excess["backends"]): Excess => ({
  ...file("main.qn", text, says),
  backends,
});

const chained = (extension: string, count: number, link: (next: string) => string) => () =>
  Object.fromEntries(
    Array.from({ length: count }, (_, k) => [`${k}${extension}`, k + 1 < count ? link(`${k + 1}${extension}`) : ""]),
  );

function number(value: number, width: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes.subarray(0, width);
}

const npyStart = (length: number) => Buffer.concat([Buffer.from("\x93NUMPY\x02\0", "latin1"), number(length, 4)]);

function npy(shape: string): Buffer {
  const header = `{'descr': '|u1', 'fortran_order': True, 'shape': (${shape})}`;
  return Buffer.concat([npyStart(header.length), Buffer.from(`${header}1`)]);
}

function safetensors(names: readonly string[]): Buffer {
  const header = `{${names.map((name) => `"${name}":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}`)}}`;
  return Buffer.concat([number(header.length, 8), Buffer.from(`${header}1234`)]);
}

/** An archive whose directory says that its one member has this length. */
function npzClaiming(length: number): Buffer {
  const archive = Buffer.concat(writeZip(new Map([["x.npy", [npy("1,")]]])));
  archive.set(number(length, 8), archive.lastIndexOf("x.npy") + 9);
  return archive;
}

/** Gzip files may be joined end to end. */
const gzippedZeros = (mebibytes: number) => Buffer.concat(Array(mebibytes).fill(gzipSync(Buffer.alloc(2 ** 20))));

const doubling = (count: number, write: (name: string, last: string) => string) =>
  each(count, (k) => write(`${k + 1}`, `${k}`));

const growing = (size: string) =>
  `fn grow<N>(x: f32[N]) -> f32[${size}] = ...\nfn f<M>(x: f32[M]) { let y = x${".grow()".repeat(40)}; }`;

const twiceEach = doubling(40, (next, last) => `fn f${next}(x: f32) -> f32 = f${last}(f${last}(x))`);

/** Its stack must lead to the user's line. */
const eager = (expression: string, says: RegExp): Excess =>
  file(
    "main.mjs",
    () => `import { jit, ones, tensor } from "${pathToFileURL("dist/index.js")}";\n${expression};`,
    new RegExp(`${says.source}.*main.mjs:2`, "s"),
  );

const classifier = `dataset T:\n  source = csv("x.csv")\n  target = y\nmodel M:\n  input auto\n  dense 2
train:\n  model = M\n  data = T\n  loss = cross_entropy\n  optimizer = adam\n  epochs = 1\n  batch = 8\n`;

const unpacksTooFar = /unpacks to more than 512 MiB and 100 times its size/;

const pastLimits: Readonly<Record<keyof typeof limits, Excess>> = {
  sourceBytes: file("main.qn", () => ({ start: "#", length: limits.sourceBytes + 1 }), /main.qn.*longer than 16 MiB/),
  tokens: program(() => ";".repeat(limits.tokens + 1), /2000000 tokens at most\n.*main.qn:1:2000001/),
  nesting: program(() => `print(${"(".repeat(100_000)}`, /nested more than 256 levels deep\n.*main.qn:1/),
  operatorChain: program(() => `print(1${" + 1".repeat(5000)});`, /more than 1024 operators.*\n.*main.qn:1/),
  files: {
    files: chained(".qn", limits.files + 1, (next) => `import "./${next}";`),
    says: /10000 files at most\n.*9999.qn:1:8/,
  },
  definitionChain: program(
    () => `${each(200, (k) => `const C${k} = C${k + 1};`)}\nconst C200 = 1;`,
    /E1002.* 100 .*\n.*main.qn/,
  ),
  matchArms: program(
    () => `print(match 1 { ${each(256, (k) => `${k} => 1,`, " ")} _ => 0 });`,
    /at most 256 arms\n.*main.qn:1/,
  ),
  earlyExits: program(
    () => `fn f(x: f32) -> f32 {\n${each(3000, (k) => `if x < ${k}.0 { return x; }`)}\nx }\nprint(f(0.5));`,
    /leave early in 256 places at most\n.*main.qn:258/,
  ),
  chunks: program(() => "let parts = chunk(zeros([1025]), 1025);", /at most 1024 parts\n.*main.qn:1/),
  typeParts: program(
    () => `let t0 = 1.0;\n${doubling(60, (next, last) => `let t${next} = (t${last}, t${last});`)}\nprint(t60);`,
    /more than 100000 parts\n.*main.qn/,
  ),
  dimensionTerms: program(
    () => `fn f(${each(20, (k) => `x${k}: f32[N${k}], `, "")}y: f32[${each(20, (k) => `(N${k} + 1)`, " * ")}]) {}`,
    /more than 4096 terms\n.*main.qn:1/,
  ),
  dimensionFactors: program(() => growing("N * N"), /more than 256 factors\n.*main.qn/),
  dimensionCharacters: program(() => growing("N / 3 + N % 5"), /more than 20000 characters.*\n.*main.qn/),
  stagedSteps: program(
    () => "@stage fn f(n: Nat) -> Nat { let mut k = n; while k >= 0 { k += 1; } k }\nfn g(x: f32[f(1)]) {}",
    /does not finish\n.*main.qn:2.*20000 steps/s,
  ),
  stagedCalls: program(
    () => "@stage fn f(n: Nat) -> Nat = f(n + 1)\nfn g(x: f32[f(1)]) {}",
    /does not finish\n.*main.qn:2.* 200 /s,
  ),
  solverSteps: program(
    () => "fn f<A, B, C>(x: f32[A, B, C]) -> f32 where A >= 1, B >= 1, A*A*A + B*B*B == C*C*C = zeros([0])[A]",
    /E1316.*\n.*main.qn:1/,
  ),
  instructions: program(
    () => `fn f0(x: f32) -> f32 = sin(x) * x\n${twiceEach}\nprint(grad(f40)(1.0));`,
    /grows past 500000 operations.*\n.*main.qn/,
  ),
  derivativeOrder: program(
    () => `fn f0(x: f32) -> f32 = tanh(x * sin(x))
      ${doubling(30, (next, last) => `fn f${next}(x: f32) -> f32 = grad(f${last})(x)`)}\nprint(f30(1.0));`,
    /derivatives are nested more than 12 deep\n.*main.qn/,
  ),
  recursionVariants: program(
    () => "fn g<T>(x: T, n: i32) -> i32 = if n == 0 { 0 } else { g((x, 1), n - 1) }\nprint(g(1, 3));",
    /grow without end\n.*main.qn/,
  ),
  callDepth: program(
    () => "fn f(n: i32) -> i32 = 1 + f(n + 1)\nprint(f(0));",
    /main.qn:1.*(nested more than 10000 deep|too deep for the stack)/,
    everywhere,
  ),
  interpretedElements: program(() => "print(sum(arange(67108865)));", /main.qn:1.*more than 67108864 elements/, [
    "interp",
  ]),
  listedElements: eager("tensor(Array(10_000).fill(Array(10_000).fill(1)))", /67108864 elements at most/),
  tracedOperations: eager("jit((x) => { for (;;) x = x.neg(); })(ones([2]))", /`jit` traces 100000 operations at most/),

  modelBytes: file("main.kyn", () => "#".repeat(limits.modelBytes + 1), /1 MiB at most\n.*main.kyn:1/),
  modelNesting: file("main.kyn", () => `params:\n  a = ${"[".repeat(100_000)}`, / 32 .*\n.*main.kyn:2/),
  modelImportDepth: {
    files: chained(".kyn", 70, (next) => `import "${next}"`),
    says: /nest more than 64 deep\n.*64.kyn:1/,
  },
  substitutions: file(
    "main.kyn",
    () =>
      `params:\n  p0 = 1\n${doubling(25, (next, last) => `  p${next} = [$p${last}, $p${last}]`)}\nmodel M:\n  input $p25`,
    /use one another too deeply\n.*main.kyn/,
  ),
  layerWeights: file("main.kyn", () => "model M:\n  input 65536\n  dense 32768", /weights.*\n.*main.kyn:3/),
  trainingInputs: {
    files: () => ({ "train.kyn": classifier, "x.csv": `a,y\n${each(60_000, (k) => `w${k % 12_000},${k % 2}`)}` }),
    says: /more than the 536870912 numbers.*\n.*train.kyn:1/,
  },
  sweepRuns: file(
    "sweep.kyn",
    () =>
      `${classifier}params:\n  all = [${each(40, (k) => `$p${k}`, ", ")}]\nsweep:\n${each(40, (k) => `  p${k} = [1, 2]`)}`,
    /1099511627776 runs, and the most is 10000/,
  ),

  npyHeaderBytes: file(
    "x.npy",
    () => ({ start: npyStart(limits.npyHeaderBytes + 1), length: 2 * limits.npyHeaderBytes }),
    /x.npy.*header is longer than 1 MiB/,
  ),
  directoryBytes: file(
    "x.safetensors",
    () => ({ start: Buffer.concat([number(2 ** 31, 8), Buffer.from("{")]), length: 2 ** 32 }),
    /x.safetensors.*header is longer than 16 MiB/,
  ),
  storedRank: file("x.npy", () => npy("1,".repeat(65)), /x.npy.*65 axes, and the limit is 64/),
  dataNesting: file("x.json", () => "[".repeat(1_000_000), /x.json.*nested more than 64 levels/),
  jsonBytes: file("x.json", () => ({ start: "[", length: limits.jsonBytes + 1 }), /x.json.*longer than 64 MiB/),
  textBytes: {
    files: () => ({
      "main.qn": 'let text: str = load("x.txt");\nprint(text);',
      "x.txt": { start: "a", length: limits.textBytes + 1 },
    }),
    says: /main.qn:1.*x.txt.*longer than 256 MiB/,
  },
  streamBytes: program(
    () => 'let bytes: u8[?N] = load(format("/dev/{}", "zero"));\nprint(N);',
    /main.qn:1.*stream is longer than 1024 MiB/,
  ),
  unpackedBytes: file("x.npy.gz", () => gzippedZeros(4000), unpacksTooFar),
  unpackedRatio: file("x.npz", () => npzClaiming(limits.unpackedBytes + 1), unpacksTooFar),
  rowBytes: file("x.csv", () => `a,b\n1,${"2".repeat(2 * limits.rowBytes)}`, /x.csv.*lines is longer than 8 MiB/),
  columns: file("x.csv", () => `a,b\n1,2\n${"1,".repeat(limits.columns)}1`, /x.csv.*more than 200000 cells/),
};

/** Sizes that are known only as the program runs. */
const allocating = (shape: string) =>
  program(
    () => `let v = [1, 2];\nlet n = (sum(v) * 700000000) as Nat;\nlet x = cumsum(ones(${shape}), 0);\nprint(x);`,
    /main.qn:3.*(out of memory|interpreter's limit)/,
    everywhere,
  );

/** Further ways to the same limits, and to the end of the memory. */
const otherExcesses: Readonly<Record<string, Excess>> = {
  "more memory than there is": allocating("[n, 1000]"),
  "bytes that overflow 64 bits": allocating("[n, n, n]"),
  "a fixed size that overflows": program(
    () => "print(sum(cumsum(ones([4294967296, 4294967296]), 0)));",
    /E1002.*\n.*main.qn:1|main.qn:1.*interpreter's limit/,
    everywhere,
  ),
  "a source that never ends": program(() => 'import "/dev/zero";', /cannot read the file.*main.qn:1.*16 MiB/s),
  "aliases that double": program(
    () => `type T0 is f32;\n${doubling(60, (next, last) => `type T${next} is (T${last}, T${last});`)}`,
    /more than 100000 parts\n.*main.qn/,
  ),
  "records that double": program(
    () =>
      `type T0 is { x: f32 };\n${doubling(40, (next, last) => `type T${next} is { a: T${last}, b: T${last} };`)}\nlet t: T40 = load("t.json");`,
    /more than 100000 parts\n.*main.qn/,
  ),
  "generic results that double": program(
    () => `fn two<T>(x: T) -> (T, T) = (x, x)\nprint(${"two(".repeat(50)}1${")".repeat(50)});`,
    /more than 100000 parts\n.*main.qn/,
  ),
  "eager bytes that cannot be had": eager("ones([2 ** 20, 1]).add(ones([1, 2 ** 20]))", /`add`.*out of memory/),
  "an eager size that overflows": eager("ones([2 ** 30, 2 ** 30, 2 ** 30])", /`ones`.*more than 2\^53 elements/),
  "an eager shape of many axes": eager("ones(Array(1_000_000).fill(1))", /`ones`.*64 axes at most/),
  "a long tensor as an array": eager('ones([2 ** 26 + 1], "u8").toVector()', /`toVector`.*67108864 elements at most/),
  "empty rows as arrays": eager("ones([2 ** 40, 0]).toArray()", /`toArray`.*67108864 elements at most/),
  "empty rows as JSON": program(() => 'save("x.json", zeros([4000000000, 0]));', /main.qn:1.*longer than 64 MiB/),
  "empty columns as a table": program(() => 'save("x.csv", zeros([0, 4000000000]));', /main.qn:1.*limit is 200000/),
  "a text that grows": program(
    () =>
      `let mut s = "twelve bytes";\nwhile true { s = format("${"{}".repeat(17)}"${", s".repeat(17)}); assert(s != ""); }`,
    /main.qn:2.*text is longer than 256 MiB/,
  ),
  "a list that holds one long text many times": program(
    () => `let mut s = "twelve bytes";\nfor _i in 0..21 { s = format("{}{}", s, s); }\nprint([${"s, ".repeat(200)}]);`,
    /main.qn:3.*text is longer than 256 MiB/,
  ),
  "a long name that is misspelt": program(
    () => `let ${"a".repeat(200_000)} = 1;\nprint(${"a".repeat(200_000)}b);`,
    /E1101/,
  ),
  "many columns of one name": file(
    "x.csv",
    () => `${"x;".repeat(30_000)}y\n${"1;".repeat(30_000)}1,234`,
    /x.csv.*column `y`/,
  ),
  "a model that is too wide": {
    files: () => ({
      "train.kyn": classifier.replace("dense", "dense 40000\n  dense 40000\n  dense"),
      "x.csv": `a,y\n${each(20, (k) => `${k},${k % 2}`)}`,
    }),
    says: /out of memory.*\n.*train.kyn:4:7/,
  },
  "a dotted name": file("x.safetensors", () => safetensors(["a.".repeat(5000)]), /nested more than 64 levels/),
  "tensors that overlap": file("x.safetensors", () => safetensors(["a", "b"]), /same bytes to several tensors/),
  "a long zip directory": file(
    "x.npz",
    () => ({
      start: "PK",
      length: 2 ** 30,
      end: Buffer.concat([Buffer.from("PK\x05\x06"), Buffer.alloc(8), number(2 ** 29, 4), Buffer.alloc(6)]),
    }),
    /zip directory is longer than 16 MiB/,
  ),
  "an IDX file that claims much": file(
    "x.idx",
    () => Buffer.from([0, 0, 8, 3, ...Array(12).fill(255)]),
    /x.idx.*truncated/,
  ),
  "a file larger than any array": file(
    "x.npy",
    () => ({ start: npy(`${2 ** 41},`), length: 2 ** 41 + 1000 }),
    /x.npy.*(too large|out of memory)/,
  ),
};

export const excesses: readonly (readonly [string, Excess])[] = Object.entries({ ...pastLimits, ...otherExcesses });
