// What the GPU back ends share: where values live, what is read back, and when memory is reused.
import { join } from "node:path";
import { describe, expect, expectTypeOf, test } from "vitest";
import { generateForDevice } from "../../src/codegen/device/index.ts";
import { webGpuTarget } from "../../src/codegen/gpu/target.ts";
import { compile, donate, load, RuntimeError, ShapeError, save, Tensor, tensor } from "../../src/index.ts";
import { quoin } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { backends, loweredEntry, requireBackend } from "../support/programs.ts";
import { hasWebGpu, needingWebGpu } from "../support/webgpu.ts";
import { recorded } from "./recorder.ts";

type Functions = Record<string, (...values: unknown[]) => Tensor>;

const zeros = (...shape: number[]) => new Tensor(new Float32Array(shape.reduce((a, b) => a * b)), shape, "cpu", "f32");
const besideLaunches = (log: readonly string[]) => log.filter((entry) => !entry.startsWith("launch"));

const training = `
type Net is { w: f32[8, 4], b: f32[4] };
fn loss<B>(net: Net, x: f32[B, 8], y: index<4>[B]) -> f32 = cross_entropy(x @ net.w + net.b, y)
fn start(net: Net) -> AdamState<Net> = adam_init(net)
fn step<B>(net: Net, state: AdamState<Net>, total: f32, x: f32[B, 8], y: index<4>[B]) -> (Net, AdamState<Net>, f32) {
    let (value, gradient) = value_and_grad(loss)(net, x, y);
    let (next, next_state) = adam(net, clip_grad_norm(gradient, 1.0), state);
    (next, next_state, total + value)
}
fn train<B>(first: Net, x: f32[B, 8], y: index<4>[B], steps: Nat) -> (Net, f32) {
    let mut (net, state, total) = (first, start(first), 0.0);
    for _ in 0..steps { (net, state, total) = step(net, state, total, x, y); }
    (net, total)
}`;

interface Training {
  start(net: object): object;
  step(...values: unknown[]): [object, object, Tensor];
  train(...values: unknown[]): [object, Tensor];
}

const batch = () => ({
  net: { w: zeros(8, 4), b: zeros(4) },
  x: zeros(5, 8),
  y: tensor([0n, 1n, 2n, 3n, 0n]),
});

