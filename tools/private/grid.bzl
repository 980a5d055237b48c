"""Builds lists of grid rows. A row is a dict."""

visibility(["//tests/...", "//tools/..."])

def _product(*row_lists, **axes):
    """Every combination of one row from each list and one value of each keyword."""
    for key, values in axes.items():
        if type(values) not in ("list", "tuple", "range") or not values:
            fail("grid.product: '%s' must be a list of values, but is %r" % (key, values))
    factors = list(row_lists) + [[{key: value} for value in values] for key, values in axes.items()]
    rows = [{}]
    for factor in factors:
        for row in rows:
            for other in factor:
                twice = [key for key in other if key in row]
                if twice:
                    fail("grid.product: the rows %r and %r both set '%s'" % (row, other, twice[0]))
        rows = [row | other for row in rows for other in factor]
    return rows

def _zip(**columns):
    """Row i takes the i-th value of each keyword."""
    lengths = {key: len(values) for key, values in columns.items()}
    if len({length: None for length in lengths.values()}) != 1:
        fail("grid.zip: the lists must be equally long, but their lengths are %r" % lengths)
    return [dict(zip(columns.keys(), values)) for values in zip(*columns.values())]

def _update(rows, **values):
    """The rows, with these keys set."""
    return [row | values for row in rows]

def _exclude(rows, **values):
    """The rows, without those that have all these values."""
    kept = [row for row in rows if any([row.get(key) != value for key, value in values.items()])]
    if len(kept) == len(rows):
        fail("grid.exclude: no row matches %r" % values)
    return kept

grid = struct(exclude = _exclude, product = _product, update = _update, zip = _zip)
