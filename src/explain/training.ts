// The pages for what a model file's table, or its training, shows to be wrong.
import type { Page, Pages } from "./page.ts";

/** The table that the examples read. */
export const exampleTable = `name,colour,weight,width,fruit
a1,red,150,7.1,apple
a2,green,170,7.6,apple
a3,red,140,6.9,apple
a4,green,160,,apple
p1,green,180,6.1,pear
p2,green,200,6.4,pear
p3,red,190,6.2,pear
c1,red,8,2.1,cherry
c2,red,9,2.3,cherry`;

const sound = `dataset Fruit:
    source = csv("fruit.csv")
    target = "fruit"
    features = ["colour", "weight"]
    split = 1
model Net:
    input 3
    batchnorm
    dense 3 linear
train:
    model = Net
    data = Fruit
    loss = cross_entropy
    optimizer = sgd(lr=0.1)
    epochs = 5
    batch = 3`;

type Change = readonly [from: string, to: string];

/** The failing example is the sound file with one change; the mended one may make another. */
function page(title: string, text: string, fault: Change, mend: Change = [fault[1], fault[0]]): Page {
  const failing = sound.replace(...fault);
  const table = `With this in fruit.csv:\n\n${exampleTable.replace(/^/gm, "    ")}`;
  return { title, text: `${text}\n\n${table}`, language: "kyn", failing, mended: failing.replace(...mend) };
}

export const trainingPages: Pages = {
  E1750: page(
    "the table cannot be read",
    `The file is absent, a row is malformed, or a cell can be read in two ways. The message gives
the row and the column, and the setting of \`csv(path, ...)\` that decides the matter.`,
    ['"fruit.csv"', '"fruit.csv", numbers=["colour"]'],
  ),
  E1751: page(
    "the table has no such column",
    `\`target\` and \`features\` name columns of the header. Letter case does not matter, and nor does
a space in place of an underscore.`,
    ['"weight"]', '"wieght"]'],
  ),
  E1752: page(
    "a value is missing",
    `A missing value never becomes 0 by itself. \`missing = drop\` leaves its row out. \`missing = mean\`
gives a number the mean of the training rows and a word no category; a row with no target is
still left out.`,
    ['"weight"]', '"width"]'],
    ["split = 1", "split = 1\n    missing = mean"],
  ),
  E1753: page(
    "a column of words has too many",
    `Each distinct word of a feature becomes one input. An id, a name or a date would give each row
an input of its own, from which nothing carries over to new rows. Name the other columns in
\`features\`.`,
    ['"colour",', '"name", "colour",'],
  ),
  E1754: page(
    "`input` is not the width of the features",
    `A column of numbers makes one input, and a column of words one for each word in the training
rows. \`input auto\` takes the sum.`,
    ["input 3", "input 2"],
    ["input 2", "input auto"],
  ),
  E1755: page(
    "the target does not fit the loss or the last layer",
    `\`cross_entropy\` and \`nll\` need words or whole numbers, and an output for each class. \`bce\` needs
two classes, or probabilities. The other losses need numbers, and an output for each target.`,
    ["dense 3", "dense 2"],
  ),
  E1756: page("too few rows to train on", "`split` is the share of the rows that train, rounded down.", [
    "split = 1",
    "split = 0.1",
  ]),
  E1757: page(
    "training diverged",
    `The loss became infinite or NaN, or grew a millionfold: each step overshot by more than the last.
No model is written. Lower the learning rate, and bring the columns to one scale with
\`normalize = true\`.`,
    ["lr=0.1", "lr=1e20"],
  ),
  E1758: page(
    "a device or an export's path cannot be used",
    `A \`device\` of \`cuda\` or \`webgpu\` must work on this machine: \`quoin doctor\` says what it lacks.
\`device = auto\`, or \`--backend native\`, trains on the processor. An export's \`path\` may not be the
table, a model file, or one of the run's own files.`,
    ["batch = 3", 'batch = 3\nexport:\n    format = onnx\n    path = "fruit.csv"'],
    ['path = "fruit.csv"', 'path = "fruit.onnx"'],
  ),
  W2150: page(
    "a last batch of one row",
    `\`batchnorm\` divides by the spread of a batch, and one row has none, so that batch is left out of
each epoch. With \`shuffle = true\` it is another row each time.`,
    ["batch = 3", "batch = 4"],
  ),
  W2151: page(
    "the table may not mean what training takes it for",
    `A class or a category is in no training row, two words differ only in letter case, a feature's numbers
look like ids, codes or dates, a target lies beyond the last activation's range, one column costs
most of the rows, or an empty column or a row of totals was left out.`,
    ["split = 1", "split = 0.7\n    shuffle = false"],
  ),
  W2152: page(
    "training left a useless model",
    `The loss stayed finite, but ended above 2 and at more than twice what it was before the first step.
Or, without \`normalize\`, a regression's squared error is more than twice that of answering the mean.`,
    ["sgd(lr=0.1)", "adam(lr=100)"],
  ),
};
