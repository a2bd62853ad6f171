"""Products, norms, attention, recurrent layers, losses and optimisers."""
import math

from .node import NotApplicable, literal, operator, padded, sliced, swapped, unless


@operator("MatMul")
def matmul(node):
    return f"matmul({node[0]}, {node[1]})"


@operator("MatMulInteger")
def matmul_integers(node):
    return " @ ".join(f"(({node[k]} as i32) - ({node[k + 2]} as i32))" for k in (0, 1))


@operator("Gemm")
def gemm(node):
    a = swapped(node[0], 0, node.get("transA", 0))
    product = f"linear({a}, {node[1]})" if node.get("transB") else f"({a} @ {node[1]})"
    return f"{node.get('alpha', 1.0)} * {product}" + (f" + {node.get('beta', 1.0)} * {node[2]}" if node[2] else "")


@operator("Einsum")
def einsum(node):
    return f'einsum("{node.get("equation")}", {", ".join(map(str, node.inputs))})'


def eps(node):
    return node.get("epsilon", 1e-5)


@operator("BatchNormalization")
def batch_norm(node):
    x, weight, bias, mean, variance = node.inputs
    if not node.get("training_mode"):
        return f"batch_norm_with({x}, {mean}, {variance}, {weight}, {bias}, eps={eps(node)})"
    kept, count = node.get("momentum", 0.9), x.size // x.shape[1]
    y, new_mean, new_variance = node.let(
        f"batch_norm_train({x}, {mean}, {variance}, {weight}, {bias}, momentum={1 - kept}, eps={eps(node)})", 3)
    # The running variance divides by n in ONNX, and by n - 1 in PyTorch and Quoin.
    return [y, new_mean, f"{kept} * {variance} + ({new_variance} - {kept} * {variance}) * {(count - 1) / count}"]


@operator("InstanceNormalization", "GroupNormalization")
def group_norm(node):
    x, weight, bias = node.inputs
    groups = node.get("num_groups", x.shape[1])
    width, channels = x.size // x.shape[0] // groups, [x.shape[1]] + [1] * (x.rank - 2)
    plain = f"layer_norm(reshape({x}, {[x.shape[0], groups, width]}), ones([{width}]), zeros([{width}]), eps={eps(node)})"
    return f"reshape({plain}, {x.shape}) * reshape({weight}, {channels}) + reshape({bias}, {channels})"


@operator("LayerNormalization")
def layer_norm(node):
    (x, weight, bias), axis = node.inputs, node.axis(-1)
    axes = list(range(axis, x.rank))
    return [f"reshape(layer_norm(flatten({x}, {axis}), flatten({weight}), flatten({bias}), eps={eps(node)}), {x.shape})",
            f"mean({x}, axis={axes})", f"rsqrt(variance({x}, axis={axes}) + {eps(node)})"]


@operator("RMSNormalization")
def rms_norm(node):
    x, weight = node.inputs
    return f"reshape(rms_norm(flatten({x}, {node.axis(-1)}), flatten({weight}), eps={eps(node)}), {x.shape})"


@operator("MeanVarianceNormalization")
def standardise(node):
    x, axes = node[0], node.get("axes", [0, 2, 3])
    return f"({x} - mean({x}, axis={axes})) * rsqrt(variance({x}, axis={axes}))"


@operator("LpNormalization")
def to_unit_length(node):
    x, power = node[0], float(node.get("p", 2))
    length = node.let(f"pow(sum(pow(abs({x}), {power}), axis={node.axis(-1)}), {1 / power})")
    return f"select({length} == 0.0, 0.0, {x} / {length})"


