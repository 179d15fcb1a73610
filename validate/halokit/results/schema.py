"""The types of the keys that the tools read in a result file. Any key may be absent or null."""

import itertools
import math
from typing import Any, Dict, List, Sequence

from .. import BadInput
from .option_table import OPTIONS

SCHEMA = 1
Data = Dict[str, Any]  # a JSON object

# The shape of an object is a dict of its members' shapes, where ANY_KEY stands for every name.
# That of a list is a list of one shape. Any other is a kind: str, bool, int or float (both from
# zero up), or one of the three below, each spelled as a message names it.
ANY_KEY = "*"
POSITIVE = "a positive number"
UNBOUNDED = "a finite number"
NATURAL = "a count from 1 up"
KIND_NAMES = {str: "text", bool: "true or false", int: "a count", float: "a number from 0 up"}
WHOLE_KINDS = (int, NATURAL)
TYPES_OF = {
    str: (str,),
    bool: (bool,),
    **dict.fromkeys(WHOLE_KINDS, (int,)),
    **dict.fromkeys((float, POSITIVE, UNBOUNDED), (int, float)),
}

# Products and quotients of figures between these stay finite.
SMALLEST = 1e-100
LARGEST = 1e100
# Just short of the largest double.
LARGEST_FINITE = 1.7e308
# So many rows of a table stay in the processor's cache while each column is judged.
ITEMS_AT_ONCE = 500


def keys(kind: Any, names: str) -> Dict[str, Any]:
    """Members of one kind, whose names are separated by spaces."""
    return dict.fromkeys(names.split(), kind)


PROBE_LABELS = "variant buffers transport"
PROBE_ROW = {
    "bytes": int,
    **keys(float, "microseconds mb_per_s messages_per_s streaming_messages_per_s"),
    **keys(str, PROBE_LABELS),
}

EVENT = {
    "stage": str,
    "kernel": bool,
    **keys(int, "count messages message_bytes"),
    **keys(float, "seconds seconds_min seconds_mean flops flops_max bytes"),
}

TIMELINE = {"window_seconds": float, "fom": [UNBOUNDED]}

SUSPECT = {**keys(str, "kind host text"), "rank": int, "since_seconds": float, "anywhere": bool}

UNJUDGED = {**keys(str, "kind reason"), "ranks": [int]}

COPY = {
    "timeline": TIMELINE,
    "memory_bytes": float,
    **keys(str, "host processor device"),
    **keys(bool, "valid slow"),
    **keys(int, "first_rank ranks threads"),
    **keys(POSITIVE, "fom median_seconds"),
}

SHAPE = {
    **keys(bool, "valid complete"),
    **keys(str, "date failure parts"),
    "incomplete": keys(str, "cause detail"),
    "timeline": TIMELINE,
    "suspects": [SUSPECT],
    "unjudged": [UNJUDGED],
    **keys(UNBOUNDED, "product_error logging_cost"),
    "warnings": [str],
    "config": {
        **{name: option.kind for name, option in OPTIONS.items()},
        **keys(UNBOUNDED, "ksp_rtol ksp_atol ksp_divtol min_time stall_time"),
        **keys(NATURAL, "ranks its"),
        "mode": str,
    },
    "build": keys(str, "version commit source_hash frozen_hash compiler flags"),
    "machine": {
        **keys(str, "mpi processor architecture kernel device job_id"),
        "modules": [str],
        "nodes": int,
        "node_memory_bytes": float,
        "environment": {ANY_KEY: str},
        "placement": [{**keys(str, "host cpus device"), **keys(int, "rank threads copy")}],
    },
    "problem": keys(int, "rows nonzeros"),
    "balance": keys(int, "min_rank_nonzeros max_rank_nonzeros empty_ranks"),
    "halo": keys(int, "messages message_bytes max_rank_neighbours off_node_bytes"),
    "plan": {
        **keys(int, "messages message_bytes max_rank_nonzeros max_rank_neighbours"),
        **keys(float, "bytes_per_iteration off_node_bytes max_node_off_node_bytes"),
        **keys(float, "max_rank_bytes max_rank_device_bytes"),
        "layout": str,
        "exact": bool,
    },
    "projection": {
        **keys(POSITIVE, "fom low high gb_per_s_a_node"),
        "unit": str,
        "assumptions": [str],
        "terms": {ANY_KEY: float},
        "scales": {ANY_KEY: POSITIVE},
        "cache_bytes": float,
    },
    "layout": {"name": str, "block_size": int, **keys(float, "bytes_per_nonzero set_up_seconds")},
    "renumbering": {
        **keys(int, "halo_bytes_before halo_bytes_after dense_rows"),
        **keys(float, "mean_distance_before mean_distance_after"),
    },
    "solve": {
        "iterations": int,
        "reason": str,
        "repeatable": bool,
        "residual_history": [UNBOUNDED],
        **keys(UNBOUNDED, "final_residual true_residual residual_rounding error_norm"),
    },
    "seconds": {
        "samples": [POSITIVE],
        **keys(POSITIVE, "median min max"),
        **keys(float, "spread set_up set_up_iterations"),
    },
    "fom": {"value": POSITIVE, "unit": str},
    "rates": keys(float, "dof_iterations_per_s gflop_per_s gb_per_s"),
    "cpu_time": keys(float, "seconds wall_seconds least_share"),
    "memory": keys(float, "total_peak_bytes max_rank_peak_bytes"),
    "energy": {
        "source": str,
        **keys(float, "node_joules node_mean_watts node_peak_watts"),
        **keys(float, "device_joules device_mean_watts device_peak_watts"),
    },
    "roofline": {
        **keys(float, "ceiling_gb_per_s read_gb_per_s triad_gb_per_s"),
        **keys(float, "share working_set_bytes cache_bytes"),
        "kernels": {ANY_KEY: {**keys(float, "bytes flops gb_per_s share"), "seconds": POSITIVE}},
    },
    "events": {ANY_KEY: EVENT},
    "per_node": {**keys(float, "spread scatter limit"), "copies": [COPY]},
    "probes": {ANY_KEY: [PROBE_ROW]},
    "findings": [{"text": str}],
}


