// What is particular to Wasm: its addresses, its workers, and its ways to fail.
import { describe, expect, test } from "vitest";
import { addressOf } from "../../src/backends/wasm/encode/address.ts";
import { encodeModule } from "../../src/backends/wasm/encode/module.ts";
import { wasmTarget } from "../../src/backends/wasm/index.ts";
import { InternalError } from "../../src/base/invariant.ts";
import type { Code } from "../../src/codegen/loop/code.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import type { Expression, Local } from "../../src/codegen/loop/ir.ts";
import { compileProcedures, moduleOf } from "../support/procedures.ts";
import { wasmBackend } from "../support/wasm.ts";

type Write = (code: Code, output: Expression) => void;

const i32 = (value: number) => e.constant(e.typeOf("i32"), value);
const i64 = (value: number) => e.constant(e.typeOf("i64"), value);
const shared = wasmBackend({ threads: 3 });

/** Gives the words that were written to `output`. */
function run(write: Write, backend = shared): number[] {
  const words = new Int32Array(8);
  compileProcedures(backend, [(code, given) => write(code, given.pointer(0))])[0](words);
  return [...words];
}

describe("encoding", () => {
  const local = (name: string, type = e.sizeType): Local => ({ kind: "local", type, name });

  test("neighbouring accesses share a base, and differ in their displacements", () => {
    const [pointer, row] = [local("pointer", e.pointerType), local("row")];
    const at = (column: number) =>
      addressOf(e.access("f32", e.offset(pointer, 64), e.add(e.multiply(e.add(row, 1), 8), column), 4));
    expect([at(0).displacement, at(4).displacement]).toEqual([96, 112]);
    expect(at(4).base).toEqual(at(0).base);
  });

  test("a negative displacement, and a negative index under a positive one, reach the right element", () => {
    const words = run((code, output) => {
      const block = code.service("allocate", i64(256));
      const [up, down] = [code.variable(1000), code.variable(-1000)];
      code.store("i32", block, e.subtract(up, 980), i32(7));
      code.store("i32", output, 0, e.load("i32", block, e.add(down, 1020)));
    });
    expect(words[0]).toBe(7);
  });

  test("addresses above 2 GiB load, store, copy, convert and are freed", () => {
    const words = run((code, output) => {
      code.service("allocate", i64(3 * 2 ** 30));
      const block = code.service("allocate", i64(256));
      code.store("i32", block, 16, e.build([1, 2, 3, 4].map(i32)));
      code.copy(output, e.offset(e.convert(e.convert(block, "i64"), "pointer"), 64), 16);
      code.store("i32", output, 4, e.convert(e.shiftRight(e.convert(block, "i64"), 30), "i32"));
      code.service("free", block);
      code.store("i32", output, 5, e.convert(e.equal(code.service("allocate", i64(256)), block), "i32"));
    });
    expect(words.slice(0, 6)).toEqual([1, 2, 3, 4, 3, 1]);
  });

  /** Each is its position, which the encoder cannot know. */
  const numbered = (code: Code, count: number) => Array.from({ length: count }, (_, k) => code.variable(i32(k)));

  function storeSum(code: Code, output: Expression, at: Expression | number, values: readonly Expression[]): void {
    const sum = code.variable(i32(0));
    for (const value of values) code.set(sum, e.add(sum, value));
    code.store("i32", output, at, sum);
  }

  test("a function may have more parameters than an engine allows, on one task and on several", () => {
    const words = run((code, output) => {
      const values = numbered(code, 1200);
      code.parallel("one", e.size(1), () => storeSum(code, output, 0, values));
      code.parallel("two", e.size(2), (task) => storeSum(code, output, e.add(task, 1), values));
    });
    expect(words.slice(0, 3)).toEqual(Array(3).fill((1199 * 1200) / 2));
  });

  test("a function may have more locals than an engine allows, but not all at once", () => {
    const chained: Write = (code, output) => {
      let last = code.variable(i32(0));
      for (let k = 0; k < 51_000; k++) last = code.variable(e.add(last, 1));
      code.store("i32", output, 0, last);
    };
    expect(run(chained)[0]).toBe(51_000);
    expect(() => run((code, output) => storeSum(code, output, 0, numbered(code, 51_000)))).toThrow(
      /too large for WebAssembly.*50000 values at once/,
    );
  });

  test("functions are named for profilers", () => {
    const module = new WebAssembly.Module(encodeModule(moduleOf(wasmTarget, [() => {}])));
    expect(new TextDecoder().decode(WebAssembly.Module.customSections(module, "name")[0])).toContain("procedure0");
  });
});

