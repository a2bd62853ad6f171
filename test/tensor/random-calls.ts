// Seeded calls on literal shapes, of which about half are wrong. They hold the types' rules to the compiler's.
import type { Dice } from "../support/dice.ts";

export function randomCall(dice: Dice): string {
  const size = () => dice.pick([1, 2, 2, 3, 4, 6]);
  const sizes = (rank: number) => Array.from({ length: rank }, size);
  const zeros = (shape: readonly number[]) => `q.zeros([${shape}])`;
  const shape = sizes(dice.below(4));
  const x = zeros(shape);
  /** Mostly the shape itself. */
  const near = (like: readonly number[]) => like.map((each) => (dice.below(5) === 0 ? size() : each));
  const axis = () => dice.below(2 * shape.length + 2) - shape.length - 1;
  const axes = (count: number) => Array.from({ length: count }, axis);
  const small = () => 1 + dice.below(3);
  const typed = () => `q.ones([2], "${dice.pick(["u8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"])}")`;
  const large = () => dice.pick([7, 12, 28, 64, 99, 100, 768, 784, 1000, 1024]);
  const makers: readonly (() => string)[] = [
    () => `${x}.add(${zeros(near(shape).slice(dice.below(2)))})`,
    () => `${x}.lt(${zeros(sizes(dice.below(4)))})`,
    () => `${x}.matmul(${zeros(near([...shape.slice(dice.below(3)), size()].toSpliced(-3, dice.below(2))))})`,
    () => `${x}.${dice.pick(["dot", "outer", "bmm", "kron", "mse"])}(${zeros(near(shape))})`,
    () => `${x}.reshape([${near(dice.shuffled(shape))}])`,
    () => `${x}.reshape([${dice.shuffled([-1, ...sizes(dice.below(3))])}])`,
    () => `${zeros([large(), large()])}.reshape([${dice.shuffled([-1, large(), small()])}])`,
    () => `${zeros([large(), small(), large()])}.flatten(${dice.below(3)})`,
    () =>
      `${x}.${dice.pick(["flatten", "squeeze", "expandDims", "sum", "argmax", "sumAxis", "softmax", "flip"])}(${axis()})`,
    () => `${x}.${dice.pick(["flatten", "squeeze", "transpose", "tril", "max"])}()`,
    () => `${x}.mean([${axes(small())}], { keepdims: ${dice.below(2) > 0} })`,
    () => `${x}.transpose(${axes(2)})`,
    () => `${x}.permute([${near(dice.shuffled(shape.map((_, place) => place)))}])`,
    () => `${x}.broadcastTo([${[...sizes(dice.below(2)), ...near(shape)]}])`,
    () => `${x}.${dice.pick(["concat", "stack"])}(${zeros(near(shape))}, ${axis()})`,
    () => `q.concat([${x}, ${zeros(near(shape))}, ${x}], { axis: ${axis()} })`,
    () => `${x}.chunk(${small()}, ${axis()})`,
    () => `${x}.pad(${axis()}, ${dice.below(3)}, ${large()})`,
    () => `${x}.repeat(${large()}, ${axis()})`,
    () => `${x}.slice(${axis()}, ${dice.below(4) - 1}, ${dice.below(6) - 2})`,
    () => `${x}.topK(${small()})`,
    () => `${x}.crossEntropy(${zeros(near(shape.slice(0, -1)))}.to("i64"))`,
    () => `${x}.linear(${zeros(near([3, shape.at(-1) ?? 1]))}, ${zeros(near([3]))})`,
    () => `${x}.layerNorm(${zeros(near(shape.slice(-1)))}, ${zeros(near(shape.slice(-1)))})`,
    () => {
      const settings = `stride: ${small()}, padding: ${dice.below(3)}, dilation: ${small()}, groups: ${dice.pick([1, 2, 2])}`;
      return `${zeros([1, 4, size(), 28])}.conv2d(${zeros(near([6, 2, 3, 2]))}, { ${settings} })`;
    },
    () => `${zeros([1, 2, 5, 12])}.convTranspose2d(${zeros(near([2, 3, 3, 4]))}, undefined, ${small()}, 1)`,
    () => `${x}.${dice.pick(["maxPool2d", "avgPool2d", "upsample2d"])}(${small()})`,
    () => `${x}.attention(${zeros(near(shape))}, ${zeros(near(shape))})`,
    () => `q.einsum("${dice.pick(["ij,jk->ik", "bij,bj->bi", "ii,j->ji"])}", ${x}, ${zeros(near(shape.slice(-2)))})`,
    () => `${x}.rearrange("${dice.pick(["b (h e) -> h (b e)", "b t (h e) -> b h 1 t e"])}", { h: ${small()} })`,
    () => `${typed()}.${dice.pick(["mul", "maximum", "matmul", "concat"])}(${typed()})`,
    () => `${typed()}.${dice.pick(["add", "pow"])}(${dice.pick(["2", "0.5", "3n", "true"])})`,
    () => `${typed()}.${dice.pick(["sum", "mean", "max", "exp", "relu", "abs", "floor", "sort", "softmax"])}()`,
  ];
  return dice.pick(makers)();
}
