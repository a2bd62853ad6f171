// The part of the PyTorch script that turns columns into tensors, on the rows and by the rules of `model/encode`.
import type { Task } from "../../ir.ts";
import { endsLinearly, type Job } from "../../job.ts";

const common = `def is_text(column):
    return column.dtype == object


def gaps(column):
    return np.equal(column, None) if is_text(column) else np.isnan(column)


def distinct_values(column):
    values = set(column[~gaps(column)].tolist())
    return sorted(values, key=lambda word: word.encode("utf-16-be")) if is_text(column) else sorted(values)


def split_rows(rows):
    """Gives the training rows and the test rows. The hash is MurmurHash3's, so that "quoin train" picks the same."""
    order = np.arange(len(rows), dtype=np.uint32)
    if SHUFFLE:
        key = order + np.uint32((SEED + 1) * 0x9E3779B9 % 2**32)
        key = (key ^ (key >> 16)) * np.uint32(0x85EBCA6B)
        key = (key ^ (key >> 13)) * np.uint32(0xC2B2AE35)
        order = np.argsort(key ^ (key >> 16))
    count = int(len(rows) * SPLIT + 1e-9)
    return np.sort(rows[order[:count]]), np.sort(rows[order[count:]])


def fit_numbers(name, values, normalize):
    values = values[~gaps(values)]
    mean = float(values.mean())
    spread = float(values.std()) if values.std() > 1e-14 * abs(mean) else 1.0
    return {"name": name, "mean": mean, "shift": mean if normalize else 0.0, "scale": spread if normalize else 1.0}


def fit_feature(name, values):
    if gaps(values).all():
        raise ValueError(f"column {name!r} has no value in any training row")
    if not is_text(values):
        return fit_numbers(name, values, NORMALIZE)
    categories = distinct_values(values)
    if len(values) >= 8 and len(categories) > 0.8 * len(values):
        raise ValueError(f"column {name!r} has a new word in nearly every row, as an id has; leave it out of FEATURES")
    return {"name": name, "categories": categories}


def plain_spelling(word):
    return " ".join(unicodedata.normalize("NFKC", word).lower().removesuffix(".").split())


def encode(encodings, columns):
    """Numbers are shifted and scaled. Words become one-hot, and a missing or unknown word sets nothing."""
    parts = []
    for encoding in encodings:
        column = columns[encoding["name"]]
        if "categories" in encoding:
            words = encoding["categories"]
            folded = [plain_spelling(word) for word in words]
            alike = {word: i for i, word in enumerate(folded) if folded.count(word) == 1}
            places = {word: i for i, word in enumerate(words)}
            for word in set(column) - {None, *words}:
                places[word] = alike.get(plain_spelling(word), -1)
            found = [places.get(word, -1) for word in column]
            parts.append(np.array(found)[:, None] == np.arange(len(words)))
        else:
            parts.append((np.where(gaps(column), encoding["mean"], column) - encoding["shift"]) / encoding["scale"])
    return torch.from_numpy(np.column_stack(parts).astype(np.float32))`;

const classes = `def encode_classes(name, column, most):
    classes = distinct_values(column)
    if not is_text(column) and any(label % 1 for label in classes):
        raise ValueError(f"column {name!r} holds fractions, which are no classes")
    if not 2 <= len(classes) <= most:
        raise ValueError(f"column {name!r} has {len(classes)} classes, and the model tells {most} apart")
    places = {label: i for i, label in enumerate(classes)}
    return {"name": name, "classes": classes}, torch.tensor([places[label] for label in column.tolist()])`;

const targetHeader = `def encode_target(columns, train):
    """Gives the target's encoding, and what the loss compares the outputs with."""`;

