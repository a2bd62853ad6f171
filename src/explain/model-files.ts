// The pages for model files, up to the point where their data is read.
import type { Page, Pages } from "./page.ts";

const dataset = `dataset Flowers:
    source = csv("flowers.csv")
    target = "kind"`;

const model = (...layers: readonly string[]) => `model Net:\n${layers.map((layer) => `    ${layer}`).join("\n")}`;

const whole = (loss: string, last: string, more = "") => `${dataset}

${model("input 4", last)}

train:
    model = Net
    data = Flowers
    loss = ${loss}
    optimizer = adam(lr=0.01)
    epochs = 10
    batch = 16${more}`;

/** The mended file is the failing one with one part changed. */
const page = (title: string, text: string, failing: string, [from, to]: readonly [string, string]): Page => ({
  title,
  text,
  language: "kyn",
  failing,
  mended: failing.replace(from, () => to),
});

export const modelFilePages: Pages = {
  E1701: page(
    "a model file cannot be parsed",
    `A block is a header that ends with a colon, and lines that are all indented alike. In a
\`model\` each line is a layer; elsewhere it is \`name = value\`. Text goes in plain quotes,
where a backslash starts an escape.`,
    dataset.replace("target =", "target:"),
    ["target:", "target ="],
  ),
  E1702: page(
    "an unknown name in a model file",
    `The name is no block, keyword, layer, activation, loss, optimiser or argument that Quoin
has, or no model or dataset that this file has. The message lists the choices.`,
    model("input 4", "dense 8 rleu"),
    ["rleu", "relu"],
  ),
  E1703: page(
    "a value of the wrong kind, or out of range",
    `Sizes, \`epochs\` and \`batch\` are positive whole numbers, a learning rate is positive, and
\`split\` and the rate of \`dropout\` are shares of 1.`,
    `${dataset}\n    split = 80`,
    ["80", "0.8"],
  ),
  E1704: page(
    "something is missing from a model file",
    `A \`dataset\` needs \`source\` and \`target\`. \`train\` needs \`model\`, \`data\`, \`loss\`,
\`optimizer\`, \`epochs\` and \`batch\`. Only a file with a \`train\` block can be trained or
compiled.`,
    dataset.replace('\n    target = "kind"', ""),
    ['.csv")', '.csv")\n    target = "kind"'],
  ),
  E1705: page(
    "something is given twice in a model file",
    `A block, an entry, an argument or an item of a list occurs twice, and only one could count.
A file may replace a block that it imports, but two imports may not bring the same one.`,
    `${dataset}\n    target = "colour"`,
    ['\n    target = "colour"', ""],
  ),
  E1706: page(
    "a model file cannot be imported",
    `The file is not there, or it imports the file that imports it. An import's path starts at
the folder of the file that holds it.`,
    `import "nowhere.kyn"\n\n${model("input 4", "dense 1")}`,
    ['import "nowhere.kyn"\n\n', ""],
  ),
  E1707: page(
    "an unknown param",
    `\`$name\` stands for the value that a \`params\` block gives \`name\`, which cannot depend on
itself. A \`sweep\` names params too.`,
    `params:\n    width = 32\n\n${model("input 4", "dense $widht relu")}`,
    ["$widht", "$width"],
  ),
  E1708: page(
    "settings that do not go together",
    `Each is right by itself. \`accuracy\` and \`f1\` measure classes, and the other metrics
numbers. A target cannot be a feature. A loss for classes takes one target. \`batchnorm\`
needs batches of two rows or more, and \`early_stop\` needs test rows.`,
    whole("cross_entropy", "dense 3", "\n\nevaluate:\n    metrics = [rmse]"),
    ["rmse", "f1"],
  ),
  E1711: page(
    "a dense layer with no shape before it",
    `A dense layer takes its number of inputs from the layer before it. Start the model with
\`input N\`, or with \`input auto\` to take the width from the table.`,
    model("dense 8 relu"),
    ["dense", "input auto\n    dense"],
  ),
  E1712: page(
    "a batchnorm with no size",
    "`batchnorm` takes its size from the layer before it. As the first layer it needs one: `batchnorm 8`.",
    model("batchnorm", "dense 1"),
    ["batchnorm", "batchnorm 4"],
  ),
  E1713: page(
    "a batchnorm of another width",
    "`batchnorm N` must be as wide as the layer before it. Without `N`, it always is.",
    model("input 4", "dense 8 relu", "batchnorm 16"),
    ["batchnorm 16", "batchnorm"],
  ),
  E1714: page(
    "bce with other than one output",
    `\`bce\` takes one probability for each row: that of the second of two labels. For more
labels than two, use \`cross_entropy\` and an output for each.`,
    whole("bce", "dense 2 sigmoid"),
    ["dense 2", "dense 1"],
  ),
  E1715: page(
    "a multiclass loss with one output",
    "`cross_entropy` and `nll` take one output for each class, so they need two or more.",
    whole("cross_entropy", "dense 1"),
    ["dense 1", "dense 3"],
  ),
  E1716: page(
    "layers that make no network",
    "`input` is the first layer, and occurs once. The model that is trained needs a layer with weights.",
    model("input 4", "dense 8 relu", "input 8"),
    ["input 8", "dense 1"],
  ),
  W2101: page(
    "softmax before cross_entropy",
    `\`cross_entropy\` applies log-softmax itself. After \`softmax\` its inputs lie between 0 and 1,
so the loss cannot fall far and learning is slow; after \`log_softmax\` the work is done
twice. End with \`linear\`, or pair \`log_softmax\` with \`nll\`.`,
    whole("cross_entropy", "dense 3 softmax"),
    ["softmax", "linear"],
  ),
  W2102: page(
    "bce without sigmoid",
    "`bce` takes the logarithm of a probability, and fails on an output that is outside 0 to 1.",
    whole("bce", "dense 1 linear"),
    ["linear", "sigmoid"],
  ),
  W2103: page(
    "nll without log_softmax",
    `\`nll\` takes logarithms of probabilities. Given anything else, the model can lower the loss by
raising all of its outputs, and learns little.`,
    whole("nll", "dense 3 linear"),
    ["linear", "log_softmax"],
  ),
  W2104: page(
    "softmax over one unit",
    "The softmax of one number is 1, whatever the number, so no gradient passes through it.",
    model("input 4", "dense 1 softmax"),
    ["softmax", "sigmoid"],
  ),
  W2105: page(
    "a setting with no effect",
    `A sweep names a param that nothing uses; or \`prefetch\` has no workers to act on; or the
PyTorch script is asked for a device that PyTorch lacks, and chooses one itself.`,
    `${dataset}\n    prefetch = 4`,
    ["prefetch", "num_workers = 2\n    prefetch"],
  ),
};
