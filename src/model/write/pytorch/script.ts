// A model file as a PyTorch script that needs only torch, numpy and safetensors.
import type { Activation } from "../../graph.ts";
import type { ExportFormat } from "../../ir.ts";
import { type Job, type Layer, layersOf } from "../../job.ts";
import { float, inComment, indented, pythonLiteral as literal, when } from "../text.ts";
import { encodingSource } from "./encoding.ts";
import { missingWords, tableReader } from "./table.ts";
import { trainingSource } from "./training.ts";

const activations: Readonly<Record<Activation, (x: string) => string>> = {
  linear: (x) => x,
  relu: (x) => `F.relu(${x})`,
  leaky_relu: (x) => `F.leaky_relu(${x})`,
  gelu: (x) => `F.gelu(${x})`,
  tanh: (x) => `torch.tanh(${x})`,
  sigmoid: (x) => `torch.sigmoid(${x})`,
  softmax: (x) => `F.softmax(${x}, dim=-1)`,
  log_softmax: (x) => `F.log_softmax(${x}, dim=-1)`,
};

/** A lazy module takes its width from the first rows or weights that it is given. */
function constructorOf(layer: Layer<number | null>): string {
  switch (layer.kind) {
    case "dense":
      return layer.inputs === null ? `LazyLinear(${layer.outputs})` : `Linear(${layer.inputs}, ${layer.outputs})`;
    case "dropout":
      return `Dropout(${float(layer.rate)})`;
    case "batchnorm":
      return layer.width === null ? "LazyBatchNorm1d()" : `BatchNorm1d(${layer.width})`;
  }
}

function moduleSource({ graph }: Job, name: string): string {
  const layers = layersOf(graph, null);
  const attributes = layers.map((layer) => `self.${layer.name} = nn.${constructorOf(layer)}`);
  const steps = layers.map(
    (layer) => `x = ${activations[layer.kind === "dense" ? layer.activation : "linear"](`self.${layer.name}(x)`)}`,
  );
  return `class ${name}(nn.Module):
    def __init__(self):
        super().__init__()
${indented(attributes, 2)}

    def forward(self, x):
${indented(steps, 2)}
        return x`;
}

function settingsSource({ dataset, train, inputs, outputs }: Job, folder: string): string {
  const csv = Object.entries(dataset.source.settings).map(([name, value]) => `"${name}": ${literal(value)}`);
  const { earlyStop } = train;
  return [
    `TABLE = ${literal(dataset.source.path)}`,
    `TABLE_FOLDER = ${literal(folder)}  # the model file's, as seen from this script`,
    `CSV = {${csv.join(", ")}}  # how to read the table, where that cannot be told from the file`,
    `TARGETS = ${literal(dataset.targets)}`,
    `FEATURES = ${dataset.features ? literal(dataset.features) : "None  # all the other columns"}`,
    `SPLIT = ${float(dataset.split)}`,
    `NORMALIZE = ${literal(dataset.normalize)}`,
    `SHUFFLE = ${literal(dataset.shuffle)}`,
    `MISSING = ${literal(dataset.missing)}`,
    missingWords,
    "",
    `N_FEATURES = ${inputs ?? "None  # as many as the table gives"}`,
    train.nClasses === null ? `N_OUTPUTS = ${outputs}` : `N_CLASSES = ${train.nClasses}`,
    `EPOCHS = ${train.epochs}`,
    `BATCH = ${train.batch}`,
    `SEED = ${train.seed}`,
    ...(earlyStop ? [`PATIENCE = ${earlyStop.patience}`, `MIN_DELTA = ${float(earlyStop.minDelta)}`] : []),
  ].join("\n");
}

const saveWeights = (path: string) => `save_file(model.state_dict(), ${path})`;

/** `quoin train` writes the formats that have no entry here. */
const writers: Partial<Record<ExportFormat, readonly [usualPath: string, (path: string) => string]>> = {
  safetensors: ["model.safetensors", saveWeights],
  torch: ["model.pt", (path) => `torch.save(model.state_dict(), ${path})`],
  torchscript: ["model.torchscript.pt", (path) => `torch.jit.script(model).save(${path})`],
};

const exportLines = ({ module }: Job) =>
  module.exports.map(({ format, path }) => {
    const writer = writers[format];
    if (!writer) return `# "quoin train" writes the ${format} export.`;
    return writer[1](`prepare_export(${literal(path ?? writer[0])}, encoding)`);
  });

