// Resident memory along loops that never await and free nothing. Prints, for each loop, ten samples in megabytes.
import { quoin } from "./quoin.mjs";

const { ones } = quoin;

function samples(count, shape) {
  const step = ones(shape);
  let x = ones(shape);
  const found = Array.from({ length: 10 }, () => {
    for (let i = 0; i < count / 10; i++) x = x.add(step);
    return process.memoryUsage.rss() / 2 ** 20;
  });
  if (x.data()[0] !== count + 1) throw new Error(`${count} additions gave ${x.data()[0]}`);
  return found;
}

console.log(
  JSON.stringify({
    "1,000,000 small": samples(1_000_000, [8, 8]),
    "10,000 of 4 MB": samples(10_000, [1024, 1024]),
  }),
);
