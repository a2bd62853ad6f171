// A read past the end of a buffer changes no result until the buffer ends a page, so only a sanitizer finds it.
import { expect, test } from "vitest";
import { quoin } from "../../support/command.ts";
import { folderWith } from "../../support/folder.ts";
import { cacheFolder } from "../../support/native.ts";
import { needing, sanitizerLibrary } from "../../support/outside.ts";

const library = sanitizerLibrary("asan") ?? "";

/** Each count is that of the elements which came out as they should. */
const source = `
fn convolved(C: Nat, H: Nat, W: Nat) -> f32 where H >= 1, W >= 1 =
    sum((conv2d(ones([1, 1, H + 2, W + 2]), ones([C, 1, 3, 3])) == 9.0) as f32)
fn attended(T: Nat, E: Nat) -> f32 =
    sum((abs(attention(zeros([T, E]), zeros([T, E]), ones([T, E]), causal=true) - 1.0) < 1e-5) as f32)

# What a loop carries has a block of its exact size, where the slots of an arena are rounded up.
fn stored<S>(x: Tensor<f32, S>) -> Tensor<f32, S> {
    let mut y = x;
    for _turn in 0..product(S) % 5 + 1 { y = y + y; }
    y
}
# The last vector of a row, for each way that lanes can lie in memory: two apart, far apart, backwards and interleaved.
fn tail(N: Nat) -> f32 {
    let (line, wide) = (stored(ones([N])), stored(ones([N, 7])));
    let pairs = stored(line.unsqueeze(1) * [1.0, 2.0]);
    sum((pairs[.., 1] * wide[.., 6] * flip(line, 0) > 0.0) as f32)
}

let mut tails = 0.0;
for N in 0..70 { tails += tail(N); }
let mut images = 0.0;
for C in 1..15 { for H in 1..9 { for W in 1..20 { images += convolved(C, H, W); } } }
let mut sequences = 0.0;
for T in 0..70 { for E in 0..20 { sequences += attended(T, E); } }
print(tails as i32, images as i32, sequences as i32);
`;

const upTo = (last: number): number => (last * (last + 1)) / 2;

test.skipIf(!library)(needing(library, "GCC's address sanitizer", "tiles and tails stay inside their buffers"), () => {
  const outcome = quoin(folderWith({ "tiles.qn": source }), "run tiles.qn", {
    QUOIN_BACKEND: "native",
    QUOIN_CACHE_DIR: cacheFolder,
    CC: "gcc -fsanitize=address",
    LD_PRELOAD: library,
    ASAN_OPTIONS: "detect_leaks=0",
  });
  const counts = [upTo(69), upTo(14) * upTo(8) * upTo(19), upTo(69) * upTo(19)];
  expect(outcome).toEqual({ status: 0, stdout: `${counts.join(" ")}\n`, stderr: "" });
});
