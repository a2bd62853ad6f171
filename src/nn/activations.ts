// The layers that have no parameters and keep their input's shape.
import type { Optional } from "../tensor/types/arguments.ts";
import { dropout, type Tensor } from "../tensor/types/index.ts";
import { Layer } from "./layer.ts";
import { nextKey } from "./random.ts";
import { finite, type Kind, settingsOf, share, whole } from "./settings.ts";

export class Identity extends Layer {
  protected compute(x: Tensor): Tensor {
    return x;
  }
}

export class ReLU extends Layer {
  protected compute(x: Tensor): Tensor {
    return x.relu();
  }
}

export class Sigmoid extends Layer {
  protected compute(x: Tensor): Tensor {
    return x.sigmoid();
  }
}

export class Tanh extends Layer {
  protected compute(x: Tensor): Tensor {
    return x.tanh();
  }
}

export class SiLU extends Layer {
  protected compute(x: Tensor): Tensor {
    return x.silu();
  }
}

export class Softplus extends Layer {
  protected compute(x: Tensor): Tensor {
    return x.softplus();
  }
}

type Approximation = "none" | "tanh";

const approximation: Kind<Approximation> = {
  words: '"none" or "tanh"',
  accepts: (value) => value === "none" || value === "tanh",
};

export class GELU extends Layer {
  readonly approximate: Approximation;

  constructor(...given: Optional<[approximate: Approximation], { approximate?: Approximation }>) {
    super();
    this.approximate = settingsOf("GELU", given, { approximate: [approximation, "none"] }).approximate;
  }

  protected compute(x: Tensor): Tensor {
    return this.approximate === "tanh" ? x.geluTanh() : x.gelu();
  }
}

export class LeakyReLU extends Layer {
  readonly slope: number;

  constructor(...given: Optional<[slope: number], { slope?: number }>) {
    super();
    this.slope = settingsOf("LeakyReLU", given, { slope: [finite, 0.01] }).slope;
  }

  protected compute(x: Tensor): Tensor {
    return x.leakyRelu(this.slope);
  }
}

/** Along the last axis by default. */
export class Softmax extends Layer {
  readonly axis: number;

  constructor(...given: Optional<[axis: number], { axis?: number }>) {
    super();
    this.axis = settingsOf(new.target.name, given, { axis: [whole, -1] }).axis;
  }

  protected compute(x: Tensor): Tensor {
    return x.softmax(this.axis);
  }
}

export class LogSoftmax extends Softmax {
  protected override compute(x: Tensor): Tensor {
    return x.logSoftmax(this.axis);
  }
}

/** In training, zeroes each element with probability `p`, and scales the others by `1 / (1 - p)`. */
export class Dropout extends Layer {
  readonly p: number;

  constructor(...given: Optional<[p: number], { p?: number }>) {
    super();
    this.p = settingsOf("Dropout", given, { p: [share, 0.5] }).p;
  }

  protected compute(x: Tensor): Tensor {
    return this.training && this.p > 0 ? dropout(nextKey(), x, this.p) : x;
  }
}
