// The part of the PyTorch script that reads a table. It follows `data/table` for all but the rarest files.

export const tableReader = String.raw`def column_key(name):
    """Names match whatever their case, and whether spaces, hyphens or underscores part their words."""
    name = unicodedata.normalize("NFKC", name).strip().lower()
    return re.sub(r"(?<=[^\W_])[\s_-]+(?=[^\W_])|\s+", "_", name)


def read_text(path):
    data = Path(path).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    if "encoding" in CSV:
        return data.decode(CSV["encoding"]).lstrip("\ufeff")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16")
    if b"\0" in data[:256]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")


def read_rows(text, delimiter):
    """Yields the line and the cells of each row that is not empty."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells) and line >= CSV.get("header", 0) and line not in CSV.get("skip", ()):
            yield line, cells
        line = reader.line_num + 1


def find_header(text):
    """Gives the delimiter, and the line and cells of the first row that names the columns we need."""
    wanted = {column_key(name) for name in TARGETS + (FEATURES or [])}
    for has_names in (CSV.get("header") != 0, False):
        for delimiter in CSV.get("delimiter", "\t;|, "):
            for line, cells in islice(read_rows(text[:1_000_000], delimiter), 60):
                header = cells if has_names else [""] * len(cells)
                if sum(map(bool, cells)) > 1 and wanted <= set(map(column_key, column_names(header))):
                    return delimiter, line if has_names else line - 1, header
    raise ValueError(f"no row of the table names the columns {sorted(wanted)}")


def column_names(header):
    names = [" ".join(cell.split()) or f"column{i + 1}" for i, cell in enumerate(header)]
    keys = [column_key(name) for name in names]
    suffixes = [f"_{keys[: i + 1].count(key)}" if keys.count(key) > 1 else "" for i, key in enumerate(keys)]
    return [name + suffix for name, suffix in zip(names, suffixes)]


def adds_up(cell, above):
    """Whether a cell holds the sum or the mean of those above it."""
    for mark in ".,":
        total = parse_number(cell, mark)
        values = [value for value in (parse_number(other, mark) for other in above) if value is not None]
        if total is not None and values:
            if np.isclose(total, sum(values), rtol=1e-3) or np.isclose(total, np.mean(values), rtol=1e-2):
                return True
    return False


def ends_with_footer(rows):
    """Whether the last row is a note, or a row of totals that some column bears out."""
    *above, (line, cells) = rows
    first, *others = filter(None, cells)
    if not others:
        return parse_number(first, ".") is None
    is_total = re.fullmatch(r"(grand |sub-?)?tota(ls?|le|al|ux):?|sum(me|ma|a)?:?|gesamt\w*:?", first, re.I)
    is_mean = re.fullmatch(r"(average|avg|mean):?", first, re.I) and not all(cells)
    if not (is_total or is_mean):
        return False
    columns = list(zip_longest(*(row for _, row in above), cells, fillvalue=""))
    if first in columns[cells.index(first)][:-1]:
        return False
    if not any(adds_up(column[-1], column[:-1]) for column in columns):
        raise ValueError(f'row {line} says {first!r}, but is not the sum of the rows above it; set CSV["footer"] to 1 or 0')
    return True


def read_table(path):
    """Gives each row's line, the cells of each column by its key, and the delimiter."""
    text = read_text(path)
    delimiter, top, header = find_header(text)
    rows = [(line, cells) for line, cells in read_rows(text, delimiter) if line > top and cells != header]
    del rows[len(rows) - CSV.get("footer", 0) :]
    while "footer" not in CSV and rows and ends_with_footer(rows):
        print(f"left out row {rows.pop()[0]}, under the table", file=sys.stderr)
    width = max((i + 1 for i, cell in enumerate(header) if cell), default=len(header))
    for line, cells in rows:
        if any(cells[len(header) :]) or (len(cells) < width and not CSV.get("fill")):
            raise ValueError(f"row {line} has {len(cells)} cells, and the header has {width}")
    columns = {}
    for i, name in enumerate(column_names(header)):
        cells = [row[i] if i < len(row) else "" for _, row in rows]
        is_index = i == 0 and header[1] and all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)
        if header[i] or (any(cells) and not is_index):
            columns[column_key(name)] = cells
    return np.array([line for line, _ in rows]), columns, delimiter


def parse_number(cell, decimal):
    """Reads a number as spreadsheets show it: 1,234.5 or $12 or 7% or (3). Gives None for anything else."""
    cell = "".join(c for c in unicodedata.normalize("NFKC", cell) if unicodedata.category(c) != "Sc").strip()
    cell = re.sub(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", re.sub("[\u2212\u2013]", "-", cell))
    group = "[, '\u2019]" if decimal == "." else "[. '\u2019]"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    match = re.fullmatch(rf"([-+]?) ?(?=[{decimal}]?\d)({whole})(?:[{decimal}](\d*))?([eE][-+]?\d+)? ?(%?)", cell)
    if not match:
        return None
    sign, digits, fraction, exponent, percent = match.groups("")
    return float(f"{sign}0{re.sub(group, '', digits)}.{fraction}{exponent}") / (100 if percent else 1)


def is_missing(cell):
    return cell in ("", *CSV["na"]) if "na" in CSV else cell.lower() in MISSING_WORDS


def is_word(cell):
    """Whether a cell has no place in a column of numbers."""
    if is_missing(cell) or ("na" not in CSV and cell.lower() in MISSING_NUMBERS):
        return False
    return all(parse_number(cell, mark) is None for mark in ".,")


def shown_mark(key, cells):
    """The decimal mark of the first number that fits only one. A column of words shows none."""
    if key in map(column_key, CSV.get("text", ())):
        return None
    for cell in cells:
        marks = [mark for mark in ".," if ("." in cell or "," in cell) and parse_number(cell, mark) is not None]
        if len(marks) == 1:
            others = (cell for cell in set(cells) if not re.fullmatch(r"-?\d+([.,]\d+)?", cell))
            return None if any(map(is_word, others)) else marks[0]
    return None


def parse_columns(keys, table, lines, delimiter):
    """A column that does not show its decimal mark has that of the others. If they show none, 1,234 is an error."""
    shown = {key: CSV.get("decimal") or shown_mark(key, cells) for key, cells in table.items()}
    marks = set(shown.values()) - {None}
    usual = marks.pop() if len(marks) == 1 else None
    columns = {key: parse_column(key, table[key], lines, shown[key] or usual or ".") for key in keys}
    # Programs that group thousands with points part their cells with semicolons or tabs.
    doubtful = re.compile(r"\d[.,]\d" if delimiter in ";\t" else r"\d,\d")
    for key in keys:
        if not (shown[key] or usual or is_text(columns[key])):
            for line, cell in zip(lines, table[key]):
                if doubtful.search(cell):
                    raise ValueError(f'row {line}, column {key!r} holds {cell!r}, which has two readings; set CSV["decimal"]')
    return columns


def without_marked(values, mark):
    """A number that marks a missing value does so however it is written: -999 is also -999.0."""
    marked = {parse_number(word, mark) for word in CSV.get("na", ())} - {None}
    return np.where(np.isin(values, list(marked)), np.nan, values)


def parse_word(cell):
    return re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", cell)).replace("\xa0", " ")


def parse_column(key, cells, lines, mark):
    """Gives an array of floats, with NaN where a cell is missing, or of words, with None."""
    cells = [None if is_missing(cell) else cell for cell in cells]
    if key not in map(column_key, CSV.get("text", ())):
        if mark == "." and "_" not in "".join(filter(None, cells)):  # float() would take 1_2 for 12
            with suppress(ValueError):
                return without_marked(np.array([np.nan if cell is None else float(cell) for cell in cells]), mark)
        distinct = set(cells) - {None}
        numbers = {cell: parse_number(cell, mark) for cell in distinct}
        words = {cell for cell in distinct if numbers[cell] is None}
        strays = words if "na" in CSV else {word for word in words if word.lower() not in MISSING_NUMBERS}
        if not strays and len(words) < len(distinct):
            return without_marked(np.array([numbers.get(cell) for cell in cells], dtype=float), mark)
        is_stray = np.array([cell in strays for cell in cells])
        number_count = sum(numbers.get(cell) is not None for cell in cells)
        must_be_numbers = key in map(column_key, CSV.get("numbers", ()))
        if strays and (must_be_numbers or number_count >= is_stray.sum() or len(distinct - words) > len(strays)):
            row = is_stray.argmax()
            raise ValueError(f"row {lines[row]}, column {key!r} holds {cells[row]!r}, which is not a number")
    labels = {cell: parse_word(cell) for cell in set(cells) - {None}}
    return np.array([labels.get(cell) for cell in cells], dtype=object)`;

export const missingWords = String.raw`MISSING_WORDS = {"", "?", ".", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "\\n"}
MISSING_NUMBERS = {"none", "nil", "n.a.", "-", "--", "---", "\u2013", "\u2014"}  # only among numbers`;