const helpers = `def find_table():
    here = Path(__file__).resolve().parent
    for folder in (here / TABLE_FOLDER, Path(), here):
        if (folder / TABLE).is_file():
            return folder / TABLE
    raise ValueError(f"cannot find the table {TABLE!r}; give its path with --data")


def prepare_export(path, encoding):
    """Makes the folder, and writes beside the weights how raw rows become their inputs."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(f"{path}.encoding.json").write_text(json.dumps(encoding, indent=2))
    print(f"writing {path}")
    return path`;

function mainSource(job: Job, name: string): string {
  const { device, deterministic } = job.train;
  const chosen =
    device === "cpu" || device === "cuda" ? `"${device}"` : '"cuda" if torch.cuda.is_available() else "cpu"';
  const body = [
    `parser = argparse.ArgumentParser(description="Trains and evaluates ${name}.")`,
    'parser.add_argument("--data", help="the table, in place of TABLE")',
    'parser.add_argument("--weights", help="evaluate the weights in this safetensors file, and do not train")',
    'parser.add_argument("--save", help="write the trained weights to this safetensors file")',
    "arguments = parser.parse_args()",
    "",
    "torch.manual_seed(SEED)",
    ...when(
      deterministic,
      'os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")',
      "torch.use_deterministic_algorithms(True)",
    ),
    ...when(
      device === "cuda",
      "if not torch.cuda.is_available():",
      '    raise ValueError("the model file asks for the device cuda, and PyTorch finds none")',
    ),
    `device = torch.device(${chosen})`,
    "train_set, test_set, encoding = load_data(arguments.data or find_table())",
    'print(f"{len(train_set)} training rows, {len(test_set)} test rows")',
    "if len(test_set) == 0:",
    "    test_set = train_set",
    "",
    `model = ${name}().to(device)`,
    ...when(job.inputs === null, "model.eval()(train_set[:1][0].to(device))  # gives the lazy layers their width"),
    "if arguments.weights:",
    "    check_encoding(arguments.weights, encoding)",
    "    model.load_state_dict(load_file(arguments.weights), strict=True)",
    "else:",
    "    train(model, train_set, test_set, device)",
    "metrics = evaluate(model, test_set, encoding, device)",
    "",
    "model.cpu()",
    "if arguments.save:",
    `    ${saveWeights("prepare_export(arguments.save, encoding)")}`,
    ...exportLines(job),
    "print(json.dumps(metrics))",
  ];
  return `def main():
${indented(body)}


if __name__ == "__main__":
    try:
        main()
    except (ValueError, OSError, csv.Error) as error:
        sys.exit(f"error: {error}")`;
}

const importsSource = ({ train }: Job) =>
  [
    ...["argparse", "csv", "gzip", "io", "json", ...when(train.deterministic, "os"), "re", "sys", "unicodedata"].map(
      (name) => `import ${name}`,
    ),
    "from contextlib import suppress",
    "from itertools import islice, zip_longest",
    "from pathlib import Path",
    "",
    "import numpy as np",
    "import torch",
    "import torch.nn.functional as F",
    "from safetensors.torch import load_file, save_file",
    "from torch import nn",
    "from torch.utils.data import DataLoader, TensorDataset",
  ].join("\n");

/** The model's own name, unless Python or the script has another use for it. */
function className({ graph }: Job, code: string): string {
  const name = graph.name.replace(/^[a-z]/, (letter) => letter.toUpperCase());
  const isFree = /^[A-Z]\w*$/.test(name) && !new RegExp(`(?<![.\\w])${name}\\b`).test(code);
  return isFree ? name : "Model";
}

/** `folder` is that of the file that names the table: absolute, or as seen from the script's. */
export function pytorchScript(job: Job, folder: string): string {
  const title = `# Written by "quoin compile" from ${inComment(job.module.file.path.replace(/^.*[/\\]/, ""))}.`;
  // Python takes `coding=…` in either of the first two lines for the script's encoding.
  const head = `"""Trains a network on a table, evaluates it and exports it.\n\nNeeds torch, numpy and safetensors.\n"""\n${title}`;
  const opening = [head, importsSource(job), settingsSource(job, folder)].join("\n\n");
  const shared = [trainingSource(job), encodingSource(job), tableReader, helpers];
  const name = className(job, [importsSource(job), ...shared, mainSource(job, "")].join("\n"));
  return `${[opening, moduleSource(job, name), ...shared, mainSource(job, name)].join("\n\n\n")}\n`;
}
