// Where the manual cannot be followed to the letter, and why. An entry that no page needs fails the test.

/** Commands that are not run. Their syntax, commands, options and paths are still checked. */
export const commandsNotRun: readonly (readonly [command: RegExp, reason: string])[] = [
  [/^(apt|micromamba|code|python3 -m venv|npm (init|install))\b/, "installs something, from the network"],
  [/^(export|cd) /, "prepares for commands that are not run"],
  [/^npm (start|test|run)\b|^\.ci\/run|\bvitest run\b/, "runs in the clone, as CI itself does, or serves for ever"],
  [/(^| )bench\/\S+\.mjs/, "is a benchmark"],
  [/^quoin run examples\/fashion\.qn/, "trains for long; test/examples trains that example"],
  [/^(mpirun|srun) /, "needs a launcher, and trains for long; test/mpi runs such jobs"],
  [/^nvcc /, "needs a GPU to name its architecture; test/build/cuda.test.ts compiles and emulates such builds"],
  [/^python penguins\.py/, "takes long to start; test/model/pytorch.test.ts runs such scripts"],
];

export type Treatment =
  /** A fragment, which is run after `before`: what its page takes for granted. */
  | { readonly kind: "fragment"; readonly before: string }
  /** Another test has it, and `file` must hold the `evidence` for that. */
  | { readonly kind: "elsewhere"; readonly file: string; readonly evidence: string }
  /** Nothing here can run it. It must still hold each of these. */
  | { readonly kind: "read"; readonly reason: string; readonly holds?: readonly string[] };

export interface Exception {
  readonly page: string;
  /** Picks the page's blocks that hold this text. */
  readonly holding: string;
  readonly treatment: Treatment;
}

const fragment = (before: string): Treatment => ({ kind: "fragment", before });
const elsewhere = (file: string, evidence: string): Treatment => ({ kind: "elsewhere", file, evidence });
const isolation = elsewhere("test/build/browser.test.ts", '"Cross-Origin-Embedder-Policy": "require-corp"');

const rows: readonly (readonly [page: string, holding: string, treatment: Treatment])[] = [
  ["docs/library.md", "", elsewhere("test/oracles/reference.test.ts", "docs/library.md is not stale")],
  ["examples/c/README.md", "", elsewhere("test/build/browser.test.ts", 'followReadme("c"')],
  ["examples/web/README.md", "", elsewhere("test/build/browser.test.ts", 'followReadme("web"')],
  ["docs/editors.md", "vim.lsp.config", elsewhere("test/ide/outside.test.ts", "docs/editors.md")],
  ["docs/build.md", "Cross-Origin", isolation],
  ["docs/playground.md", "Cross-Origin", isolation],
  ["docs/oracles.md", "lambda x, ids", elsewhere("test/oracles/pytorch_cases/reductions.py", "x.gather(1, ids)")],
  ["docs/distributed.md", "processes disagree", elsewhere("test/mpi/jobs.test.ts", "but process")],
  ["docs/distributed.md", "t = c + e", { kind: "read", reason: "a formula" }],
  ["docs/architecture.md", "─", { kind: "read", reason: "a diagram" }],
  [
    "docs/editors.md",
    "[language-server.quoin]",
    { kind: "read", reason: "CI has no Helix", holds: ['command = "quoin"', 'args = ["lsp"]'] },
  ],
  [
    "docs/api.md",
    "empty_cache",
    fragment(`
      import { compile, donate, load, save, type Tensor, zeros } from "quoin";
      await save("model.safetensors", { table: zeros([3, 2]) });
      const program = await compile<{ empty_cache(): Tensor; decode(...values: unknown[]): [Tensor, Tensor] }>(\`
        type Weights is { table: f32[3, 2] };
        fn empty_cache() -> f32[4, 2] = zeros([4, 2])
        fn decode(weights: Weights, cache: f32[4, 2], used: index<4>, tokens: index<3>[1]) -> (f32[2], f32[4, 2]) {
            let mut next = cache;
            next[used] = weights.table[tokens[0]];
            (next[used], next)
        }\`);
      const tokens = [2, 0, 1];
      let logits: Tensor;`),
  ],
  [
    "docs/gpu.md",
    "compileFile<Trainer>",
    fragment(`
      import { ones, type Tensor } from "quoin";
      interface Trainer {
        start(net: Tensor): Tensor;
        step(net: Tensor, state: Tensor, x: Tensor, y: Tensor): [Tensor, Tensor, Tensor];
      }
      const initial: Tensor = ones([2]);
      const batches = [{ x: ones([2]), y: ones([2]) }];`),
  ],
  [
    "docs/build.md",
    "resident.step",
    fragment(`
      const x = { data: new Uint8Array(784), shape: [1, 28, 28] };
      const batches = [{ x, y: [3] }];`),
  ],
  [
    "docs/distributed.md",
    "shard(batch)",
    fragment(`
      const B = 2;
      fn loss<N>(p: f32, rows: f32[N]) -> f32 = mean(p * rows)
      let (p, batch) = (2.0, [1.0, 3.0]);`),
  ],
  [
    "docs/distributed.md",
    "allMean(gradients)",
    fragment(`
      import { allMean, noGrad } from "quoin";
      import { Linear } from "quoin/nn";
      const model = new Linear(1, 1, { bias: false });
      model.weight.sum().backward();`),
  ],
  ["docs/playground.md", "progress(step", fragment("let (step, steps, value, held_out) = (1, 2, 0.5, 0.25);")],
];