const targets: Readonly<Record<Task, (job: Job) => string>> = {
  multiclass: () => `${classes}


${targetHeader}
    [(name, column)] = columns.items()
    return encode_classes(name, column, N_CLASSES)`,
  binary: () => `${classes}


${targetHeader}
    [(name, column)] = columns.items()
    if not is_text(column) and 0 <= column.min() and column.max() <= 1 and (column % 1).any():
        return {"name": name}, torch.tensor(column, dtype=torch.float32)[:, None]
    encoding, labels = encode_classes(name, column, 2)
    return encoding, labels.float()[:, None]`,
  regression: (job) => `${targetHeader}
    if len(columns) != N_OUTPUTS or any(map(is_text, columns.values())):
        raise ValueError(f"the model needs {N_OUTPUTS} target columns of numbers, and has {list(columns)}")
    encodings = [fit_numbers(name, column[train], ${endsLinearly(job) ? "NORMALIZE" : "False"}) for name, column in columns.items()]
    return encodings, encode(encodings, columns)`,
};

/** As `quoin train` does, the script keeps labels such as 007 as they are written. */
const labelsAsWritten = String.raw`
    is_code = any(re.fullmatch(r"0\d+|\d{16,}", cell) for cell in set(table[targets[0]]))
    if is_code and targets[0] not in map(column_key, CSV.get("numbers", ())):  # 007 is a word, and not 7
        CSV["text"] = [*CSV.get("text", ()), *targets]`;

const loading = ({ task }: Job) => `def load_data(path):
    """Gives the training set, the test set, and the encoding, which is fitted on the training rows alone."""
    lines, table, delimiter = read_table(path)
    targets = [column_key(name) for name in TARGETS]
    features = [column_key(name) for name in FEATURES] if FEATURES else [key for key in table if key not in targets]${task === "regression" ? "" : labelsAsWritten}
    columns = parse_columns(features + targets, table, lines, delimiter)
    if not FEATURES:
        features = [key for key in features if not gaps(columns[key]).all()]

    keep = np.ones(len(lines), dtype=bool)
    for key in targets if MISSING == "mean" else features + targets:
        absent = gaps(columns[key])
        if MISSING == "error" and absent.any():
            raise ValueError(f'row {lines[absent.argmax()]}, column {key!r} is missing; try MISSING = "drop"')
        keep &= ~absent
    columns = {key: column[keep] for key, column in columns.items()}
    train, test = split_rows(np.arange(keep.sum()))
    if len(train) == 0:
        raise ValueError("no rows are left to train on")

    encodings = [fit_feature(key, columns[key][train]) for key in features]
    x = encode(encodings, columns)
    if N_FEATURES not in (None, x.shape[1]):
        raise ValueError(f"the model takes {N_FEATURES} inputs, but the features make {x.shape[1]}")
    target, y = encode_target({key: columns[key] for key in targets}, train)
    return TensorDataset(x[train], y[train]), TensorDataset(x[test], y[test]), {"features": encodings, "target": target}`;

const checking = `def described(encoding):
    """The encodings of the features and then of the targets, in one list."""
    target = encoding["target"]
    return encoding["features"] + (target if isinstance(target, list) else target.get("columns", [target]))


def encodes_alike(ours, theirs):
    if column_key(ours["name"]) != column_key(theirs["name"]):
        return False
    if any(ours.get(part) != theirs.get(part) for part in ("categories", "classes")):
        return False
    parts = [part for part in ("shift", "scale", *(["mean"] if MISSING == "mean" else [])) if part in ours and part in theirs]
    return all(np.isclose(ours[part], theirs[part], rtol=1e-12, atol=1e-6 * ours["scale"]) for part in parts)


def check_encoding(weights, encoding):
    """Weights mean nothing under another encoding than they learnt with, which a file beside them may hold."""
    record = Path(weights).with_name("run_manifest.json")
    is_run = Path(weights).name == "model.safetensors" and record.is_file()
    if not is_run:
        record = Path(f"{weights}.encoding.json")
    if not record.is_file():
        return
    learnt = json.loads(record.read_text("utf-8"))
    for ours, theirs in zip_longest(described(encoding), described(learnt["encoding"] if is_run else learnt)):
        if not (ours and theirs and encodes_alike(ours, theirs)):
            raise ValueError(
                f"{record} says that the weights learnt from another encoding of column {(theirs or ours)['name']!r} than this table gives; "
                'use the table and the settings that it trained on, or "quoin predict" for new rows'
            )`;

export const encodingSource = (job: Job): string =>
  [common, targets[job.task](job), loading(job), checking].join("\n\n\n");
