// A line about each word of a model file. The readers say which words there are, and their defaults.

/** By where the word stands: as a block's keyword, as a layer, or as the key of an entry or an argument. */
export const glossary: Readonly<Record<"block" | "layer" | "key", ReadonlyMap<string, string>>> = {
  block: new Map(
    Object.entries({
      params: "Named values, which `$name` uses and `--param name=value` overrides.",
      sweep: "For each param, the values that `quoin sweep` tries.",
      dataset: "A table, and which of its columns are predicted from which.",
      model: "A stack of layers.",
      train: "Which model learns from which dataset, and how.",
      evaluate: "What is measured on the test rows.",
      export: "A file that training writes, beside its run folder.",
      import: "Brings in the blocks of another file.",
    }),
  ),
  layer: new Map(
    Object.entries({
      input: "`input N` or `input auto`: the width of a row, after one-hot encoding.",
      dense: "`dense N [activation]`: a fully connected layer with `N` outputs.",
      dropout: "`dropout P`: zeroes a share `P` of its inputs while training.",
      batchnorm: "`batchnorm [N]`: normalises each feature over the batch.",
    }),
  ),
  key: new Map(
    Object.entries({
      source: 'The table, as `csv("table.csv")`.',
      target: "The column to predict, or for regression a list of them.",
      features: "The columns to predict from; all the others, if it is left out.",
      split: "The share of rows that train. The others test.",
      normalize: "Whether number columns are brought to mean 0 and variance 1.",
      shuffle: "Whether the training rows are chosen at random, and reordered each epoch.",
      missing: "What becomes of a row with a missing cell.",
      num_workers: "For the `DataLoader` of the PyTorch script.",
      pin_memory: "For the `DataLoader` of the PyTorch script.",
      prefetch: "For the `DataLoader` of the PyTorch script.",
      model: "The name of a `model` block.",
      data: "The name of a `dataset` block.",
      loss: "What training makes small. It also decides whether the target is a number or a class.",
      optimizer: "How gradients move the weights.",
      epochs: "How many times training goes through the rows.",
      batch: "How many rows make one step.",
      device: "Where training runs.",
      seed: "Decides the split, the first weights, the order of rows and dropout.",
      deterministic: "Whether the PyTorch script asks for deterministic algorithms.",
      precision: "The width to which dense layers round their inputs and weights while training.",
      scheduler: "How the learning rate changes as training goes on.",
      early_stop: "Stops once the test loss has not fallen for `patience` epochs, and keeps the best weights.",
      metrics: "A list of the measures to report.",
      format: "The kind of file to write.",
      lr: "The learning rate.",
    }),
  ),
};
