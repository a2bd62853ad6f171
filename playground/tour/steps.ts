// The tour. Each step is a program, a few sentences about it, and one thing to do.
import bug from "./bug.qn?raw";
import derivatives from "./derivatives.qn?raw";
import descent from "./descent.qn?raw";
import fusion from "./fusion.qn?raw";
import images from "./images.qn?raw";
import network from "./network.qn?raw";
import proofs from "./proofs.qn?raw";
import silent from "./silent.qn?raw";
import sizes from "./sizes.qn?raw";
import subscripts from "./subscripts.qn?raw";

export interface Step {
  /** Stands in links, so it must not change. */
  readonly name: string;
  readonly title: string;
  /** Markdown, as is `task`. */
  readonly lesson: string;
  readonly task: string;
  readonly program: string;
  /** The replacement that does the task. */
  readonly answer: readonly [before: string, after: string];
}

export const solved = ({ program, answer: [before, after] }: Step): string => program.replace(before, () => after);

export const steps: readonly Step[] = [
  {
    name: "bug",
    title: "Catch a shape bug",
    lesson:
      "In Quoin a tensor's shape is part of its type. The compiler works out each one as you type, and shows it " +
      "beside the line. Nothing has run yet, and it already knows that this matrix product cannot work.",
    task: "Write `weight.transpose()` on line 6, or apply the fix. Watch the other shapes appear, then press **Run**.",
    program: bug,
    answer: ["x @ weight;", "x @ weight.transpose();"],
  },
  {
    name: "sizes",
    title: "One function for every size",
    lesson:
      "`N` and `D` stand for any sizes, and each call works them out from its arguments. Sizes can be added, " +
      "multiplied and divided. A function is checked once for all of them, so its signature cannot lie.",
    task: "The signature forgets the new column. Make the result `f32[N, D + 1]`.",
    program: sizes,
    answer: ["-> f32[N, D]", "-> f32[N, D + 1]"],
  },
  {
    name: "proofs",
    title: "Proofs, not tests",
    lesson:
      "A test would pass here, since 8 divides 64. The compiler looks for sizes that break the function, and finds " +
      "some. A `where` clause says what the function needs, and then every caller has to prove it.",
    task: "Apply the fix that comes with the error. Then ask for `H=7` heads, and see the error move to the call.",
    program: proofs,
    answer: ["where H >= 1", "where H >= 1, D % H == 0"],
  },
  {
    name: "subscripts",
    title: "Subscripts stay in bounds",
    lesson:
      "Every subscript is proved from what the loops and conditions around it say, so it costs nothing when the " +
      "program runs. Slices have shapes too. `let mut` makes a variable that can change its value, but not its shape.",
    task: "The loop reads one price too many. Stop it at `N - 1`.",
    program: subscripts,
    answer: ["0..N {", "0..N - 1 {"],
  },
  {
    name: "silent",
    title: "Bugs that never crash",
    lesson:
      "Operators broadcast, as in NumPy. So a column minus a vector is a square, `mean` hides it, and a model " +
      "quietly learns the wrong thing. Quoin warns of this, and of several other mistakes that would run.",
    task: "Run it, and see the wrong answer. Then make it `guess.squeeze(1) - truth`, and run it again.",
    program: silent,
    answer: ["guess - truth", "guess.squeeze(1) - truth"],
  },
  {
    name: "derivatives",
    title: "Take derivatives",
    lesson:
      "`grad(f)` is the derivative of `f` with respect to its first argument, which may be a number, a tensor or a " +
      "whole record of them. The compiler derives it before the program runs. Point at a name to see its type.",
    task: "Derivatives nest. Print the third one of `cube`, which is 6, with `grad(grad(grad(cube)))`.",
    program: derivatives,
    answer: ['"slope at 2:", grad(cube)', '"third derivative:", grad(grad(grad(cube)))'],
  },
  {
    name: "descent",
    title: "Fit a line",
    lesson:
      "Training is a plain loop: take the gradient, and step against it. Whenever a program prints `loss` and a " +
      "number, the playground adds a point to a curve.",
    task: "Run it: the steps are too small to reach `3.0 x + 2.0`. Raise `lr` to `0.1`, and run it again.",
    program: descent,
    answer: ["lr=0.01", "lr=0.1"],
  },
  {
    name: "fusion",
    title: "See the generated code",
    lesson:
      "Open the **Plan** tab. The five operations of `soften` have become one kernel, which takes a row at a time " +
      "and makes no tensors in between. **IR** shows what went in, and **C**, **WGSL** and **CUDA** what comes out.",
    task: "Return `sqrt(powers / total)`, and see the square root join the same kernel.",
    program: fusion,
    answer: ["powers / total", "sqrt(powers / total)"],
  },
  {
    name: "network",
    title: "Train a network",
    lesson:
      "A network is a record of tensors, and `adam` updates all of it at once. `progress` shows a bar, and its note " +
      "feeds the curve. The whole loop is compiled to WebAssembly, and runs on your own machine.",
    task: "Run it: four units a layer are too few for these spirals. Make `Width` 64, and compare the pictures.",
    program: network,
    answer: ["Width = 4;", "Width = 64;"],
  },
  {
    name: "images",
    title: "Learn from real images",
    lesson:
      "`?N` names a size that only the file knows, and `index<10>` is a label that is known to be in range. Each " +
      "stage of a `|>` pipeline shows its shape. The images are from Fashion-MNIST, by Xiao, Rasul and Vollgraf " +
      "at Zalando Research.",
    task: "Run it. Then make `Pool` 3, and let the shapes beside the pipeline tell you what `Features` must be.",
    program: images,
    answer: ["Pool = 2;\nconst Features = 8 * 12 * 12;", "Pool = 3;\nconst Features = 8 * 8 * 8;"],
  },
];
