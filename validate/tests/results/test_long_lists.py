"""Long lists are judged a column at a time, which must miss nothing."""

import math
import re

import pytest
from halokit import BadInput
from halokit.results.files import json_in
from halokit.results.schema import ITEMS_AT_ONCE, conform

LATE = ITEMS_AT_ONCE + 7


def copies():
    return [
        {"host": "n", "ranks": 4, "fom": 2.5, "device": None, "timeline": {"fom": [1, 2]}}
        for _ in range(2 * ITEMS_AT_ONCE + 1)
    ]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("fom", value) for value in (math.nan, math.inf, 0.0, -1.0, 1e-200, True, "2")),
        *(("ranks", value) for value in (-1, 1.5, True, [4])),
        *(("timeline", value) for value in ([], {"fom": 1}, {"fom": [1, "2"]})),
        ("host", 7),
        ("device", 7),
        ("valid", 1),
    ],
)
def test_one_bad_value_is_found_and_placed(key, value):
    rows = copies()
    rows[LATE][key] = value
    with pytest.raises(BadInput, match=re.escape(f"per_node.copies[{LATE}].{key}")):
        conform({"per_node": {"copies": rows}})


def test_nulls_go_and_keys_may_come_in_any_order():
    rows = copies()
    rows[LATE] = dict(reversed(rows[LATE].items())) | {"device": "GPU", "ranks": 4.0}
    conform({"per_node": {"copies": rows}})
    assert [index for index, row in enumerate(rows) if "device" in row] == [LATE]
    assert {type(row["ranks"]) for row in rows} == {int}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("gap", ["", " ", "\r\n\t"])
@pytest.mark.parametrize("text", ["", r"\":"])
def test_a_key_that_appears_twice_is_found_however_it_is_spaced(encoding, gap, text):
    row = f'[{{"host"{gap}: "{text}", "rank": 1}}]'
    assert json_in(row.encode(encoding)) == [{"host": text.lstrip("\\"), "rank": 1}]
    with pytest.raises(ValueError, match="'host' appears twice"):
        json_in(row.replace("rank", "host").encode(encoding))
