// The `quoin` command: its grammar. Each command's code is loaded only when it runs.
import { Command, InvalidArgumentError, Option } from "commander";
import { stages, targetNames } from "../build/targets.ts";
import { backendChoices } from "../driver/host.ts";
import { nodeHost } from "../driver/node/host.ts";
import { version } from "../driver/version.generated.ts";
import { findLauncher } from "../mpi/launcher.ts";
import { currentWorld } from "../runtime/world.ts";
import { exitStatus, reportFault } from "./report.ts";

function natural(written: string): number {
  if (!/^\d{1,9}$/.test(written)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(written);
}

function positive(written: string): number {
  if (natural(written) === 0) throw new InvalidArgumentError("It must be at least 1.");
  return Number(written);
}

function addParameter(written: string, earlier: ReadonlyMap<string, string> = new Map()): Map<string, string> {
  const equals = written.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("Write it as name=value.");
  return new Map(earlier).set(written.slice(0, equals), written.slice(equals + 1));
}

const addName = (written: string, earlier: readonly string[] = []) => [...earlier, written];

function printHelp(text: string): void {
  try {
    nodeHost.stdout(text);
  } catch (fault) {
    process.exit(reportFault(fault));
  }
}

const quoin = new Command("quoin")
  .description("A tensor language that proves every shape before a program runs.")
  .configureOutput({ writeOut: printHelp, writeErr: nodeHost.stderr })
  .version(version)
  .showHelpAfterError("(`quoin help` lists the commands and `quoin help COMMAND` their options)")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? exitStatus.success : exitStatus.usage));

const failWith = (fault: unknown): number => currentWorld()?.fail(() => reportFault(fault)) ?? reportFault(fault);

/** The action's result is the exit status. */
function exiting<Values extends unknown[]>(action: (...values: Values) => Promise<number>) {
  return async (...values: Values) => {
    process.exitCode = await action(...values).catch(failWith);
  };
}

const checking = (name: string) =>
  quoin
    .command(name)
    .option("--deny-warnings", "make warnings errors")
    .option("--max-rank <n>", "the highest rank that a tensor may have (default: 8)", natural)
    .option("--no-broadcast", "make operands of different shapes an error, unless one is a scalar")
    .option("--no-polymorphism", "accept only shapes that are fully known");

const backend = () =>
  new Option("--backend <name>", "where to run (default: QUOIN_BACKEND, or auto)").choices(backendChoices);

const threads = () =>
  new Option("--threads <n>", "how many threads to use (default: QUOIN_THREADS, or one for each core)").argParser(
    natural,
  );

checking("check")
  .description("prove the shapes of programs and model files")
  .option("--param <name=value>", "set a param of the model files; may be repeated", addParameter)
  .argument("<paths...>", "files, or folders to search")
  .option("--json", "print the diagnostics as JSON on standard output")
  .option("--watch", "check again whenever a file changes")
  .action(exiting(async (paths, options) => (await import("./check.ts")).checkCommand(paths, options)));

checking("lsp")
  .description("serve an editor, by the Language Server Protocol")
  .option("--stdio", "use standard input and output, as it does in any case")
  .addOption(new Option("--clientProcessId <id>", "end when this process does").hideHelp())
  .action(exiting(async (options) => (await import("./lsp.ts")).lspCommand(options)));

const running = (name: string) =>
  checking(name)
    .argument("<file>")
    .option(
      "--param <name=value>",
      "set a parameter or a size of the function that is run; may be repeated",
      addParameter,
    )
    .option("--entry <function>", "call this function, and not the program")
    .option("--input <file>", "with --entry: the file that holds the arguments")
    .option("--output <file>", "with --entry: the file that takes the result")
    .addOption(backend())
    .addOption(threads());

running("run")
  .description("check, compile and run a program")
  .action(exiting(async (file, options) => (await import("./run.ts")).runCommand(file, options)));

running("profile")
  .description("run a program, and show the time and the speed of each kernel")
  .option("--repeat <n>", "run once to warm up, then average over this many runs", positive)
  .option("--top <n>", "how many kernels to list", positive, 20)
  .option("--json", "print every kernel as JSON")
  .action(exiting(async (file, options) => (await import("./profile.ts")).profileCommand(file, options)));

checking("build")
  .description("compile ahead of time: to a JavaScript module, to C or CUDA, or to declarations for `compileFile`")
  .argument("<file>")
  .addOption(new Option("--target <name>", "what to build").choices(targetNames))
  .option("-o, --output <folder>", "where to put it")
  .option("--entry <function>", "build this function; may be repeated (default: all that can be)", addName)
  .option("--param <name=value>", "fix a generic: a size, an element type or a shape; may be repeated", addParameter)
  .option("--name <name>", "for c, cuda and dts: the files' name and symbols' prefix (default: the source's name)")
  .addOption(new Option("--emit <stage>", "print a stage of the compiler").choices(stages))
  .action(exiting(async (file, options) => (await import("./build.ts")).buildCommand(file, options)));

