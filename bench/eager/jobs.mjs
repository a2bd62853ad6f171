// What every JavaScript side shares: the inputs, and the way a job is timed. with_torch.py does the same.

/** The shapes of each job's inputs. A step's are two layers' weights and biases, then a batch. */
export const shapes = {
  "add-small": [
    [8, 8],
    [8, 8],
  ],
  "chain-small": [[8, 8], [8], [8]],
  "add-large": [
    [1024, 1024],
    [1024, 1024],
  ],
  "chain-large": [[1024, 1024], [1024], [1024]],
  "row-sums": [[1024, 1024]],
  matmul: [
    [512, 512],
    [512, 512],
  ],
  "step-small": [[10, 64], [64], [64, 4], [4], [32, 10]],
  "step-large": [[784, 256], [256], [256, 10], [10], [128, 784]],
};

export const rate = 0.001;

export const inputsOf = (job) =>
  shapes[job].map((shape, seed) => {
    const length = shape.reduce((count, size) => count * size);
    return { shape, data: Float32Array.from({ length }, (_, i) => 0.2 * Math.sin(0.37 * i * (seed + 1) + seed)) };
  });

export function labelsOf(job) {
  const [, , , [classes], [rows]] = shapes[job];
  return { classes, labels: Int32Array.from({ length: rows }, (_, row) => row % classes) };
}

async function medianMs(run, isAsync) {
  const batch = async (count) => {
    const began = performance.now();
    if (isAsync) for (let i = 0; i < count; i++) await run();
    else for (let i = 0; i < count; i++) run();
    return performance.now() - began;
  };
  let count = 1;
  for (const warm = performance.now() + 200; performance.now() < warm; ) if ((await batch(count)) < 10) count *= 2;
  const samples = [];
  for (const end = performance.now() + 300; samples.length < 3 || performance.now() < end; ) {
    samples.push((await batch(count)) / count);
  }
  return samples.sort((a, b) => a - b)[samples.length >> 1];
}

/**
 * Times the jobs that the command line names, and prints one line of JSON. `prepare(job)` gives `run`, and `first`, which
 * runs once and gives the result's elements.
 */
export async function report(prepare, { isAsync = false } = {}) {
  const found = {};
  for (const job of process.argv.slice(3)) {
    const { run, first } = await prepare(job);
    const check = (await first()).reduce((sum, value) => sum + Math.abs(value), 0);
    found[job] = { check, ms: process.argv[2] === "prepare" ? 0 : await medianMs(run, isAsync) };
  }
  console.log(JSON.stringify(found));
}
