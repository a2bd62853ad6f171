// Attention in tiles, against the same arithmetic written out and interpreted.
import { describe, expect, test } from "vitest";
import { planFunction } from "../../src/codegen/index.ts";
import { definedBy, isWork } from "../../src/codegen/plan/host-ir.ts";
import { showDim } from "../../src/dims/show.ts";
import { shapeOf } from "../../src/ir/types.ts";
import { agree, functionsOn, seeded } from "../support/compare.ts";
import { loweredEntry, requireBackend } from "../support/programs.ts";

const sizes = "<B, T, S, E, F>";
const operands = "q: f32[B, T, E], k: f32[B, S, E], v: f32[B, S, F]";
const both = (name: string, parameters: string, call: string) => `
fn ${name}${sizes}(${operands}, g: f32[B, T, F], ${parameters}) -> (f32[B, T, F], (f32[B, T, E], f32[B, S, E], f32[B, S, F])) where T <= S {
    let f = |x: (f32[B, T, E], f32[B, S, E], f32[B, S, F])| { let (q, k, v) = x; ${call} };
    (f((q, k, v)), grad(|x: (f32[B, T, E], f32[B, S, E], f32[B, S, F])| sum(f(x) * g))((q, k, v)))
}`;

const uses = `
${both("open", "bias: f32[T, S]", "attend(q, k, v, zeros([T, S]), false)")}
${both("causal", "bias: f32[T, S]", "attend(q, k, v, zeros([T, S]), true)")}
${both("biased", "bias: f32[T, S]", "attend_with(q, k, v, bias)")}
${both("mapped", "bias: f32[T, S]", "tabulate(B, |i| attend(q[i..i + 1], k[0..1], v[i..i + 1], bias, true)[0])").replace("T <= S", "T <= S, B >= 1")}
fn of_bias${sizes}(${operands}, g: f32[B, T, F], bias: f32[T, S]) -> f32[T, S] where T <= S =
    grad(|bias: f32[T, S]| sum(attend_with(q, k, v, bias) * g))(bias)
fn twice${sizes}(${operands}, g: f32[B, T, F], bias: f32[T, S]) -> f32[B, S, E] where T <= S =
    grad(|k: f32[B, S, E]| sum(grad(|q: f32[B, T, E]| sum(attend(q, k, v, bias, true) * g))(q) * q))(k)
`;

const tiled = `${uses}
fn attend${sizes}(${operands}, unused: f32[T, S], causal: bool) -> f32[B, T, F] where T <= S =
    if causal { attention(q, k, v, causal=true) } else { attention(q, k, v) }
fn attend_with${sizes}(${operands}, bias: f32[T, S]) -> f32[B, T, F] where T <= S = attention(q, k, v, causal=true, mask=bias)
`;

const written = `${uses}
fn weighed${sizes}(${operands}, bias: f32[T, S], causal: bool) -> f32[B, T, F] {
    let seen = (arange(S) as Int) <= (arange(T) as Int).reshape([T, 1]) + (if causal { S - T } else { S });
    softmax(select(seen, q @ k.transpose() / sqrt(maximum(E as f32, 1.0)) + bias, -1e30)) @ v
}
fn attend${sizes}(${operands}, unused: f32[T, S], causal: bool) -> f32[B, T, F] = weighed(q, k, v, zeros([T, S]), causal)
fn attend_with${sizes}(${operands}, bias: f32[T, S]) -> f32[B, T, F] = weighed(q, k, v, bias, true)
`;

/** Empty axes, tails of every kind, several blocks, several runs of keys, and a head that is shared among tasks. */
const shapes = [
  [2, 0, 0, 3, 2],
  [2, 0, 5, 3, 2],
  [1, 3, 4, 0, 2],
  [1, 3, 4, 2, 0],
  [3, 1, 1, 1, 1],
  [2, 9, 13, 5, 19],
  [9, 33, 70, 16, 8],
  [1, 135, 135, 17, 3],
];

describe.for(["wasm", "native"] as const)("%s", (backend) => {
  test.for(["open", "causal", "biased", "mapped", "of_bias", "twice"])("%s", async (name, context) => {
    requireBackend(backend, context);
    const [ours, plain] = [await functionsOn(backend, tiled), await functionsOn("interp", written)];
    for (const [B, T, S, E, F] of shapes.slice(0, ["of_bias", "twice", "mapped"].includes(name) ? 6 : undefined)) {
      const given = seeded([B, T, E], [B, S, E], [B, S, F], [B, T, F], [T, S]);
      agree(ours[name](...given), plain[name](...given), `${[B, T, S, E, F]}`);
    }
  });
});

test("neither attention nor its gradient stores the scores", async () => {
  const { steps } = planFunction((await loweredEntry(tiled, "causal")).entry).body;
  const stored = steps
    .filter(isWork)
    .flatMap(definedBy)
    .filter(({ type }) => type.kind === "tensor");
  const shown = stored.map((value) => shapeOf(value).map(showDim).join());
  expect(shown).toContain("B,T,F");
  expect(shown.filter((shape) => /T,S|S,T|[ST] \* [ST]/.test(shape))).toEqual([]);
});
