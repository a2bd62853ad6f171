"""Writes the programs in this folder, with PyTorch's answers as their expected output: python generate.py"""
import math
import pathlib
import re
import textwrap

import torch
import torch.nn.functional as F

inf, nan = math.inf, math.nan
T = torch.tensor
torch.set_default_dtype(torch.float64)


def words(value):
    if isinstance(value, (tuple, list)):
        return [word for part in value for word in words(part)]
    if isinstance(value, torch.Tensor):
        return words(value.tolist())
    if isinstance(value, bool):
        return [str(value).lower()]
    return [f"{value:.6g}" if isinstance(value, float) else str(value)]


class Program:
    def __init__(self, name, about, **shapes):
        """Each keyword names an input and gives its shape."""
        self.path = pathlib.Path(__file__).with_name(f"{name}.qn")
        self.lines = [f"# {about} Written by generate.py.", 'import "./_inputs.qn";', ""]
        self.names = dict(globals())
        for phase, (input_name, shape) in enumerate(shapes.items(), 1):
            value = 2 * torch.sin(1.7 * torch.arange(math.prod(shape)) + phase)
            self.let(input_name, f"wave(zeros({shape}), {phase}.0)", value.float().double().reshape(shape))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.path.write_text("\n".join(self.lines) + "\n")

    def let(self, name, source, value):
        self.lines.append(f"let {name} = {source};")
        self.names[re.split(r"\W", name)[0]] = value

    def expect(self, statement, value):
        self.lines += [statement, *textwrap.wrap(" ".join(words(value)), 120, initial_indent="# prints: ",
                                                 subsequent_indent="# prints: ", break_on_hyphens=False)]

    def value(self, source, reference):
        self.expect(f"print({source});", eval(reference, self.names))

    def both(self, wrt, source, reference):
        """The value, and the gradient with respect to each of the inputs that `wrt` names."""
        for name in wrt.split():
            x = self.names[name].clone().requires_grad_()
            y = eval(reference, {**self.names, name: x})
            weights = torch.arange(y.numel()).reshape(y.shape) * 0.25 + 1
            self.expect(f"both(|{name}| {source}, {name});", (y, torch.autograd.grad(y, x, weights)))


with Program("elementwise", "Functions of each element.", x=[5], y=[5]) as p:
    p.let("positive", "abs(x) + 0.5", p.names["x"].abs() + 0.5)
    for name in "abs exp expm1 sin cos tan tanh erf sigmoid floor ceil round sign relu".split():
        p.both("x", f"{name}(x)", f"x.{name}()")
    for name in "log log1p sqrt rsqrt".split():
        p.both("positive", f"{name}(positive)", f"positive.{name}()")
    for name in "leaky_relu gelu silu softplus".split():
        p.both("x", f"{name}(x)", f"F.{name}(x)")
    p.both("x", "gelu_tanh(x)", "F.gelu(x, approximate='tanh')")
    p.both("positive y", "pow(positive, y)", "positive ** y")
    for exponent in [2.0, 5.0, -1.0, -2.0, 0.5, -0.5, 1.5]:
        p.both("positive", f"pow(positive, {exponent})", f"positive ** {exponent}")
    p.both("x", "minimum(x, y)", "torch.minimum(x, y)")
    p.both("x", "maximum(x, y)", "torch.maximum(x, y)")
    p.both("x y", "clamp(x, y, 1.0)", "x.clamp(y, T(1.0))")
    p.both("x", "select(x > y, x * x, y)", "torch.where(x > y, x * x, y)")