describe("the executor", () => {
  test("a training step reads nothing back, copies nothing, and comes to use the same buffers", async () => {
    const { device, functions, place } = await recorded<Training>(training);
    const { x, y, ...placed } = place(batch());
    let carried: unknown[] = [placed.net, functions.start(placed.net), 0];
    const steps = Array.from({ length: 12 }, () => {
      device.take();
      carried = functions.step(...donate(carried), x, y);
      return { log: device.take(), allocations: device.allocations };
    });
    expect(besideLaunches(steps[11].log)).toEqual(["submit"]);
    expect(steps[11]).toEqual(steps[9]);
  });

  test.each(["adam(net, gradient, state)", "adamw(net, clip_grad_norm(gradient, 1.0), state)"])(
    "with donated weights, only the loss moves from one step of %s to the next",
    async (update) => {
      const { device, functions, place } = await recorded<Training>(`
        type Net is { first: f32[8, 8], layers: [f32[8, 8]; 2], b: f32[8] };
        fn loss(net: Net, x: f32[5, 8]) -> f32 {
            let mut h = x @ net.first + net.b;
            for w in net.layers { h = tanh(h @ w); }
            mean(h * h)
        }
        fn start(net: Net) -> AdamState<Net> = adam_init(net)
        fn step(net: Net, state: AdamState<Net>, x: f32[5, 8]) -> (Net, AdamState<Net>, f32) {
            let (value, gradient) = value_and_grad(loss)(net, x);
            let (next, next_state) = ${update};
            (next, next_state, value)
        }`);
      const [first, x] = place([{ first: zeros(8, 8), layers: [zeros(8, 8), zeros(8, 8)], b: zeros(8) }, zeros(5, 8)]);
      let [net, state]: object[] = [first, functions.start(first)];
      const logs = Array.from({ length: 4 }, () => {
        device.take();
        [net, state] = functions.step(donate(net), donate(state), x);
        return device.take();
      });
      expect(logs[3].filter((entry, at) => entry !== logs[2][at])).toHaveLength(1);
    },
  );

  test("each turn of a training loop is one stretch of the same launches", async () => {
    const { device, functions, place } = await recorded<Training>(training);
    const { net, x, y } = place(batch());
    functions.train(net, x, y, 12);
    const log = device.take();
    expect(log).not.toContain("read");
    const stretches = log.join("\n").split("submit");
    expect(stretches.length).toBeGreaterThan(12);
    expect(stretches[11]).toEqual(stretches[9]);
  });

  test("a loop over layers is not cut into stretches", async () => {
    const source = `fn f<L>(ws: [f32[9, 9]; L], x: f32[9, 9]) -> f32[9, 9] {
      let mut h = x; for w in ws { h = softmax(softmax(h @ w) @ w) @ w; } h }`;
    const { device, functions } = await recorded<Functions>(source);
    functions.f([zeros(9, 9), zeros(9, 9), zeros(9, 9)], zeros(9, 9));
    expect(device.take().filter((entry) => entry === "submit")).toHaveLength(1);
  });

  test("the host computes its own scalars, and reads the device's only to steer by them", async () => {
    const { device, functions } = await recorded<Functions>(`
      fn halvings(x: f32) -> Int = if x < 1.0 { 0 } else { 1 + halvings(x / 2.0) }
      fn chain<N>(x: f32[N]) -> f32 = exp(sqrt(sum(x) + 1.0) * 2.0 - 3.0) / 4.0
      fn total<N>(x: f32[N]) -> f32 = sum(x)
      fn steer<N>(x: f32[N]) -> Int = if sum(x) + 1.0 > 5.0 { 1 } else { 2 }`);
    expect([functions.halvings(1000).item(), device.take()]).toEqual([10, ["submit"]]);
    const counts = ["total", "chain", "steer"].map((name) => {
      functions[name](zeros(100));
      const log = device.take();
      return [log.length - besideLaunches(log).length, besideLaunches(log)];
    });
    const [[forSum]] = counts;
    expect(counts.slice(1)).toEqual([
      [Number(forSum) + 1, ["write", "submit"]],
      [Number(forSum) + 1, ["write", "read", "submit"]],
    ]);
  });

  test("a write copies a tensor only while someone else can see it", async () => {
    const source = "fn put(x: f32[64], i: index<64>) -> f32[64] { let mut y = x; y[i] = 1.0; y }";
    const { device, functions, place } = await recorded<Functions>(source);
    const x = place(zeros(64));
    const copies = (value: unknown) => {
      functions.put(value, 3);
      return device.take().includes("copy");
    };
    const twin = place(x);
    expect([copies(x), copies(donate(twin)), copies(donate(x))]).toEqual([true, true, false]);
    expect(() => x.toVector()).toThrow("donated");
  });

  test.for(backends)("a call on %s copies a tensor from the device, and leaves it there", async (backend, context) => {
    requireBackend(backend, context);
    const x = (await recorded("")).place(tensor(Array.from({ length: 50_000 }, (_, k) => k % 2)));
    const { functions } = await compile<Functions>("fn total<N>(x: f32[N]) -> f32 = sum(x)", { backend });
    expect([functions.total(x).item(), x.device]).toEqual([25_000, "cuda"]);
  });

  test("a loop with no await in it runs in flat memory", async () => {
    const { device, functions, place } = await recorded<Functions>(`
      fn large(x: f32[1]) -> f32[1048576] = broadcast_to(x, [1048576]) + 1.0
      fn small(x: f32[1]) -> f32[1] = x + 1.0`);
    const x = place(zeros(1));
    for (let call = 0; call < 500; call++) functions.large(x);
    expect(device.peakBytes).toBeLessThan(400 * 2 ** 20);
    for (let call = 0; call < 60_000; call++) functions.small(x);
    expect(device.allocations).toBeLessThan(20_000);
  });

  test("garbage makes room, and a real lack of it is an error with a place that loses nothing", async () => {
    const source = "fn grow(x: f32[1], n: Nat) -> f32[n] =\n    broadcast_to(x, [n]) + 1.0";
    const { functions, place, pool } = await recorded<Functions>(source, 2 ** 24);
    const x = place(tensor([7]));
    for (let call = 0; call < 8; call++) functions.grow(x, 2 ** 20);
    expect(() => functions.grow(x, 2 ** 23)).toThrow(
      expect.objectContaining({
        message: "out of memory on `cuda`: cannot allocate 33554432 bytes",
        place: expect.objectContaining({ line: 2 }),
      }),
    );
    expect([x.toVector(), pool.usedBytes]).toEqual([[7], 256]);
  });

  test("a call that fails gives back all that it held", async () => {
    const source = `fn f(x: f32[99], n: Int) -> f32[99] {
      let mut y = x;
      for i in 0..3 { y = cumsum(y, 0) + sum(y); assert(i < n, "too far"); }
      y
    }`;
    const { functions, pool } = await recorded<Functions>(source);
    expect(() => functions.f(zeros(99), 1)).toThrow("too far");
    expect(pool.usedBytes).toBe(0);
  });
});

