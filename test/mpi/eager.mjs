// The collectives from JavaScript, for two processes. Process 1 ends by throwing while process 0 waits for it.
import { deepStrictEqual as same, throws } from "node:assert";
import { allMean, allSum, barrier, fromFirst, jit, processCount, processIndex, shard, tensor, zeros } from "quoin";

const i = processIndex();
same(processCount(), 2);

const summed = allSum({ weights: [tensor([i, 1.5])], seen: i + 1, name: `p${i}` });
same([summed.weights[0].toArray(), summed.seen, summed.name], [[1, 3], 3, `p${i}`]);
same(fromFirst({ seed: 7 + i, name: `p${i}`, best: i === 0 ? Infinity : 0 }), { seed: 7, name: "p0", best: Infinity });
same(fromFirst(i === 0 ? -0 : 1), -0);
same(shard(tensor([1.5, 2.5, 3.5])).toArray(), i === 0 ? [1.5, 2.5] : [3.5]);
same(jit((x) => allMean(shard(x).sum()))(tensor([1.5, 2.5, 4])).item(), 4);

const x = tensor([i, 0.5], { requiresGrad: true });
allSum(x).sum().backward();
same(x.grad.toArray(), [2, 2]);

throws(() => allSum({ bias: zeros([2 + i]) }), /process 0 .* `bias`: f32\[2\], but process 1 .* `bias`: f32\[3\]/);
console.log(`process ${i} agrees`);
barrier();
if (i === 1) throw new Error("a fault of process 1's own");
barrier();