with Program("edges", "Kinks, ties, infinities, NaN and empty tensors.") as p:
    p.let("kinks", "[-1.0, 0.0, 1.0, 1.0]", T([-1.0, 0, 1, 1]))
    p.let("odd", "[nan, inf, -inf, 100.0, -100.0, 2.5]", T([nan, inf, -inf, 100, -100, 2.5]))
    for source, reference in [("relu(kinks)", "kinks.relu()"), ("abs(kinks)", "kinks.abs()"),
                              ("leaky_relu(kinks, 0.2)", "F.leaky_relu(kinks, 0.2)"), ("max(kinks)", "kinks.max()"),
                              ("softplus(kinks)", "F.softplus(kinks)"), ("clamp(kinks, 0.0, 1.0)", "kinks.clamp(0, 1)"),
                              ("maximum(kinks, 0.0)", "torch.maximum(kinks, T(0.0))"), ("prod(kinks)", "kinks.prod()"),
                              ("max_pool2d(kinks.reshape([1, 1, 2, 2]), 2)", "F.max_pool2d(kinks.view(1, 1, 2, 2), 2)"),
                              ("bce_with_logits(kinks, full([4], 0.25))",
                               "F.binary_cross_entropy_with_logits(kinks, torch.full([4], 0.25))")]:
        p.both("kinks", source, reference)
    p.let("sure", "[0.0, 1.0, 0.0, 1.0]", T([0.0, 1, 0, 1]))
    p.both("sure", "bce(sure, [0.0, 1.0, 1.0, 0.0])", "F.binary_cross_entropy(sure, T([0.0, 1, 1, 0]))")
    p.value("relu(odd), sign(odd), is_nan(odd), round(odd)", "odd.relu(), odd.sign(), odd.isnan(), odd.round()")
    p.value("softplus(odd), clamp(odd, -1.0, 1.0), clamp(kinks, 1.0, 0.0)",
            "F.softplus(odd), odd.clamp(-1, 1), kinks.clamp(1, 0)")
    p.value("max(odd), argmax(odd), argmin(odd), argmax(kinks), sort(odd)",
            "odd.max(), odd.argmax(), odd.argmin(), kinks.argmax(), odd.sort().values")
    p.value("logsumexp([[-inf, -inf], [inf, 0.0], [1000.0, 1000.0]], axis=1)",
            "T([[-inf, -inf], [inf, 0], [1000, 1000]]).logsumexp(1)")
    p.value("max(zeros([0])), min(zeros([0])), mean(zeros([0])), prod(zeros([0])), logsumexp(zeros([0]))",
            "-inf, inf, nan, 1, -inf")
    p.value("any(zeros([0]) > 0.0), all(zeros([0]) > 0.0), cumsum(zeros([0]), 0), sort(zeros([0]))", "False, True")
    p.value("pow([2, -3, 1], [3, 3, 0]), [2, -3] ** 2, abs([-2, 3]), sign([-2, 0, 3])", "8, -27, 1, 4, 9, 2, 3, -1, 0, 1")

with Program("reductions", "Reductions, and the functions that order elements.", x=[2, 3, 2], v=[6]) as p:
    for name, method in [("sum", "sum"), ("mean", "mean"), ("max", "amax"), ("min", "amin"), ("logsumexp", "logsumexp")]:
        p.both("x", f"{name}(x, axis=[0, -1])", f"x.{method}([0, -1])")
    p.both("x", "prod(x, axis=1, keepdims=false)", "x.prod(1)")
    p.both("x", "variance(x, axis=1)", "x.var(1, correction=0)")
    p.both("x", "sum_axis(x, 0)", "x.sum(0)")
    p.both("x", "softmax(x, axis=1)", "x.softmax(1)")
    p.both("x", "log_softmax(x)", "x.log_softmax(-1)")
    p.both("x", "cumsum(x, 1)", "x.cumsum(1)")
    p.both("x", "sort(x, axis=1, descending=true)", "x.sort(1, descending=True).values")
    p.both("v", "top_k(v, 3).0", "v.topk(3).values")
    p.both("v", "sum(filter(v, v > 0.0) ** 2.0)", "(v[v > 0] ** 2).sum()")
    p.value("argmax(x), argmin(x, axis=1), argsort(x, axis=0), top_k(x, 1).1",
            "x.argmax(), x.argmin(1), x.argsort(0), x.topk(1).indices")
    p.value("any(x > 1.5, axis=1), all(x > -1.5, axis=1), sum(x > 0.0), mean([1, 2])",
            "(x > 1.5).any(1), (x > -1.5).all(1), (x > 0).sum(), 1.5")
    p.value("argsort([2, 1, 2, 1], descending=true)", "T([2, 1, 2, 1]).argsort(descending=True, stable=True)")
    p.value("unique([5, 3, 5, 9, 3]), unique(zeros([0]))", "T([5, 3, 5, 9, 3]).unique(return_inverse=True)")
    p.value("filter(x, [false, true]), filter(v, v > 9.0)", "x[1]")