checking("shapes")
  .description("print the type of every binding, or what one function accepts and costs")
  .argument("<file>")
  .option("--entry <function>", "describe this function")
  .option("--param <name=value>", "with --entry: put a size into the formulas; may be repeated", addParameter)
  .action(exiting(async (file, options) => (await import("./shapes.ts")).shapesCommand(file, options)));

const onModelFile = (name: string) =>
  quoin
    .command(name)
    .argument("<file>", "a model file (.kyn)")
    .option("--param <name=value>", "set one of the file's params; may be repeated", addParameter);

onModelFile("validate")
  .description("check the names and values of a model file, but not its shapes or its data")
  .action(exiting(async (file, options) => (await import("./model-files.ts")).validateCommand(file, options)));

onModelFile("compile")
  .description("write a model file as a PyTorch script, or as a Quoin program")
  .addOption(new Option("--target <language>", "what to write").choices(["pytorch", "quoin"]).default("pytorch"))
  .option("-o, --output <file>", "write it here, and not to standard output")
  .action(exiting(async (file, options) => (await import("./model-files.ts")).compileCommand(file, options)));

quoin
  .command("ast")
  .description("print a model file as it is parsed, as JSON")
  .argument("<file>", "a model file (.kyn)")
  .action(exiting(async (file) => (await import("./model-files.ts")).astCommand(file)));

const training = (name: string, folder: string) =>
  quoin
    .command(name)
    .argument("<file>", "a .kyn model file")
    .option("--out <folder>", `where to write (default: ${folder})`)
    .option("--param <name=value>", "override a param; may be repeated", addParameter)
    .option("--resume", "go on from the last checkpoint")
    .option("--json", "print the result as JSON")
    .addOption(backend())
    .addOption(threads());

training("train", "runs/NAME")
  .description("train the model of a model file, and write its weights and a report")
  .action(exiting(async (file, options) => (await import("./train.ts")).trainCommand(file, options)));

quoin
  .command("predict")
  .description("answer the rows of a table with a trained model, as CSV")
  .argument("<run>", "the folder that `quoin train` wrote")
  .argument("<table>", "a CSV file with the model's features, in any order")
  .option("-o, --output <file>", "write the answers here, and not to standard output")
  .option("--keep <column>", "copy this column beside the answers; may be repeated", addName)
  .option("--probabilities", "add a column for each class")
  .addOption(
    new Option("--missing <way>", "what to do with missing values (default: as in training)").choices([
      "error",
      "drop",
      "mean",
    ]),
  )
  .option("--csv <setting=value>", "how to read the table, as in csv(path, ...); may be repeated", addParameter)
  .addOption(backend())
  .addOption(threads())
  .action(exiting(async (run, table, options) => (await import("./predict.ts")).predictCommand(run, table, options)));

training("sweep", "runs/NAME-sweep")
  .description("train once for each point of a model file's sweep, and rank the runs")
  .action(exiting(async (file, options) => (await import("./sweep.ts")).sweepCommand(file, options)));

quoin
  .command("compare")
  .description("set runs side by side, the best first")
  .argument("<runs...>", "run folders, or folders that hold them")
  .option("--json", "print their manifests as JSON")
  .action(exiting(async (runs, options) => (await import("./compare.ts")).compareCommand(runs, options)));

quoin
  .command("inspect")
  .description("print the Quoin type of a data file, ready to paste")
  .argument("<data>", "a data file, a checkpoint's folder, or a run folder")
  .option("--param <name=value>", "a setting of a table, such as decimal=, or skip=[2]; may be repeated", addParameter)
  .action(exiting(async (path, options) => (await import("./inspect.ts")).inspectCommand(path, options)));

checking("repl")
  .description("enter statements and definitions one at a time, and see their values and types")
  .addOption(backend())
  .addOption(threads())
  .action(exiting(async (options) => (await import("./repl/index.ts")).replCommand(options)));

quoin
  .command("repl-worker", { hidden: true })
  .action(exiting(async () => (await import("./repl/worker.ts")).workerCommand()));

quoin
  .command("fmt")
  .description("format programs and model files in place")
  .argument("[paths...]", "files, or folders to search; `-` or nothing formats standard input to standard output")
  .option("--check", "change nothing: list the files that would change, and fail if there are any")
  .option("--stdin-name <file>", "the name of standard input, for its language and for messages")
  .action(exiting(async (paths, options) => (await import("./fmt.ts")).fmtCommand(paths, options)));

quoin
  .command("explain")
  .description("print the page of an error or a warning")
  .argument("[code]", "such as E1311; without one, all are listed")
  .action(exiting(async (code) => (await import("./explain.ts")).explainCommand(code)));

quoin
  .command("doctor")
  .description("say which back ends work here, and why the others do not")
  .addOption(threads())
  .action(exiting(async (options) => (await import("./doctor.ts")).doctorCommand(options)));

/** A job is joined first, so that whatever goes wrong afterwards ends all of it. */
async function start(): Promise<void> {
  const launcher = findLauncher(process.env);
  if (launcher) (await import("../mpi/index.ts")).joinJob(launcher, reportFault);
  await quoin.parseAsync();
}

void start();
