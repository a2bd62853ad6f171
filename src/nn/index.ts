// `quoin/nn` under Node. The package's own entry is what gives tensors their back ends.
import "../index.ts";

export * from "./common.ts";