with Program("movement", "Making tensors, and moving their elements.", x=[2, 3], y=[2, 3], cube=[2, 2, 3]) as p:
    p.let("ids: index<3>[2, 2]", "[[2, 2], [0, 1]]", T([[2, 2], [0, 1]]))
    p.value("eye(2), full([2], 7), ones([1]), arange(3), one_hot(ids)", "torch.eye(2), 7, 7, 1, 0, 1, 2, F.one_hot(ids)")
    p.value("linspace(-1.0, 2.0, 5), linspace(3.0, 4.0, 1), linspace(3.0, 4.0, 0)", "torch.linspace(-1, 2, 5), 3")
    p.both("cube", "permute(cube, [2, 0, 1]).flatten(from=1)", "cube.permute(2, 0, 1)")
    p.both("x", "x.unsqueeze(0).broadcast_to([2, 2, 3])", "x.expand(2, 2, 3)")
    p.both("x", "concat([x, y, x], axis=1)", "torch.cat([x, y, x], 1)")
    p.both("y", "stack(x, y, axis=-1)", "torch.stack([x, y], -1)")
    p.both("cube", "chunk(cube, 3, axis=2).1", "cube.chunk(3, 2)[1]")
    p.both("x", "pad(x, 1, 2, 1, value=9.0)", "F.pad(x, (2, 1), value=9.0)")
    p.both("x", "flip(x, 1)", "x.flip(1)")
    p.both("x", "repeat(x, 2, 0)", "x.repeat_interleave(2, 0)")
    p.both("cube", "tril(cube)", "cube.tril()")
    p.both("x", "triu(x, offset=1) + tril(x, -1)", "x.triu(1) + x.tril(-1)")
    p.both("x", "take_along(x, ids, 1)", "x.gather(1, ids)")
    p.both("x", "scatter_add(ids[0], x)", "torch.zeros(3, 3).index_add(0, ids[0], x)")
    p.both("cube", 'rearrange(cube, "a b c -> (c a) b")', "cube.permute(2, 0, 1)")
    p.both("x", "x[.., ids]", "x[:, ids]")
    p.both("cube", "cube[1, 1.., ids[1]]", "cube[1][1:, ids[1]]")

with Program("algebra", "Products.", a=[2, 3], b=[3, 2], u=[3], v=[2], s=[2, 2, 3], t=[2, 3, 1], square=[3, 3]) as p:
    p.both("a b", "a @ b", "a @ b")
    p.both("u", "u @ b", "u @ b")
    p.both("u", "s @ u", "s @ u")
    p.both("u", "u @ t", "u @ t")
    p.both("b", "matmul(s, b)", "s @ b")
    p.both("t", "bmm(s, t)", "s @ t")
    p.both("u", "dot(u, u)", "u @ u")
    p.both("u", "outer(u, v)", "torch.outer(u, v)")
    p.both("a", "kron(a, t[0])", "torch.kron(a, t[0])")
    p.both("a v", "linear(s, a, v)", "F.linear(s, a, v)")
    p.value("linear(u, a), [[1, 2], [3, 4]] @ [5, 6]", "a @ u, 17, 39")
    for pattern, operands in [("bij,bjk->kbi", "s, t"), ("ii->i", "square"), ("ij->", "a"), ("ij,jk,k->i", "a, b, v"),
                              ("...j,jk->...k", "s, b"), ("i,j->ji", "u, v"), ("ij,ji->i", "a, b")]:
        p.both(operands.split(",")[0], f'einsum("{pattern}", {operands})', f"torch.einsum('{pattern}', {operands})")

