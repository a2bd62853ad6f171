// `quoin/nn` in a browser. The package's own entry is what gives tensors their back ends.
import "../browser.ts";

export * from "./common.ts";
