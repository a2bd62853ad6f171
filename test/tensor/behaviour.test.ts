// What a tensor does, with expected values from arithmetic. tensor.test.ts has its construction and reading.
import { describe, expect, test } from "vitest";
import {
  AutogradError,
  arange,
  concat,
  type DType,
  grad,
  noGrad,
  ones,
  stack,
  Tensor,
  tensor,
  vmap,
  zeros,
} from "../../src/index.ts";

const matrix = () => new Tensor([1, 2, 3, 4, 5, 6], [2, 3], "cpu", "f32");

describe("element types and devices", () => {
  const order = ["Bool", "Int16", "Int32", "Int64", "Float32", "Float64"] as const;
  const short: readonly DType[] = ["bool", "i16", "i32", "i64", "f32", "f64"];

  test("each of the six has a long name, and is read as numbers", () => {
    const made = order.map((name) => new Tensor([1, 0], [2], "CPU", name));
    expect(made.map(({ dtype }) => dtype)).toEqual(short);
    for (const each of made) expect([each.device, each.toVector()]).toEqual(["cpu", [1, 0]]);
  });

  test("two types give the higher one", () => {
    for (const [i, left] of order.entries()) {
      for (const [j, right] of order.entries()) {
        const product = new Tensor([1, 0], [2], "cpu", left).mul(new Tensor([1, 1], [2], "cpu", right));
        expect([product.dtype, product.toVector()], `${left} * ${right}`).toEqual([short[Math.max(i, j)], [1, 0]]);
      }
    }
  });

  test("promotion comes before the arithmetic", () => {
    expect(
      tensor([1, 2], { dtype: "i32" })
        .add(tensor([0.5, 0.25]))
        .toVector(),
    ).toEqual([1.5, 2.25]);
    expect(
      tensor([30000], { dtype: "i16" })
        .add(tensor([30000], { dtype: "i32" }))
        .item(),
    ).toBe(60000);
    expect(
      tensor([1])
        .add(tensor([2 ** -40], { dtype: "f64" }))
        .item(),
    ).toBe(1 + 2 ** -40);
  });

  test("a number takes the tensor's type, unless it is a fraction beside integers", () => {
    const whole = tensor([7, -7], { dtype: "i16" });
    expect([whole.mul(2).dtype, whole.div(2).dtype, whole.mul(0.5).dtype]).toEqual(["i16", "i16", "f32"]);
    expect(whole.mul(0.5).toVector()).toEqual([3.5, -3.5]);
    expect(new Tensor([1]).add(0.1).item()).toBe(1.1);
  });

  test("halves are computed on as f32", () => {
    const half = tensor([1.5, 2], { dtype: "f16" });
    expect([half.add(half).dtype, half.add(half).toVector()]).toEqual(["f32", [3, 4]]);
  });
});

describe("memory", () => {
  test("it is row-major and contiguous, after a transpose too", () => {
    const turned = matrix().transpose();
    expect([turned.shape, turned.strides, [...turned.data()]]).toEqual([
      [3, 2],
      [2, 1],
      [1, 4, 2, 5, 3, 6],
    ]);
    expect(zeros([2, 3, 4]).strides).toEqual([12, 4, 1]);
  });

  const views: Record<string, (x: Tensor) => Tensor> = {
    reshape: (x) => x.reshape([-1, 2]),
    squeeze: (x) => x.reshape([1, 6, 1]).squeeze(),
    expandDims: (x) => x.expandDims(1),
    detach: (x) => x.detach(),
  };

  test.each(Object.entries(views))("%s shares it, both ways", (_, view) => {
    for (const x of [matrix(), matrix().add(0)]) {
      const seen = view(x);
      x.fill(7);
      expect(seen.toVector()).toEqual([7, 7, 7, 7, 7, 7]);
      seen.data()[5] = 1;
      expect([x.index([1, 2]), x.sum().item()]).toEqual([1, 36]);
    }
  });

  const copies: Record<string, (x: Tensor) => Tensor> = {
    transpose: (x) => x.transpose(),
    "transpose of one row": (x) => x.reshape([1, 6]).transpose(),
    "to the same device": (x) => x.to("cpu"),
    "to the same type": (x) => x.to("f32"),
    "to another type": (x) => x.to("Int32"),
    "adding nothing": (x) => x.add(0),
    "a sum over a unit axis": (x) => x.expandDims(0).sum(0),
  };

  test.each(Object.entries(copies))("%s never does", (_, copy) => {
    const x = matrix();
    const made = copy(x);
    x.fill(0);
    expect(made.sum().item()).toBe(21);
    made.fill(1);
    expect(x.sum().item()).toBe(0);
  });

  test("views change the shape alone", () => {
    const x = zeros([1, 3, 1, 2]);
    expect(
      [x.squeeze(), x.squeeze(2), x.squeeze(-4), x.expandDims(-1), x.reshape([-1])].map(({ shape }) => shape),
    ).toEqual([[3, 2], [1, 3, 2], [3, 1, 2], [1, 3, 1, 2, 1], [6]]);
    expect(matrix().reshape([3, 2]).toArray()).toEqual([
      [1, 2],
      [3, 4],
      [5, 6],
    ]);
  });
});