with Program("convolutions", "Convolution, pooling and resizing.", x=[1, 2, 4, 3], w=[2, 2, 2, 2], bias=[2],
             grouped=[2, 1, 2, 2], signal=[1, 2, 5], taps=[1, 2, 2], small=[1, 2, 2, 2]) as p:
    p.both("x w bias", "conv2d(x, w, bias=bias, stride=2, padding=1)", "F.conv2d(x, w, bias, 2, 1)")
    p.both("x grouped", "conv2d(x, grouped, dilation=2, groups=2)", "F.conv2d(x, grouped, dilation=2, groups=2)")
    p.both("signal taps", "conv1d(signal, taps, stride=2, padding=1)", "F.conv1d(signal, taps, None, 2, 1)")
    p.both("small w", "conv_transpose2d(small, w, bias=bias, stride=3, padding=1)", "F.conv_transpose2d(small, w, bias, 3, 1)")
    p.both("x", "max_pool2d(x, 2)", "F.max_pool2d(x, 2)")
    p.both("x", "max_pool2d(x, 3, stride=2, padding=1)", "F.max_pool2d(x, 3, 2, 1)")
    p.both("x", "avg_pool2d(x, 2, stride=2, padding=1)", "F.avg_pool2d(x, 2, 2, 1)")
    p.both("small", "upsample2d(small, 2)", "F.interpolate(small, scale_factor=2)")
    p.both("x", "resize(x, [3, 5])", "F.interpolate(x, (3, 5), mode='bilinear')")


def rope(x, offset, frequencies):
    angles = (torch.arange(x.shape[-2]) + offset)[:, None] * frequencies
    low, high = x.chunk(2, -1)
    return torch.cat([low * angles.cos() - high * angles.sin(), high * angles.cos() + low * angles.sin()], -1)


def batch_norm_train(x, mean, variance, weight, bias):
    mean, variance = mean.clone(), variance.clone()
    return F.batch_norm(x, mean, variance, weight, bias, training=True), mean, variance


attend = F.scaled_dot_product_attention

with Program("layers", "Norms and attention.", x=[2, 3, 3], weight=[3], bias=[3], q=[4, 2, 2], k=[2, 3, 2], v=[2, 3, 1],
             turned=[2, 2, 4]) as p:
    p.let("spread", "exp(bias)", p.names["bias"].exp())
    p.let("keep", "[[true, false, true], [false, false, false]]", T([[True, False, True], [False] * 3]))
    p.both("x weight", "layer_norm(x, weight, bias)", "F.layer_norm(x, [3], weight, bias)")
    p.both("x", "rms_norm(x, weight)", "F.rms_norm(x, [3], weight, 1e-6)")
    p.both("x weight", "batch_norm(x, weight, bias)", "F.batch_norm(x, None, None, weight, bias, training=True)")
    p.both("x", "batch_norm_with(x, weight, spread, weight, bias)", "F.batch_norm(x, weight, spread, weight, bias)")
    p.value("batch_norm_train(x, weight, spread, weight, bias)", "batch_norm_train(x, weight, spread, weight, bias)")
    p.both("q k v", "attention(q[..2], k, v, causal=true)", "attend(q[:2], k, v, torch.ones(2, 3).tril(1) > 0)")
    p.both("k", "attention(q[..2], k, v, mask=keep)", "attend(q[:2], k, v, keep)")
    p.value("attention(q[..2], k, v, mask=bias)", "attend(q[:2], k, v, bias.expand(2, 3))")
    p.both("q k", "grouped_attention(q, k, v, causal=true)", "attend(q, k, v, torch.ones(2, 3).tril(1) > 0, enable_gqa=True)")
    p.both("turned", "rope(turned, offset=3)", "rope(turned, 3, T([1, 0.01]))")
    p.value("rope(turned, frequencies=[0.5, 0.25])", "rope(turned, 0, T([0.5, 0.25]))")


def trained(optimiser, **settings):
    """Three steps on `sum(w * w * w) + sum(b * b)`."""
    w, b = T([0.5, -1.0, 2.0], requires_grad=True), T(3.0, requires_grad=True)
    optimiser = optimiser([w, b], **settings)
    for _ in range(3):
        optimiser.zero_grad()
        ((w ** 3).sum() + b * b).backward()
        optimiser.step()
    return w, b


