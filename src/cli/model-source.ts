// Reads the file that a command takes for a model file, and says so if it is something else.
import type { SourceFile } from "../base/source.ts";
import { UsageError } from "../driver/errors.ts";
import { readSourceFile } from "../driver/node/host.ts";

const firstModel = (table: string) => `dataset Data:
    source = csv(${JSON.stringify(table.replaceAll("\\", "/"))})
    target = "the column to predict"
    normalize = true

model Net:
    input auto
    dense 32 relu
    dense 1 linear

train:
    model = Net
    data = Data
    loss = mse
    optimizer = adam(lr=0.01)
    epochs = 30
    batch = 32`;

export function readModelFile(path: string): SourceFile {
  const refusal = (kind: string) => `"${path}" is a ${kind}, and this command takes a model file (.kyn)`;
  if (path.endsWith(".qn")) throw new UsageError(refusal("program"));
  if (/\.[ct]sv(\.gz)?$/i.test(path)) {
    throw new UsageError(`${refusal("table")}, such as this one:\n\n${firstModel(path)}`);
  }
  return readSourceFile(path);
}
