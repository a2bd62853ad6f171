// The optimiser and its schedule as Quoin source, with PyTorch's arithmetic.
import type { Optimizer, Scheduler, Train } from "../ir.ts";
import { float, paragraphs } from "./text.ts";

interface Method {
  readonly type: string;
  readonly initial: string;
  /** Statements that take `net`, `gradient`, `optimizer` and `lr` to a new `net` and `optimizer`. */
  readonly update: readonly string[];
}

const decay = ({ weightDecay }: Optimizer) =>
  weightDecay > 0 ? [`let gradient = tree_map(|g, p| g + ${float(weightDecay)} * p, gradient, net);`] : [];

/** `cycled` names the variable that stands for the momentum, if the schedule moves it. */
function method(optimizer: Optimizer, net: string, cycled: string | undefined): Method {
  const zeros = "zeros_like(net)";
  if ("beta1" in optimizer) {
    const { kind, beta1, beta2, eps, weightDecay } = optimizer;
    const settings = `lr=lr, beta1=${cycled ?? float(beta1)}, beta2=${float(beta2)}, eps=${float(eps)}`;
    const shrinking = kind === "adamw" ? `, weight_decay=${float(weightDecay)}` : "";
    const call = `let (net, optimizer) = ${kind}(net, gradient, optimizer, ${settings}${shrinking});`;
    return {
      type: `AdamState<${net}>`,
      initial: "adam_init(net)",
      update: kind === "adam" ? [...decay(optimizer), call] : [call],
    };
  }
  const momentum = cycled ?? (optimizer.momentum > 0 ? float(optimizer.momentum) : undefined);
  if (optimizer.kind === "sgd") {
    const kept = cycled ? `(${cycled} as f32)` : momentum;
    const update = !momentum
      ? ["let net = sgd(net, gradient, lr);"]
      : optimizer.nesterov
        ? [
            `let optimizer = tree_map(|v, g| ${kept} * v + g, optimizer, gradient);`,
            `let net = sgd(net, tree_map(|g, v| g + ${kept} * v, gradient, optimizer), lr);`,
          ]
        : [`let (net, optimizer) = sgd_momentum(net, gradient, optimizer, lr, ${momentum});`];
    return { type: net, initial: zeros, update: [...decay(optimizer), ...update] };
  }
  const [alpha, eps] = [optimizer.alpha, optimizer.eps].map(float);
  const rest = float(Number((1 - optimizer.alpha).toPrecision(12)));
  return {
    type: `{ square: ${net}${momentum ? `, velocity: ${net}` : ""} }`,
    initial: `Optimizer { square: ${zeros}${momentum ? `, velocity: ${zeros}` : ""} }`,
    update: [
      ...decay(optimizer),
      `let square = tree_map(|s, g| ${alpha} * s + ${rest} * g * g, optimizer.square, gradient);`,
      `let scaled = tree_map(|g, s| g / (sqrt(s) + ${eps}), gradient, square);`,
      momentum
        ? `let (net, velocity) = sgd_momentum(net, scaled, optimizer.velocity, lr, ${momentum});`
        : "let net = sgd(net, scaled, lr);",
      `let optimizer = Optimizer { square${momentum ? ", velocity" : ""} };`,
    ],
  };
}

const pi = float(Math.PI);

const cycleSource = (
  share: number,
) => `/// Goes from \`first\` to \`turn\` and then to \`last\`, each along half a cosine.
fn one_cycle(first: f64, turn: f64, last: f64, done: Int, steps_per_epoch: Int) -> f64 {
    let steps = (Epochs * steps_per_epoch) as f64;
    let (now, peak) = (done as f64, ${float(share)} * steps - 1.0);
    let (start, end, share) =
        if now < peak { (first, turn, now / peak) } else { (turn, last, (now - peak) / (steps - 1.0 - peak)) };
    end + (start - end) * (1.0 + cos(${pi} * share)) / 2.0
}`;

function rateFormula(scheduler: Scheduler | null, lr: string): string {
  switch (scheduler?.kind) {
    case undefined:
      return lr;
    case "step":
      return `${lr} * pow(${float(scheduler.gamma)}, (epoch / ${scheduler.stepSize}) as f64)`;
    case "cosine": {
      const least = float(scheduler.etaMin);
      return `${least} + (${lr} - ${least}) * (1.0 + cos(${pi} * (epoch as f64) / ${float(scheduler.tMax)})) / 2.0`;
    }
    case "onecycle": {
      const first = `${float(scheduler.maxLr)} / ${float(scheduler.divFactor)}`;
      const last = `${first} / ${float(scheduler.finalDivFactor)}`;
      return `one_cycle(${first}, ${float(scheduler.maxLr)}, ${last}, done, steps_per_epoch)`;
    }
  }
}

/** `open` is the list of generics that `Net` takes, if any. */
export function optimizerSource(
  { optimizer, scheduler }: Train,
  open: string,
): { readonly declarations: string; readonly update: readonly string[] } {
  const cycle = scheduler?.kind === "onecycle" ? scheduler : undefined;
  const { type, initial, update } = method(optimizer, `Net${open}`, cycle?.cycleMomentum ? "momentum" : undefined);
  return {
    declarations: paragraphs(
      `type Optimizer${open} is ${type};`,
      `fn init_optimizer${open}(net: Net${open}) -> Optimizer${open} = ${initial}`,
      cycle !== undefined && cycleSource(cycle.pctStart),
      `fn learning_rate(epoch: Int, done: Int, steps_per_epoch: Int) -> f64 =
    ${rateFormula(scheduler, float(optimizer.lr))}`,
    ),
    update: [
      "let lr = learning_rate(epoch, done, steps_per_epoch);",
      ...(cycle?.cycleMomentum ? ["let momentum = one_cycle(0.95, 0.85, 0.95, done, steps_per_epoch);"] : []),
      ...update,
    ],
  };
}