export const exceptions: readonly Exception[] = rows.map(([page, holding, treatment]) => ({
  page,
  holding,
  treatment,
}));

/** Files that a page takes for granted, beside `examples/`. A `prepare.qn` among them is run first, and writes more. */
export const givenFiles: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "docs/build.md": {
    "model.qn": `
      type Network is { gain: f32[10] };
      fn ink<B>(images: u8[B, 28, 28]) -> f32[B, 28] = (images as f32)[.., 0]
      fn classify<B>(net: Network, images: u8[B, 28, 28]) -> f32[B, 10] = net.gain * ink(images)[.., ..10]
      fn project<B>(x: f32[B, 2]) -> f32[B] = x[.., 0]
      fn start(seed: i32) -> (Network, i32) = (Network { gain: ones([10]) }, seed)
      fn step<B>(net: Network, state: i32, x: u8[B, 28, 28], y: index<10>[B]) -> (Network, i32) = (net, state + 1)`,
    "prepare.qn": 'import "./model.qn"; save("net.safetensors", start(0).0);',
  },
  "docs/cli.md": {
    "net.qn": "let y = zeros([2, 3]) @ zeros([4, 5]);",
    "model.qn": "fn forward<Heads, D>(x: f32[D]) -> f32[Heads, D] = broadcast_to(x, [Heads, D])",
    "prepare.qn": 'type Input is { x: f32[2] }; save("in.safetensors", Input { x: [1.0, 2.0] });',
  },
  "docs/gpu.md": {
    "train.qn": `
      fn start(net: f32[2]) -> f32[2] = -net
      fn step(net: f32[2], state: f32[2], x: f32[2], y: f32[2]) -> (f32[2], f32[2], f32) = (net - x, state, sum(y))`,
  },
  "docs/files.md": {
    "iris.csv": "a,b,c,d,species\n5.1,3.5,1.4,0.2,setosa\n7.0,3.2,4.7,1.4,versicolor\n",
    "prepare.qn": `
      type Layer is { weight: f32[2, 2], bias: f32[2] };
      type Block is { weight: f32[2, 3] };
      type Small is { blocks: [Block; 2], scale: bf16[3], step: i64 };
      let (layer, block) = (Layer { weight: eye(2), bias: zeros([2]) }, Block { weight: zeros([2, 3]) });
      save("model.safetensors", [layer, layer]);
      save("small.safetensors", Small { blocks: [block, block], scale: ones([3]) as bf16, step: 1 });`,
  },
};
