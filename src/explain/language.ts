// The pages for syntax, names, types, derivatives and files.
import type { Pages } from "./page.ts";

export const languagePages: Pages = {
  E1001: {
    title: "syntax error",
    text: `The text does not follow the grammar. The place shown is where reading could not go on,
so the cause may be just before it: a missing \`;\`, \`,\` or closing bracket. Comparisons
do not chain, and a float needs a digit after its point.`,
    failing: `let x = [1.0, 2.0;
print(x);`,
    mended: `let x = [1.0, 2.0];
print(x);`,
  },
  E1002: {
    title: "a limit is passed",
    text: `Something is larger, or more deeply nested, than Quoin allows. The message names the
limit. Split a deep expression with \`let\`, and load large data from a file. Every
dimension must be below 2^53. docs/limits.md lists the limits.`,
    failing: `fn size(x: f32[4294967296 * 4294967296]) -> Int = x.shape[0]`,
    mended: `fn size(x: f32[65536 * 65536]) -> Int = x.shape[0]`,
  },
  E1101: {
    title: "unknown name",
    text: `No variable, function, type, field or file of this name is in scope. A function sees
constants and other items, but not the top-level \`let\`s: pass such a value as an
argument, or make it a \`const\`.`,
    failing: `let scale = 2.0;
fn double(x: f32) -> f32 = x * scale
print(double(1.5));`,
    mended: `const scale = 2.0;
fn double(x: f32) -> f32 = x * scale
print(double(1.5));`,
  },
  E1102: {
    title: "wrong type",
    text: `A value is not of the type that its place needs. Plain operators promote (bool < u8 <
i16 < i32 < i64 < f32 < f64), but arguments, results and the dotted operators do not.
Convert with \`as\`. An integer becomes an \`index<N>\` through \`as index<N>\`, which checks
its range at run time.`,
    failing: `fn total<N>(x: f32[N]) -> f32 = sum(x)
let counts: i32[3] = [1, 2, 3];
print(total(counts));`,
    mended: `fn total<N>(x: f32[N]) -> f32 = sum(x)
let counts: i32[3] = [1, 2, 3];
print(total(counts as f32));`,
  },
  E1103: {
    title: "wrong arguments",
    text: `A call has too many or too few arguments, gives one twice, or names one that the
function does not have. Arguments go by position first, then by name. One that has a
default may be left out.`,
    failing: `print(softmax([1.0, 2.0], dim=0));`,
    mended: `print(softmax([1.0, 2.0], axis=0));`,
  },
  E1104: {
    title: "assignment to something immutable",
    text: `Only a variable made with \`let mut\` can be assigned to, whole or in part. Parameters and
loop variables are immutable: copy one with \`let mut y = x;\`. The copy costs nothing if
the old value is not used again.`,
    failing: `let x = [1, 2, 3];
x[0] = 9;
print(x);`,
    mended: `let mut x = [1, 2, 3];
x[0] = 9;
print(x);`,
  },
  E1105: {
    title: "a placeholder is reached",
    text: `\`...\`, a \`let\` with no value and a function with no body all pass \`quoin check\`, so that
a design can be checked before it is written. \`quoin run\` refuses a program that can
reach one. Write the missing part, or remove the call.`,
    failing: `fn centre<N>(x: f32[N]) -> f32[N] { ... }
print(centre([1.0, 3.0]));`,
    mended: `fn centre<N>(x: f32[N]) -> f32[N] { x - mean(x) }
print(centre([1.0, 3.0]));`,
  },
  E1106: {
    title: "a protocol is not met",
    text: `A generic asks for a protocol, such as \`Float\` or one of your own, that the given type
does not implement. An \`implement\` block gets this error if it leaves out a method of
its protocol or gives one another type.`,
    failing: `fn halve<T: Float, N>(x: Tensor<T, [N]>) -> Tensor<T, [N]> = x / 2.0
let counts: i32[2] = [1, 2];
print(halve(counts));`,
    mended: `fn halve<T: Float, N>(x: Tensor<T, [N]>) -> Tensor<T, [N]> = x / 2.0
let counts: i32[2] = [1, 2];
print(halve(counts as f32));`,
  },
  E1401: {
    title: "a refinement is not proved",
    text: `A type such as \`f32{self >= 0}\` makes a promise about every element. The checker proves
it from literals, from other refinements and from the library: \`relu\`, \`abs\` and \`exp\`
are at least 0, \`sigmoid\` and \`softmax\` lie in 0 to 1, and \`clamp\` lies between its
bounds. For any other value, \`x as f32{self >= 0}\` checks it at run time.`,
    failing: `fn root<N>(x: Tensor<f32{self >= 0}, [N]>) -> f32[N] = sqrt(x)
fn spread<N>(x: f32[N]) -> f32[N] = root(x)
print(spread([4.0, 9.0]));`,
    mended: `fn root<N>(x: Tensor<f32{self >= 0}, [N]>) -> f32[N] = sqrt(x)
fn spread<N>(x: f32[N]) -> f32[N] = root(abs(x))
print(spread([4.0, 9.0]));`,
  },
  E1402: {
    title: "a linear value is unused, or used twice",
    text: `A value of a \`linear\` type must be used exactly once on every path. Taking it as \`&self\`
or \`&x\` only borrows it. \`map_to_device\` returns such a value: \`.view()\` borrows it, and
\`.unmap()\` ends it.`,
    failing: `fn total(x: f32[2]) -> f32 {
    let mapped = map_to_device(x);
    let result = sum(mapped.view());
    result
}
print(total([1.0, 2.0]));`,
    mended: `fn total(x: f32[2]) -> f32 {
    let mapped = map_to_device(x);
    let result = sum(mapped.view());
    mapped.unmap();
    result
}
print(total([1.0, 2.0]));`,
  },
  E1501: {
    title: "not differentiable",
    text: `Derivatives pass through \`if\`, counted loops, updates, gathers and scatters. They do not
pass through \`while\`, \`break\` or an effect such as \`print\`. Write a \`for\` with an upper
limit on its steps, and move effects out of the function: \`value_and_grad\` can return
extra values to print.`,
    failing: `fn shrink(x: f32) -> f32 {
    let mut y = x;
    while y > 1.0 { y = y / 2.0; }
    y
}
print(grad(shrink)(5.0));`,
    mended: `fn shrink(x: f32) -> f32 {
    let mut y = x;
    for step in 0..32 { if y > 1.0 { y = y / 2.0; } }
    y
}
print(grad(shrink)(5.0));`,
  },
  E1601: {
    title: "a file does not match its type",
    text: `\`load\` reads a file as the type in the annotation, and a tensor in the file is missing,
has another shape or kind of element, or holds an index out of range. Write \`?N\` for a
size that the file should decide. Floats convert to any float type, and integers to any
integer type that holds their values.

If the path is a literal and the program does not itself save to it, \`quoin check\` finds
the fault in the file's header. Otherwise it stops the program.`,
    failing: `save("weights.npy", zeros([2, 3]));
let w: f32[3, 2] = load("weights.npy");
print(w);`,
    mended: `save("weights.npy", zeros([2, 3]));
let w: f32[?Rows, 3] = load("weights.npy");
print(w);`,
  },
};