@operator("LRN")
def local_response(node):
    x, size = node[0], node.get("size")
    squares = node.let(padded(f"{x} * {x}", {1: ((size - 1) // 2, size // 2)}))
    around = f"mean(stack([{', '.join(sliced(squares, 1, k, k + x.shape[1]) for k in range(size))}]), axis=0, keepdims=false)"
    return f"{x} / pow({node.get('bias', 1.0)} + {node.get('alpha', 1e-4)} * {around}, {node.get('beta', 0.75)})"


@operator("Dropout")
def dropout(node):
    unless(not node.setting(2) or node.setting(1) == 0, "the random numbers of another generator")
    return [f"dropout(key(0), {node[0]}, 0.0)", f"dropout(key(0), ones({node[0].shape}), 0.0) == 1.0"]


@operator("Attention")
def attention(node):
    unless(not node.get("softcap"), "attention that caps its scores")
    q, k, v = node.inputs[:3]
    mask, lengths, queries = node[3], node[6], q.shape[-2]
    heads, groups = (node.get("q_num_heads"), node.get("kv_num_heads")) if q.rank == 3 else (q.shape[1], k.shape[1])
    width, past = q.size // q.shape[0] // heads // queries, node[4].shape[2] if node[4] else 0
    keys = past + k.shape[-2]
    if q.rank == 3:
        q, k, v = (f'rearrange({x}, "b t (h e) -> b h t e", h={count})' for x, count in ((q, heads), (k, groups), (v, groups)))
    if past:
        k, v = (node.let(f"concat({old}, {new}, axis=2)") for old, new in ((node[4], k), (node[5], v)))
    if "scale" in node.attributes:
        q = f"{q} * {node.get('scale') * math.sqrt(width)}"
    hidden = "false" if mask and mask.dtype == "bool" else "-inf"
    mask = mask and padded(mask, {-1: (0, keys - mask.shape[-1])}, hidden)
    within = lambda seen: f"select({seen}, {mask}, {hidden})" if mask else seen
    if lengths:
        mask = within(f"arange({keys}) < reshape({lengths}, [{lengths.size}, 1, 1, 1])")
    # ONNX aligns the first query with the first new key, and `causal` the last query with the last key.
    is_causal = bool(node.get("is_causal")) and keys - queries == past
    if node.get("is_causal") and not is_causal:
        mask = within(f"tril(full([{queries}, {keys}], true), offset={past})")
    y = (f"{'attention' if heads == groups else 'grouped_attention'}({q}, {k}, {v}, causal={literal(is_causal)}"
         f"{f', mask={mask}' if mask else ''})")
    # The last output shows the scores at one of four stages: plain, masked, capped, and as weights.
    scores = f"({q}) @ transpose(repeat({k}, {heads // groups}, 1)) / {math.sqrt(width)}"
    masked = f"{scores} + {mask}" if mask else scores
    masked = f"{masked} + triu(full([{queries}, {keys}], -inf), offset={past + 1})" if is_causal else masked
    stage = [scores, masked, masked, f"softmax({masked})"][node.get("qk_matmul_output_mode", 0)]
    return [f'rearrange({y}, "b h t e -> b t (h e)")' if node[0].rank == 3 else y, str(k), str(v), stage]


@operator("RotaryEmbedding")
def rotate(node):
    raise NotApplicable("rotation by tables that are no cosines and sines, where `rope` takes angles")


@operator("Scan")
def scan(node):
    """Both cases carry one state, and give each of its values. Before version 9 there was a batch axis."""
    start, rows = node.inputs[-2:]
    steps = [(step.op_type, list(step.input)) for step in node.get("body").node]
    assert steps == [("Add", ["sum_in", "next"]), ("Identity", ["sum_out"])]
    runs = [f"{function}({start}, |state, row| state + row, {rows})" for function in ("fold", "scan")]
    return [f"vmap(|{start}, {rows}| {run})({start}, {rows})" for run in runs] if node.version < 9 else runs


@operator("RNN", "GRU", "LSTM")
def recur(node):
    """`scan` carries the state, whose second row is an LSTM's cell. Every case runs forwards, from zeros."""
    x, size, by_batch = node[0], node.get("hidden_size"), node.get("layout", 0)
    steps, batch = x.shape[by_batch], x.shape[1 - by_batch]
    gates = node[1].shape[1]
    biases = node.let(f"chunk({node[3]}[0], 2)" if node[3] else f"(zeros([{gates}]), zeros([{gates}]))", 2)
    start = f"concat({node[5]}, {node[6]})" if node[6] else f"zeros([2, {batch}, {size}])"
    fed = f"linear(row, {node[1]}[0], {biases[0]} + {biases[1]})"
    both = f"{fed} + linear(state[0], {node[2]}[0])"
    step = dict(
        RNN=f"stack(tanh({both}), state[1])",
        GRU=f"let (z, r, _) = chunk(sigmoid({both}), 3, axis=1); let (_, _, n) = chunk({fed}, 3, axis=1); "
            f"stack((1.0 - z) * tanh(n + linear(r * state[0], {node[2]}[0][{2 * size}..])) + z * state[0], state[1])",
        LSTM=f"let (i, o, f, c) = chunk({both}, 4, axis=1); "
             f"let (pi, po, pf) = chunk({f'{node[7]}[0]' if node[7] else f'zeros([{3 * size}])'}, 3); "
             "let cell = sigmoid(f + pf * state[1]) * state[1] + sigmoid(i + pi * state[1]) * tanh(c); "
             "stack(sigmoid(o + po * cell) * tanh(cell), cell)",
    )[node.kind]
    states = node.let(f"scan({start}, |state, row| {{ {step} }}, {swapped(x, 0, by_batch)})[.., ..1]")
    return [f"permute({states}, [2, 0, 1, 3])" if by_batch else states, swapped(f"{states}[{steps - 1}]", 0, by_batch)]


@operator("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def classification_loss(node):
    x, labels, weights, how = node[0], node[1], node[2], node.get("reduction", "mean")
    ignored, takes_logits = node.get("ignore_index"), node.kind == "SoftmaxCrossEntropyLoss"
    rows = node.let(f"permute({x}, {[0, *range(2, x.rank), 1]})")
    ids = node.let(f"{labels if ignored is None else f'select({labels} == {ignored}, 0, {labels})'} as index<{x.shape[1]}>")
    function, others = "cross_entropy" if takes_logits else "nll", [f"log_softmax({x}, axis=1)"]
    if ignored is None and not weights and how != "none":
        return [f"{function}({rows}, {ids}){f' * {labels.size}.0' * (how == 'sum')}", *others]
    each = f"vmap(|row, id| {function}(row, id))(reshape({rows}, {[labels.size, x.shape[1]]}), flatten({ids}))"
    share = f"{weights}[{ids}]" if weights else f"ones({labels.shape})"
    share = node.let(share if ignored is None else f"select({labels} == {ignored}, 0.0, {share})")
    losses = f"reshape({each}, {labels.shape}) * {share}"
    return [dict(none=losses, sum=f"sum({losses})", mean=f"sum({losses}) / sum({share})")[how], *others]


def optimiser_inputs(node, kinds):
    """Tuples of the parameters, their gradients with the weight decay added, and each kind of state."""
    count = (len(node.inputs) - 2) // kinds
    trees = [f"({''.join(f'{x},' for x in node.inputs[2 + k * count:][:count])})" for k in range(kinds)]
    trees[1] = f"tree_map(|p, g| g + {node.get('norm_coefficient', 0.0)} * p, {trees[0]}, {trees[1]})"
    return trees, lambda *results: [f"{tree}.{k}" for tree in results for k in range(count)]


@operator("Momentum")
def momentum(node):
    unless(node.get("mode") == "standard" and node.setting(1) == 0, "Nesterov's momentum, or dampening")
    trees, leaves = optimiser_inputs(node, 3)
    return leaves(*node.let(f"sgd_momentum({', '.join(trees)}, {node[0]}, momentum={node.get('alpha')})", 2))


@operator("Adam")
def adam(node):
    """At its step 0 ONNX corrects no bias, which is what Adam comes to after very many steps."""
    assert node.setting(1) == 0
    (parameters, gradients, m, v), leaves = optimiser_inputs(node, 4)
    updated, state = node.let(
        f"adam({parameters}, {gradients}, AdamState {{ step: 1000000000, m: {m}, v: {v} }}, lr={node[0]}, "
        f"beta1={node.get('alpha')}, beta2={node.get('beta')}, eps={node.get('epsilon', 1e-6)})", 2)
    return leaves(updated, f"{state}.m", f"{state}.v")
