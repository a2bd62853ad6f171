// The pages for warnings: programs that run to the end, and probably give a wrong answer.
import type { Pages } from "./page.ts";

export const warningPages: Pages = {
  W2001: {
    title: "a broadcast makes a square",
    text: `The operands are one shape but for unit axes, and their ranks differ, so every element
meets every other: \`[N, 1] - [N]\` is \`[N, N]\`. A later \`mean\` hides it. Give both the
same shape. For all pairs, give both the same rank: \`[N, 1] - [1, N]\`.`,
    failing: `fn loss<N>(prediction: f32[N, 1], target: f32[N]) -> f32 =
    mean((prediction - target) ** 2.0)`,
    mended: `fn loss<N>(prediction: f32[N, 1], target: f32[N]) -> f32 =
    mean((prediction - target.unsqueeze(1)) ** 2.0)`,
  },
  W2002: {
    title: "a reshape in place of a transpose",
    text: `A reshape never moves an element. This one moves an axis past another, so the result has
the right shape and scrambled contents. Put the axes in order with \`transpose\` or
\`permute\` first, or use \`rearrange\`.`,
    failing: `fn merge<B, H, T, E>(x: f32[B, H, T, E]) -> f32[B, T, H * E] =
    x.reshape([B, T, H * E])`,
    mended: `fn merge<B, H, T, E>(x: f32[B, H, T, E]) -> f32[B, T, H * E] =
    x.transpose(1, 2).reshape([B, T, H * E])`,
  },
  W2003: {
    title: "a choice among one",
    text: `Along an axis of size 1, \`softmax\` is always 1, and \`log_softmax\` and \`argmax\` are
always 0, so no gradient flows. The default axis is the last; name the one that holds
the choices.`,
    failing: `fn weights<B, T>(scores: f32[B, T, 1]) -> f32[B, T, 1] =
    softmax(scores)`,
    mended: `fn weights<B, T>(scores: f32[B, T, 1]) -> f32[B, T, 1] =
    softmax(scores, axis=1)`,
  },
  W2004: {
    title: "probabilities used as logits",
    text: `\`cross_entropy\`, \`bce_with_logits\` and \`categorical\` take raw scores, and normalise them
themselves. Given the result of \`softmax\` or \`sigmoid\`, they do it twice, and the model
learns slowly. Pass the scores. \`nll\` takes log-probabilities, and \`bce\` takes
probabilities.`,
    failing: `fn loss<B>(scores: f32[B, 10], labels: index<10>[B]) -> f32 =
    cross_entropy(softmax(scores), labels)`,
    mended: `fn loss<B>(scores: f32[B, 10], labels: index<10>[B]) -> f32 =
    cross_entropy(scores, labels)`,
  },
  W2005: {
    title: "two dimension names change places",
    text: `Caller and callee use the same two names, and this call binds each to the other, as when
batch-first data go to a time-first function. Transpose the argument. Giving the
generics in the call also says that the exchange is meant.`,
    failing: `fn running<T, B>(x: f32[T, B]) -> f32[T, B] = cumsum(x, 0)
fn encode<B, T>(x: f32[B, T]) -> f32[B, T] =
    running(x)`,
    mended: `fn running<T, B>(x: f32[T, B]) -> f32[T, B] = cumsum(x, 0)
fn encode<B, T>(x: f32[B, T]) -> f32[B, T] =
    running(x.transpose()).transpose()`,
  },
};