describe("arithmetic", () => {
  test("it works on each element", () => {
    const [a, b] = [tensor([1, 4, 9]), tensor([2, 4, 0.5])];
    const results = [
      a.add(b),
      a.sub(b),
      a.mul(b),
      a.div(b),
      a.pow(b),
      a.neg(),
      a.sqrt(),
      b.sub(a).abs(),
      a.clamp(2, 5),
    ];
    expect(results.map((result) => result.toVector())).toEqual([
      [3, 8, 9.5],
      [-1, 0, 8.5],
      [2, 16, 4.5],
      [0.5, 1, 18],
      [1, 256, 3],
      [-1, -4, -9],
      [1, 2, 3],
      [1, 0, 8.5],
      [2, 4, 5],
    ]);
  });

  test("comparisons give booleans", () => {
    const a = tensor([1, 2, 3]);
    const results = [a.eq(2), a.ne(2), a.lt(2), a.le(2), a.gt(2), a.ge(2)];
    expect(results.map((result) => `${result.dtype} ${result.toVector().join("")}`)).toEqual(
      ["010", "101", "100", "110", "001", "011"].map((bits) => `bool ${bits}`),
    );
  });

  test.each([
    [[3, 4], [4], [3, 4]],
    [
      [2, 3, 4],
      [1, 4],
      [2, 3, 4],
    ],
    [
      [5, 1, 3],
      [2, 3],
      [5, 2, 3],
    ],
    [[], [2, 2], [2, 2]],
    [
      [0, 3],
      [1, 3],
      [0, 3],
    ],
  ])("%j and %j broadcast to %j", (left, right, shape) => {
    const counting = (sizes: number[]) => arange(sizes.reduce((a, b) => a * b, 1)).reshape(sizes);
    const [a, b] = [counting(left).mul(100), counting(right)];
    const at = (x: Tensor, place: number[]) =>
      x.index(x.shape.map((size, axis) => (size === 1 ? 0 : place[place.length - x.rank + axis])));
    const places = shape.reduce<number[][]>(
      (outer, size) => outer.flatMap((place) => Array.from({ length: size }, (_, i) => [...place, i])),
      [[]],
    );
    for (const total of [a.add(b), b.add(a)]) {
      expect([total.shape, total.toVector()]).toEqual([shape, places.map((place) => at(a, place) + at(b, place))]);
    }
  });

  test("reductions keep their axis, which `squeeze` or `keepdims` removes", () => {
    const x = matrix();
    expect([x.sum(0), x.sum(1), x.max(-1), x.min(0), x.prod(1), x.mean(1)].map((each) => each.toArray())).toEqual([
      [[5, 7, 9]],
      [[6], [15]],
      [[3], [6]],
      [[1, 2, 3]],
      [[6], [120]],
      [[2], [5]],
    ]);
    expect([x.sum(1).squeeze().toArray(), x.sum(1, { keepdims: false }).toArray(), x.sum().toArray()]).toEqual([
      [6, 15],
      [6, 15],
      21,
    ]);
  });

  test("matrices multiply", () => {
    expect(matrix().matmul(matrix().transpose()).toArray()).toEqual([
      [14, 32],
      [32, 77],
    ]);
    expect(
      matrix()
        .to("i32")
        .matmul(ones([3], { dtype: "i64" }))
        .toVector("i64"),
    ).toEqual([6n, 15n]);
  });
});

