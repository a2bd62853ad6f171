// The shapes of input that bench/scaling.mjs grows. Each gives the files of size `n`, and the first is the one to open.
const each = (n, write, between = "\n") => Array.from({ length: n }, (_, k) => write(k)).join(between);

const program = (text, others = {}) => ({ "main.qn": text, ...others });

const network = (layers) => `
dataset Rows:
    source = csv("rows.csv")
    target = "y"
model Net:
    input 4
${layers}
    dense 1
train:
    model = Net
    data = Rows
    loss = mse
    optimizer = sgd(0.1)
    epochs = 1
    batch = 4
`;

function safetensors(n) {
  const entry = (k) => `"layers.${k}.weight":{"dtype":"F32","shape":[2],"data_offsets":[${8 * k},${8 * k + 8}]}`;
  const header = Buffer.from(`{${each(n, entry, ",")}}`);
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(header.length));
  return Buffer.concat([length, header, Buffer.alloc(8 * n)]);
}

const table = (rows, columns, cell) =>
  `${each(columns, (k) => `c${k}`, ",")}\n${each(rows, (row) => each(columns, (k) => cell(row, k), ","))}\n`;

const number = (row, column) => ((row * 31 + column * 17) % 1000) / 8;

/** `usual` is the smaller of the two sizes. */
export const inputs = {
  "many functions": {
    usual: 100,
    files: (n) =>
      program(`${each(n, (k) => `fn f${k}<N>(x: f32[N]) -> f32[N] = x * 0.5 + ${k}.0`)}
        let mut x = normal(key(1), [8]);\n${each(n, (k) => `x = f${k}(x);`)}\nprint(x);`),
  },
  "one long function": {
    usual: 100,
    files: (n) =>
      program(`fn long<N>(x0: f32[N]) -> f32[N] {
        ${each(n, (k) => `let x${k + 1} = tanh(x${k}) * sum(x${k}) + ${k}.0;`)}
        x${n} }\nprint(long(normal(key(1), [8])));`),
  },
  "a long derivative": {
    usual: 40,
    files: (n) =>
      program(`fn long(x0: f32[8, 8]) -> f32 {
        ${each(n, (k) => `let x${k + 1} = relu(x${k} @ x0) + x${k};`)}
        sum(x${n}) }\nprint(grad(long)(normal(key(1), [8, 8])));`),
  },
  "many constants": {
    usual: 200,
    files: (n) =>
      program(`const c0 = [0.5, 1.0];\n${each(n, (k) => `const c${k + 1} = sin(c${k}) + c${k};`)}\nprint(c${n});`),
  },
  "many branches": {
    usual: 100,
    files: (n) =>
      program(
        `let mut x = normal(key(1), [8]);\n${each(n, (k) => `if x[${k % 8}] > ${k}.0 { x = x * 0.5; }`)}\nprint(x);`,
      ),
  },
  "many loops": {
    usual: 50,
    files: (n) =>
      program(
        `let mut x = normal(key(1), [8]);\n${each(n, (k) => `for i in 1..8 { x[i] += x[i - 1] * ${k}.0; }`)}\nprint(x);`,
      ),
  },
  "many requirements": {
    usual: 50,
    files: (n) =>
      program(
        `let v = normal(key(1), [99]);\n${each(
          n,
          (k) => `let v${k}: f32[?K${k}] = filter(v, v > -${k}.0); require(K${k} >= 1); print(v${k}[0]);`,
        )}`,
      ),
  },
  "many prints": {
    usual: 200,
    files: (n) => program(`let x = normal(key(1), []);\n${each(n, (k) => `print("${k}", x);`)}`),
  },
  "a long literal": { usual: 5000, files: (n) => program(`print(sum([${each(n, (k) => `${k}.5`, ", ")}]));`) },
  "a computed literal": {
    usual: 100,
    files: (n) => program(`let x = normal(key(1), []);\nprint(sum([${each(n, (k) => `x * ${k}.5`, ", ")}]));`),
  },
  "many fields": {
    usual: 100,
    files: (n) =>
      program(`type Wide is { ${each(n, (k) => `f${k}: f32[4]`, ", ")} };
        let wide = Wide { ${each(n, (k) => `f${k}: normal(key(1), [4])`, ", ")} };
        print(sgd(wide, wide, lr=0.1));`),
  },
  "many imports": {
    usual: 200,
    files: (n) =>
      program(
        `${each(n, (k) => `import "./part${k}.qn";`)}\nprint(f0(1.0));`,
        Object.fromEntries(Array.from({ length: n }, (_, k) => [`part${k}.qn`, `fn f${k}(x: f32) -> f32 = x`])),
      ),
  },
  "many errors": { usual: 200, files: (n) => program(each(n, (k) => `let mission${k} = missing${k} + 1;`)) },
  "many layers": { usual: 200, files: (n) => ({ "main.kyn": network(each(n, () => "    dense 4 relu")) }) },
  "many params": {
    usual: 1000,
    files: (n) => ({ "main.kyn": `params:\n${each(n, (k) => `    p${k} = 4`)}\n${network("    dense $p0")}` }),
  },
  "many tensors": { usual: 5000, files: (n) => ({ "main.safetensors": safetensors(n) }) },
  "a long table": { usual: 20_000, files: (n) => ({ "main.csv": table(n, 8, number) }) },
  "a wide table": { usual: 1000, files: (n) => ({ "main.csv": table(20, n, number) }) },
  "a table of text": {
    usual: 20_000,
    files: (n) => ({ "main.csv": table(n, 2, (row, column) => `"name, ${row + column}"`) }),
  },
};
