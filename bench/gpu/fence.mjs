// A call on CUDA returns once its work is queued. The queue runs in order, so to read a later result is to wait for all.
export async function fence(quoin) {
  const program = await quoin.compile("fn next(x: f32[2]) -> f32[2] = x + 1.0", { backend: "cuda" });
  let x = program.place(quoin.zeros([2]));
  return () => {
    x = program.functions.next(quoin.donate(x));
    x.toVector();
  };
}