with Program("training", "Losses and optimisers.", x=[2, 3], y=[2, 3]) as p:
    p.let("labels: index<3>[2]", "[2, 0]", T([2, 0]))
    p.both("x", "mse(x, y)", "F.mse_loss(x, y)")
    p.both("x", "mae(x, y)", "F.l1_loss(x, y)")
    p.both("x", "huber(x, y)", "F.huber_loss(x, y)")
    p.both("x y", "bce(sigmoid(x), sigmoid(y))", "F.binary_cross_entropy(x.sigmoid(), y.sigmoid())")
    p.both("x y", "bce_with_logits(x, sigmoid(y))", "F.binary_cross_entropy_with_logits(x, y.sigmoid())")
    p.both("x", "cross_entropy(x, labels)", "F.cross_entropy(x, labels)")
    p.both("x", "nll(x, labels)", "F.nll_loss(x, labels)")
    p.both("x", "x * stop_gradient(x)", "x * x.detach()")
    p.value("accuracy(x, labels), accuracy(-x, labels)", "[(z.argmax(1) == labels).double().mean() for z in (x, -x)]")
    p.lines += ["", "type Part is { w: f32[3] };",
                "type Net is { parts: [Part; 1], b: f32, count: i32, @buffer seen: f32 };",
                "fn loss(net: Net) -> f32 = sum(net.parts[0].w ** 3.0) + net.b * net.b + net.seen",
                "fn show(net: Net) { print(net.parts[0].w, net.b, net.count, net.seen); }",
                "let start = Net { parts: [Part { w: [0.5, -1.0, 2.0] }], b: 3.0, count: 7, seen: 5.0 };"]
    p.expect("show(iterate(3, start, |net| sgd(net, grad(loss)(net), lr=0.1)));", (trained(torch.optim.SGD, lr=0.1), 7, 5))
    for name, state, reference in [("sgd_momentum", "zeros_like", trained(torch.optim.SGD, lr=0.1, momentum=0.9)),
                                   ("adam", "adam_init", trained(torch.optim.Adam, lr=0.1)),
                                   ("adamw", "adam_init", trained(torch.optim.AdamW, lr=0.1))]:
        p.expect(f"show(iterate(3, (start, {state}(start)), |s| {name}(s.0, grad(loss)(s.0), s.1, lr=0.1)).0);",
                 (reference, 7, 5))
    p.expect("show(clip_grad_norm(start, 1.0));", (T([0.5, -1, 2, 3]) / math.sqrt(14.25), 7, 5))
    p.expect("show(clip_grad_norm(start, 10.0));", (0.5, -1, 2, 3, 7, 5))
    p.expect("show(tree_map(|a, b| a * b, start, start));", (0.25, 1, 4, 9, 7, 25))

with Program("sparse", "Sparse matrices.", dense=[4, 2], values=[3]) as p:
    p.let("m", "[[0.0, 2.0, 0.0, 1.0], [0.0, 0.0, 0.0, 0.0], [3.0, 0.0, 0.0, 0.0]]", T([[0.0, 2, 0, 1], [0] * 4, [3, 0, 0, 0]]))
    p.let("rows: index<3>[3]", "[2, 0, 2]", T([2, 0, 2]))
    p.let("columns: index<4>[3]", "[1, 3, 1]", T([1, 3, 1]))
    for name in ["to_csr", "to_coo"]:
        p.value(f"{name}(m).to_dense(), {name}(m).nnz(), {name}(m) @ dense[.., 0]", "m, 3, m @ dense[:, 0]")
        p.both("dense", f"{name}(m) @ dense", "m @ dense")
        p.value(f"{name}(zeros([2, 4])) @ dense, {name}(zeros([0, 4])).nnz()", "0, 0, 0, 0, 0")
    p.both("values", "coo(rows, columns, values) @ dense", "torch.zeros(3, 4).index_put((rows, columns), values, True) @ dense")
    p.value("csr([0, 0, 2, 3], columns, values).to_dense()", "torch.zeros(3, 4).index_put((T([1, 1, 2]), columns), values)")
    p.lines.append("fn through<M: SparseTensor<f32, [3, 4]>>(matrix: M, x: f32[4, 2]) -> f32[3, 2] = matrix.matmul(x)")
    p.value("through(to_csr(m), dense), through(to_coo(m), dense)", "m @ dense, m @ dense")
    p.lines += ["print(csr([0, 2, 1, 3], columns, values).nnz());", "# stops: row offsets must rise from 0 to 3"]