describe("many parts and large tables", () => {
  const upTo = (count: number) => Array.from({ length: count }, (_, position) => position);

  test("any number of tensors are joined and cut in order, with their gradients", () => {
    const parts = upTo(75).map((value) => tensor([value, -value], { requiresGrad: true }));
    const stacked: Tensor = stack(parts, -1);
    expect(stacked.toArray()).toEqual([upTo(75), upTo(75).map((value) => -value)]);
    const cut = stacked.chunk(25, { axis: 1 });
    expect(cut.map((part) => part.slice(0, 0, 1).toVector())).toEqual(
      upTo(25).map((i) => [3 * i, 3 * i + 1, 3 * i + 2]),
    );
    concat(cut, 1).mul(arange(75)).backward();
    expect(parts.map(({ grad }) => grad.toVector())).toEqual(upTo(75).map((value) => [value, value]));
  });

  test("many parts are promoted once, and one that does not fit is named by its own shape", () => {
    const parts: Tensor[] = [tensor([2n ** 30n + 1n]), ...upTo(9).map(() => ones([1])), ones([2], { dtype: "f64" })];
    expect(concat(parts).index([0])).toBe(2 ** 30 + 1);
    expect(() => stack(parts)).toThrow("`stack` of i64[1], f64[2]");
  });

  test("a traced function can gather from a tensor that it captures", () => {
    const table = arange(4).mul(10);
    expect(vmap((id: Tensor) => table.gather(id))(tensor([3n, 1n])).toVector()).toEqual([30, 10]);
    expect(vmap((ids: Tensor) => table.gather(ids))(tensor([[3n, 0n]])).toVector()).toEqual([30, 0]);
  });

  test("a few rows of a large table are a copy, are range-checked, and pass gradients", () => {
    const table = new Tensor(upTo(200_000), [50_000, 2, 2]);
    const rows = table.gather([[49_999], [1]]);
    expect([rows.shape, rows.toVector()]).toEqual([
      [2, 1, 2, 2],
      [199_996, 199_997, 199_998, 199_999, 4, 5, 6, 7],
    ]);
    rows.fill(0);
    expect(table.gather(tensor(1, { dtype: "u8" })).toArray()).toEqual([
      [4, 5],
      [6, 7],
    ]);
    for (const id of [-1, 50_000]) expect(() => table.gather([id])).toThrow(`index ${id} is out of range`);
    table.requiresGrad = true;
    table.gather([3, 3]).backward();
    expect([table.grad.index([3, 1, 1]), table.grad.index([4, 0, 0])]).toEqual([2, 0]);
  });
});

describe("gradients", () => {
  const leaf = () => tensor([1, 2, 3], { requiresGrad: true });

  test("they accumulate until `zeroGrad`", () => {
    const x = leaf();
    expect([x.grad, x.hasGrad]).toEqual([null, false]);
    x.mul(x).sum().backward();
    x.mul(10).backward();
    expect(x.grad.toVector()).toEqual([12, 14, 16]);
    x.zeroGrad();
    x.mul(x).backward(tensor([1, 0, -1]));
    expect(x.grad.toVector()).toEqual([2, 0, -6]);
  });

  test("they are summed over what was broadcast, and keep their tensor's type", () => {
    const x = leaf();
    x.mul(matrix().to("f64")).sum().backward();
    expect([x.grad.dtype, x.grad.toVector()]).toEqual(["f32", [5, 7, 9]]);
  });

  test("`detach` and `noGrad` stop them", () => {
    const x = leaf();
    x.mul(x.detach())
      .mul(noGrad(() => x.add(0)))
      .sum()
      .backward();
    expect(x.grad.toVector()).toEqual([1, 4, 9]);
  });

  test("`grad` nests, and leaves `.grad` alone", () => {
    const x = tensor(2, { requiresGrad: true });
    expect([grad(grad((y) => y.pow(3)))(x).item(), x.hasGrad]).toEqual([12, false]);
  });

  test("a write that a pending pass would see is refused, through a view too, and loses nothing", () => {
    const [x, other] = [leaf(), tensor([4, 5, 6])];
    const loss = x.mul(other).sum();
    expect(() => other.fill(0)).toThrow(AutogradError);
    expect(() => other.reshape([3, 1]).copy(zeros([3, 1]))).toThrow(/`copy`.*\[3, 1\].*`mul`/);
    loss.backward();
    expect(x.grad.toVector()).toEqual([4, 5, 6]);
    expect(other.fill(0).toVector()).toEqual([0, 0, 0]);
  });
});