def column_of(rows: Sequence[Data], key: str, default: Any = None) -> List[Any]:
    return [row.get(key, default) for row in rows]


def fits(value: Any, kind: Any) -> bool:
    # isinstance would take True for a number.
    if type(value) not in TYPES_OF[kind]:
        return False

    if kind in (str, bool):
        return True
    if kind == UNBOUNDED:
        return bool(abs(value) <= LARGEST_FINITE)
    if value == 0:
        return kind not in (POSITIVE, NATURAL)
    return bool(SMALLEST <= value <= LARGEST)


def conform_object(members: Any, shape: Dict[str, Any], where: str) -> None:
    if not isinstance(members, dict):
        raise BadInput(f"{where} is not an object")

    for key, value in list(members.items()):
        inner = shape.get(key, shape.get(ANY_KEY))
        if inner is None:
            continue  # no tool reads this key
        if value is None:
            del members[key]
            continue
        if not isinstance(inner, (dict, list)) and fits(value, inner):
            continue

        # Some JSON tools rewrite the count 8 as 8.0.
        if inner in WHOLE_KINDS and isinstance(value, float) and value.is_integer():
            members[key] = int(value)
        conform(members[key], inner, f"{where}.{key}" if where else key)


def all_fit(values: Sequence[Any], shape: Any) -> bool:
    """The quick way through a long list. False leaves the values to be judged one by one."""
    if not values:
        return True

    types = set(map(type, values))
    if isinstance(shape, dict):
        return types == {dict} and conform_table(values, shape)
    if isinstance(shape, list):
        return types == {list} and all_fit(list(itertools.chain(*values)), shape[0])
    if shape in (str, bool):
        return types == {shape}

    # Between the ends there may hide a NaN, or beside a zero a number that is too small.
    if types == {float} and not any(map(math.isnan, values)):
        least = min(values)
        return (least > 0 or shape == UNBOUNDED) and fits(least, shape) and fits(max(values), shape)
    return types == {int} and fits(min(values), shape) and fits(max(values), shape)


def conform_table(rows: Sequence[Data], shape: Dict[str, Any]) -> bool:
    """Whether rows with the same keys conform, judged a column at a time.

    A placement has a row for every rank.
    """
    names = list(rows[0])
    if ANY_KEY in shape or set(map(len, rows)) != {len(names)}:
        return False

    for name in names:
        try:
            column = [row[name] for row in rows]
        except KeyError:
            return False

        if name not in shape or all_fit(column, shape[name]):
            continue
        if column.count(None) < len(rows):
            return False
        for row in rows:
            del row[name]
    return True


def conform_list(items: Any, item_shape: Any, where: str) -> None:
    if not isinstance(items, list):
        raise BadInput(f"{where} is not a list")

    for start in range(0, len(items), ITEMS_AT_ONCE):
        batch = items[start : start + ITEMS_AT_ONCE]
        if all_fit(batch, item_shape):
            continue

        for index, item in enumerate(batch, start):
            if item is None and item_shape == UNBOUNDED:
                continue  # a solve may end in NaN, which is written as null
            conform(item, item_shape, f"{where}[{index}]")


def conform(value: Any, shape: Any = SHAPE, where: str = "") -> None:
    """Refuses a value of the wrong type, and drops the nulls among an object's known keys."""
    if isinstance(shape, dict):
        conform_object(value, shape, where)
    elif isinstance(shape, list):
        conform_list(value, shape[0], where)
    elif not fits(value, shape):
        raise BadInput(f"{where} is {value!r:.40}, not {KIND_NAMES.get(shape, shape)}")