describe.skipIf(!hasWebGpu)(needingWebGpu("on WebGPU"), () => {
  const source = `
    fn double<N>(x: f32[N]) -> f32[N] = x * 2.0
    fn best(x: f32[3]) -> index<3> = argmax(x, keepdims=false)
    fn whole(x: f32[3]) -> Int = sum(x) as Int
    fn wholes(x: f32[3]) -> Int[3] = x as Int
    fn take(x: f32[3], ids: index<3>[3], first: index<3>) -> f32[3] = x[ids] + x[first]
    fn positive<N>(x: f32[N]) -> f32[?] = filter(x, x > 0.0)
    fn wide<N>(x: f64[N]) -> f64[N] = x + x`;
  const open = () => compile<Functions>(source, { backend: "webgpu" });
  const numbers = async (x: Tensor | Promise<Tensor>) => Array.from<unknown>(await (await x).read());

  test("calls give promises, and results stay on the device until they are read", async () => {
    const { functions, place } = await open();
    const call = functions.double(place(tensor([1, -2, 3])));
    expectTypeOf(call).toEqualTypeOf<Promise<Tensor>>();
    const doubled = await call;
    expect([doubled.device, await numbers(doubled)]).toEqual(["webgpu", [2, -4, 6]]);
    for (const look of ["toVector", "toArray", "data"] as const) expect(() => doubled[look]()).toThrow("read()");
    expect(await Promise.all([functions.positive(doubled), functions.double(doubled)].map(numbers))).toEqual([
      [2, 6],
      [4, -8, 12],
    ]);
    const folder = folderWith();
    await save(join(folder, "doubled.npy"), doubled);
    expect((await load(`${folder}/doubled.npy`)).toVector()).toEqual([2, -4, 6]);
    await expect(functions.double(3)).rejects.toThrow(ShapeError);
  });

  test("an argument that the host must look at is read first, and a refused call spends nothing", async () => {
    const { functions, place } = await open();
    const x = place(tensor([2, 0, 1]));
    const [ids, first, outside] = await Promise.all([functions.wholes(x), functions.best(x), functions.whole(x)]);
    await expect(functions.take(donate(x), ids, outside)).rejects.toThrow("holds 3, but an index<3> lies in 0..3");
    expect(await numbers(functions.take(donate(x), ids, first))).toEqual([3, 4, 2]);
    await expect(x.read()).rejects.toThrow(RuntimeError);
  });

  test("a tensor of f64 is refused at its place, but not one that the library uses on the way", async () => {
    const drawing =
      "fn draw(seed: Int) -> (f32, f32[99, 99]) { let z = normal(key(seed), [99, 99]); (mean(z), z * z) }";
    const drawn = await loweredEntry(drawing, "draw");
    expect(() => generateForDevice(drawn, webGpuTarget, { refusesDoubles: true })).not.toThrow();
    await expect((await open()).functions.wide(new Tensor([1, 2]))).rejects.toThrow(/`f64`.*<source>:8:/s);
  });

  test("the command runs, calls and profiles, the second time from the cache", async () => {
    const folder = folderWith({
      "a.qn": `${source}\nfn main() -> i32 { let x = load_it(); print(x); sum(x) as i32 }
      fn load_it() -> f32[3] { let x: f32[3] = load("x.npy"); double(x) }`,
    });
    await save(join(folder, "x.npy"), tensor([1, 2, 3]));
    const variables = { QUOIN_BACKEND: "webgpu" };
    for (const _ of ["compiled", "cached"])
      expect(quoin(folder, "run a.qn", variables)).toMatchObject({ status: 12, stdout: "[2, 4, 6]\n" });
    const { stdout } = quoin(
      folder,
      "profile a.qn --entry double --input x.npy --output y.npy --repeat 2 --json",
      variables,
    );
    expect(JSON.parse(stdout)).toMatchObject({
      backend: "webgpu",
      kernels: [{ kernel: "map f32[N]", calls: 2, work: 48 }],
    });
    expect((await load(`${folder}/y.npy`)).toVector()).toEqual([2, 4, 6]);
  });
});
