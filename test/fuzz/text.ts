// Mutates source text a token, a line or a bracket at a time, so that much of it still reaches the later stages.
import type { Dice } from "../support/dice.ts";

const token = /\s+|"(?:[^"\\\n]|\\.)*"|\d+(?:\.\d+)?(?:e-?\d+)?|[\p{L}_]\w*|[-=!<>|&*.]{2}|./gsu;

const words = (text: string): string[] => text.split(" ");

/** A token is replaced by another of its family. */
const families: readonly (readonly [RegExp, readonly string[]])[] = [
  [/^\d+$/, words("0 0 1 1 2 3 7 17 64 -1 255 65536 2147483648 4294967296 9007199254740993 99999999999999999999")],
  [/^\d/, words("0.0 -0.0 1.0 0.5 1e-45 1e39 1e308 1e999 3 -1")],
  [/^"/, words(String.raw`"" "\n" "\u{0}" "{}" "*/" "__proto__" "a.b" "../" "\\" "é😀" "main.qn" "main.kyn"`)],
  [/^(bool|u8|i16|i32|i64|f16|bf16|f32|f64)$/, words("bool u8 i16 i32 i64 f16 bf16 f32 f64 Nat str")],
  [/^(sum|mean|max|min|argmax|softmax|cumsum|sort)$/, words("sum mean max min argmax softmax cumsum sort")],
  [/^(grad|vmap|value_and_grad)$/, words("grad vmap value_and_grad")],
  [/^(\+|-|\*|\/|%|@|\*\*)$/, words("+ - * / % @ ** .+ .*")],
  [/^(<|>|<=|>=|==|!=|&&|\|\|)$/, words("< > <= >= == != && ||")],
  [/^(break|continue|return)$/, words("break continue return")],
];

const oddities = [
  ..."\0\r\t\n\\\"'#$?@&:;,.()[]{}<>|=-\ufeff\u2028\u0301\ud800😀",
  "...",
  "..",
  "__proto__",
  "constructor",
];

const wrappers = words("(_) [_] -_ sum(_) [_,_] (_,_).0 _[0] _[..] _.transpose() (_)as_f64 grad(|v|sum(v*v))(_) {_}");

const closers: Readonly<Record<string, string | undefined>> = { "(": ")", "[": "]", "{": "}" };

const isName = (text: string): boolean => /^[\p{L}_]/u.test(text);

/** A token, with all that its brackets or those of its call hold. */
function phrase(dice: Dice, tokens: readonly string[]): [start: number, length: number] {
  const starts = [...tokens.keys()].filter((at) => /^[\w([{"]/.test(tokens[at]));
  const start = starts.length > 0 ? dice.pick(starts) : 0;
  let end = isName(tokens[start] ?? "") && closers[tokens[start + 1]] ? start + 1 : start;
  const opener = tokens[end];
  for (let depth = 0; closers[opener] && end < tokens.length; end++) {
    depth += Number(tokens[end] === opener) - Number(tokens[end] === closers[opener]);
    if (depth === 0) break;
  }
  return [start, end + 1 - start];
}

type Mutation = (dice: Dice, tokens: string[], donor: readonly string[]) => void;

const somePhrase = (dice: Dice, tokens: readonly string[]): string[] => [...tokens].splice(...phrase(dice, tokens));

const relative: Mutation = (dice, tokens) => {
  const choices = tokens.flatMap((text, at) => {
    const family = families.find(([pattern]) => pattern.test(text));
    return family ? [{ at, others: family[1] }] : [];
  });
  if (choices.length === 0) return;
  const { at, others } = dice.pick(choices);
  tokens[at] = dice.pick(others);
};

const renamed: Mutation = (dice, tokens, donor) => {
  const places = [...tokens.keys()].filter((at) => isName(tokens[at]));
  const names = dice.pick([tokens, tokens, donor]).filter(isName);
  if (places.length > 0 && names.length > 0) tokens[dice.pick(places)] = dice.pick(names);
};

const wrapped: Mutation = (dice, tokens) => {
  const [start, length] = phrase(dice, tokens);
  const inner = tokens.slice(start, start + length).join("");
  const wrapper = dice
    .pick(wrappers)
    .replace(/_(?!f64)/g, "\0")
    .replace("_", " ");
  tokens.splice(start, length, wrapper.split("\0").join(inner));
};

const onLines =
  (change: (dice: Dice, lines: string[], donor: readonly string[]) => unknown): Mutation =>
  (dice, tokens, donor) => {
    const [lines, others] = [tokens, donor].map((parts) => parts.join("").split("\n"));
    change(dice, lines, others);
    tokens.splice(0, tokens.length, lines.join("\n"));
  };

const anywhere = (dice: Dice, items: readonly unknown[]): number => dice.below(items.length);

const mutations: readonly Mutation[] = [
  ...Array<Mutation>(12).fill(relative),
  ...Array<Mutation>(3).fill(renamed),
  ...Array<Mutation>(3).fill(wrapped),
  (dice, tokens) => tokens.splice(...phrase(dice, tokens), ...somePhrase(dice, tokens)),
  (dice, tokens, donor) => tokens.splice(...phrase(dice, tokens), ...somePhrase(dice, donor)),
  (dice, tokens) => tokens.splice(...phrase(dice, tokens)),
  (dice, tokens) => tokens.splice(anywhere(dice, tokens), dice.below(2), dice.pick(oddities)),
  (dice, tokens) => tokens.splice(anywhere(dice, tokens), dice.pick([1, tokens.length])),
  (dice, tokens) => {
    const at = anywhere(dice, tokens);
    const run = tokens.slice(at, at + 1 + dice.below(4)).join("");
    tokens.splice(at, 0, run.repeat(dice.pick([2, 9, 40, 300])));
  },
  onLines((dice, lines) => lines.splice(anywhere(dice, lines), 1)),
  onLines((dice, lines) => lines.splice(anywhere(dice, lines), 0, dice.pick(lines))),
  onLines((dice, lines, donor) => lines.splice(anywhere(dice, lines), 0, dice.pick(donor))),
];

const tokensOf = (text: string): string[] => text.match(token) ?? [];

/** One of the samples with a few changes, some of them taken from another. */
export function mutatedText(dice: Dice, samples: readonly string[]): string {
  let text = dice.pick(samples);
  const donor = tokensOf(dice.pick(samples));
  for (let count = dice.pick([1, 1, 1, 2, 2, 3, 6]); count > 0; count--) {
    const tokens = tokensOf(text);
    dice.pick(mutations)(dice, tokens, donor);
    text = tokens.join("");
  }
  return text;
}
