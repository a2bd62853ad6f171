// Trains a small network on Fashion-MNIST with `quoin/nn`, and prints its accuracy on the test images.
//
//     npx tsx examples/classifier.ts [WEIGHTS.safetensors]
import { jit, load, noGrad, permutation, save, type Tensor } from "quoin";
import { Adam, Dropout, Flatten, Linear, manualSeed, nextKey, ReLU, Sequential } from "quoin/nn";

type Images = Tensor<[number, 28, 28], "f32">;
type Labels = Tensor<[number], "u8">;

async function dataSet(name: string): Promise<{ images: Images; labels: Labels }> {
  const read = (part: string) => load<Tensor>(new URL(`fashion-mnist/${name}-${part}-ubyte.gz`, import.meta.url));
  return { images: (await read("images-idx3")).to("f32").div(255), labels: await read("labels-idx1") };
}

const [train, test] = [await dataSet("train"), await dataSet("t10k")];

manualSeed(0);
// Change a size here, and `tsc` refuses the calls of `forward`.
const model = new Sequential(new Flatten(), new Linear(784, 128), new ReLU(), new Dropout(0.1), new Linear(128, 10));
const optimizer = new Adam(model.parameters(), { lr: 0.002 });

// It works without `jit` too. With it, the whole step is one compiled program.
const step = jit((images: Images, labels: Labels) => {
  optimizer.zeroGrad();
  const loss = model.forward(images).crossEntropy(labels);
  loss.backward();
  optimizer.step();
  return loss;
});

for (let epoch = 1; epoch <= 5; epoch++) {
  model.train();
  const batches = permutation(nextKey(), train.labels.numel).batches(100);
  let total = 0;
  for (const rows of batches) total += step(train.images.gather(rows), train.labels.gather(rows)).item();

  model.eval();
  const accuracy = noGrad(() => model.forward(test.images).accuracy(test.labels).item());
  console.log(`epoch ${epoch}: loss ${(total / batches.length).toFixed(3)}, accuracy ${accuracy.toFixed(3)}`);
}

if (process.argv[2]) await save(process.argv[2], model.stateDict());