describe("a host function's loop, which runs as many calls,", () => {
  /** The output is the sum of the counters, whether their count is odd, and that count. */
  const summing =
    (
      end: number,
      isNested: boolean,
      exit: (code: Code, counter: Local, output: Expression) => void = () => {},
    ): Write =>
    (code, output) => {
      const sum = code.variable(i64(0));
      const isOdd = code.variable(e.constant(e.typeOf("bool"), 0));
      const count = code.variable(e.constant(e.typeOf("f32"), 0));
      code.for(0, code.variable(end), 3, (counter) => {
        exit(code, counter, output);
        const add = () => code.set(sum, e.add(sum, e.convert(counter, "i64")));
        if (isNested) code.for(0, code.variable(1), 1, add);
        else add();
        code.set(isOdd, e.not(isOdd));
        code.set(count, e.add(count, 1));
      });
      for (const [at, value] of [sum, isOdd, count].entries()) code.store("i32", output, at, e.convert(value, "i32"));
    };
  const expected = (turns: number) => [(3 * turns * (turns - 1)) / 2 || 0, turns % 2, turns];

  test.each([0, 1, 3, 4, 4095, 4096, 4097, 12_288, 20_001])("keeps its variables through %d turns", (turns) => {
    for (const isNested of [false, true]) {
      expect(run(summing(3 * turns, isNested)).slice(0, 3)).toEqual(expected(turns));
      const breaking = summing(100_000, isNested, (code, counter) => code.breakIf(e.equal(counter, 3 * turns)));
      expect(run(breaking).slice(0, 3)).toEqual(expected(turns));
    }
  });

  test("can return from its function", () => {
    const returning = summing(100_000, true, (code, counter) =>
      code.if(e.equal(counter, 300), () => code.return(i32(7))),
    );
    const [call] = compileProcedures(shared, [(code, given) => returning(code, given.pointer(0))]);
    const words = new Int32Array(3);
    expect([call(words), ...words]).toEqual([7, 0, 0, 0]);
  });
});

describe("threads", () => {
  const tasks = 37;

  /**
   * Launches until a worker has taken a task, all in one call, so the event loop never turns. The output is left with
   * whether one did, the number of launches, and the fewest and the most times that a task ran.
   */
  const launchUntilShared =
    (limit: number, onWorker: (code: Code, block: Expression) => void = () => {}): Write =>
    (code, output) => {
      const block = code.service("allocate", i64(1024));
      const counts = code.let(e.offset(block, 64));
      code.for(0, tasks, 1, (task) => code.store("i32", counts, task, i32(0)));
      code.for(0, limit, 1, () => {
        code.parallel("count", tasks, (task, worker) => {
          const noise = code.variable(e.convert(task, "i32"));
          code.for(0, 5000, 1, () => code.set(noise, e.add(e.multiply(noise, noise), 1)));
          code.store("i32", counts, e.add(task, tasks), noise);
          code.store("i32", counts, task, e.add(e.load("i32", counts, task), 1));
          code.if(e.less(0, worker), () => {
            code.store("i32", output, 0, i32(1));
            onWorker(code, block);
          });
        });
        code.store("i32", output, 1, e.add(e.load("i32", output, 1), 1));
        code.breakIf(e.equal(e.load("i32", output, 0), 1));
      });
      const all = Array.from({ length: tasks }, (_, task) => e.load("i32", counts, task));
      code.store(
        "i32",
        output,
        2,
        all.reduce((a, b) => e.min(a, b)),
      );
      code.store(
        "i32",
        output,
        3,
        all.reduce((a, b) => e.max(a, b)),
      );
    };

  test.each(["first", "later"])("workers join the %s module in mid-call, and each task runs once", () => {
    const [isShared, launches, fewest, most] = run(launchUntilShared(20_000));
    expect([isShared, fewest, most]).toEqual([1, launches, launches]);
  });

  test("the caller does everything when no worker ever becomes ready", () => {
    let started = 0;
    const startWorker = () => {
      started++;
      return { send() {} };
    };
    const stalled = wasmBackend({ threads: 4, startWorker });
    expect(run(launchUntilShared(300), stalled).slice(0, 4)).toEqual([0, 300, 300, 300]);
    expect(started).toBe(3);
  });

  test("a worker can copy within memory that has grown since it started", () => {
    const backend = wasmBackend();
    run(launchUntilShared(20_000), backend);
    const copying = launchUntilShared(20_000, (code, block) =>
      code.copy(e.offset(block, 512), e.offset(block, 768), 64),
    );
    const words = run((code, output) => {
      code.service("allocate", i64(2 ** 30));
      copying(code, output);
    }, backend);
    expect(words[0]).toBe(1);
  });

  const trap = (code: Code) => code.store("i32", e.convert(i64(2 ** 32 - 2), "pointer"), 0, i32(0));

  test("a trap on a worker or on the caller is an internal error, and the next call works", () => {
    expect(() => run(launchUntilShared(20_000, trap))).toThrow(InternalError);
    expect(() => run((code) => code.parallel("trap", tasks, () => trap(code)))).toThrow(InternalError);
    const [isShared, launches, fewest, most] = run(launchUntilShared(20_000));
    expect([isShared, fewest, most]).toEqual([1, launches, launches]);
  });
});

test("endless recursion is the error that the marshaller expects, and its blocks are freed", () => {
  const descend = (code: Code): void => {
    code.routine(
      "descend",
      {},
      () => {
        code.service("allocate", i64(2 ** 14));
        descend(code);
      },
      "host",
    );
  };
  const firstBlock: Write = (code, output) =>
    code.store("i64", output, 0, e.convert(code.service("allocate", i64(64)), "i64"));
  const before = run(firstBlock);
  expect(() => run(descend)).toThrow(RangeError);
  expect(run(firstBlock)).toEqual(before);
});
