import csv
import gzip
import io
import json
import os
import sys
import tracemalloc
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asound_stream import BadInput
from asound_stream.events.limits import LONGEST_LINE
from asound_stream.files import Layout, read, text
from asound_stream.settings import Settings

CLEAN = "entity,affiliation,time\nZoë,NA,1\n007,null,2\n"
EXPECTED = [("Zoë", "NA", 1), ("007", "null", 2)]
JSON_LINES = '{"entity":"Zoë","affiliation":"NA","time":1}\n{"entity":"007","affiliation":"null","time":2}'
seeded = settings(derandomize=True, max_examples=150, deadline=None)


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def batches(content, *, skip=False, window=None, **layout):
    with pytest.MonkeyPatch.context() as patch:
        data = content.encode() if isinstance(content, str) else content
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        yield from read(["-"], Settings.parse(window=window), Layout(**layout), skip_bad_rows=skip)


def rows(found):
    return [
        (row["entity"], row["affiliation"], row["time"] and row["time"] / 10**6)
        for batch in found
        for row in batch.events.to_pylist()
    ]


def rejects(found):
    return [(int(each.place.split()[-1]), each.reason) for batch in found for each in batch.rejects]


@pytest.fixture(params=[7, text.BLOCK], ids=["tiny blocks", "one block"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", request.param)


PARQUET = parquet({"entity": ["Zoë", "007"], "affiliation": ["NA", "null"], "time": [1, 2], "x": [[], [1]]})
SAME_LOG = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "all quoted": '"entity","affiliation","time"\n"Zoë","NA","1"\n"007","null","2"\n',
    "no-break spaces": CLEAN.replace("null", "null\u00a0"),
    "padded": CLEAN.replace(",", " , "),
    "fixed width": CLEAN.replace("NA", "NA \0\0"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "title": "\nShares, March\n,,\nsep=,\n" + CLEAN,
    "header case": ' Time ,note,"ENTITY",Affiliation\n1,"a,\n""b""",Zoë,NA\n2,5" disk,"007",null\n',
    "empty rows": CLEAN.replace("\n", '\n\n,,\n  \n"","",""\n'),
    "joined files": "\ufeffentity,affiliation,time\nZoë,NA,1\n\ufeffentity,affiliation,time\n007,null,2\n",
    "coortweet": "object_id,account_id,content_id,timestamp_share\nNA,Zoë,a,1\nnull,007,b,2\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "json": JSON_LINES,
    "json from windows": "\ufeff\r\n" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "gzipped json": gzip.compress(JSON_LINES.encode()),
    "parquet": PARQUET,
    "gzipped parquet": gzip.compress(PARQUET),
}


@pytest.mark.parametrize("form", SAME_LOG)
def test_the_same_log_saved_in_many_ways(form, any_block_size):
    found = list(batches(SAME_LOG[form]))
    assert rows(found) == EXPECTED
    assert sum(batch.blank for batch in found) == 0


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("content", [CLEAN, JSON_LINES], ids=["csv", "json"])
def test_another_encoding_needs_its_flag(content, encoding, any_block_size):
    with pytest.raises(BadInput, match="--encoding"):
        list(batches(content.encode(encoding)))
    assert rows(batches(content.encode(encoding), encoding=encoding)) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "who,what,start,link\nann,x,1,y\n",
        '{"who": "ann", "what": "x", "start": 1, "link": "y"}',
        parquet({"who": ["ann"], "what": ["x"], "start": [1], "link": ["y"]}),
    ],
    ids=["csv", "json", "parquet"],
)
def test_flags_name_other_columns(content):
    assert rows(batches(content, entity="who", affiliation="what", time="start")) == [("ann", "x", 1)]
    (batch,) = batches(content, entity="who", link="what", time="start")
    assert batch.events.select(["kind", "affiliation"]).to_pylist() == [{"kind": 1, "affiliation": "x"}]
    with pytest.raises(BadInput, match="named 'when'"):
        list(batches(content, entity="who", affiliation="what", time="when"))


def test_the_coordination_network_toolkits_form():
    content = (
        "message_id,user_id,username,repost_id,reply_id,message,timestamp,urls\n"
        "1,u1,ann,,,hi,1.5,\"['http://a/1,2', 'http://b']\"\n"
        "2,u2,bo,1,,hi,2,[]\n"
        "3,u3,cy,,,hi,3,http://b http://c[]\n"
        "4,u4,di,,1,hi,4,\n"
    )
    urls = [
        ("u1", "http://a/1,2", 1.5),
        ("u1", "http://b", 1.5),
        ("u3", "http://b", 3),
        ("u3", "http://c[]", 3),
    ]
    (batch,) = batches(content)
    assert (rows([batch]), batch.blank) == ([*urls[:2], ("u2", "1", 2), *urls[2:]], 1)
    assert rows(batches(content, affiliation="urls")) == urls
    assert rows(batches(content, affiliation="repost_id", entity="username")) == [("bo", "1", 2)]


FLAWED = (
    b"A title\n\nentity,affiliation,time,note\n"
    b'a,x,1,"two\nlines"\n\n'
    b"b,x,soon,\n"  # line 7
    b"c,,3,\n"
    b"d,x\n"
    b",x,4,\n"
    b'e,x,5,"never closed\n'
    b"f,x,6,\n"
    b"Zo\xeb,x,7,\n"
    b"1.23457E+17,x,8,\n"
    b'g,x,9,"fine"\n'
)


def test_a_bad_row_stops_the_run_after_the_rows_before_it(any_block_size):
    found = []
    with pytest.raises(BadInput, match="standard input line 7: time 'soon'"):
        for batch in batches(FLAWED):
            found += rows([batch])
    assert found == [("a", "x", 1)]


def test_skipped_rows_are_listed_with_their_true_lines(any_block_size):
    found = list(batches(FLAWED, skip=True))
    assert rows(found) == [("a", "x", 1), ("f", "x", 6), ("g", "x", 9)]
    causes = {7: "soon", 9: "has 2", 10: "entity is missing", 11: "quote", 13: "--encoding", 14: "rounded"}
    for (line, reason), (expected_line, cause) in zip(rejects(found), causes.items(), strict=True):
        assert line == expected_line and cause in reason
    assert [each.raw for batch in found for each in batch.rejects][4] == b"Zo\xeb,x,7,"
    assert sum(batch.blank for batch in found) == 1


def test_bad_rows_in_json_and_parquet(any_block_size):
    found = list(batches("\n" + JSON_LINES.replace("\n", "\n\n{oops\n"), skip=True))
    assert (rows(found), [line for line, _ in rejects(found)]) == (EXPECTED, [4])
    with pytest.raises(BadInput, match="row 2: the entity is missing"):
        list(batches(parquet({"entity": ["a", None], "affiliation": ["x", "y"]})))


REFUSALS = {
    "line 2: .* are 'user', 'item'. Choose with --entity and --affiliation": "Title\nuser,item\na,b\n",
    "named 'time'.* --time": "entity,affiliation\na,b\n",
    "--separator": "entity affiliation time\na b 1\n",
    "2 columns are named 'entity'": "entity,entity,affiliation\n",
    "named 'start'": "entity,affiliation,end\n",
    "--affiliation or --link": "entity,affiliation,link,time\na,b,c,1\n",
    "line 2: .*--time-format day-first": "entity,affiliation,time\na,b,01/02/2026\n",
    "--time-format serial": "entity,affiliation,time\na,b,46082.5\na,b,46090\n",
    "a date .--time-format year-first": "entity,affiliation,time\na,b,20260301\n",
    "one event on each line": '[{"entity": "a"}]',
    "line 2: JSON Lines": "# exported\n" + JSON_LINES,
    "line 2: .*row of units": "entity,affiliation,time\n(id),[url],\na,b,1\n",
    "line 2: .*dashes under the header": "entity;affiliation;time\n------;-----------;----\na;b;1\n",
    "workbook": b"PK\x03\x04....",
    "cut short": gzip.compress(CLEAN.encode())[:-12],
    "Parquet file cannot be read": PARQUET[:-12],
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause(cause):
    with pytest.raises(BadInput, match=cause):
        list(batches(REFUSALS[cause], window="60s"))


def test_seconds_that_only_sometimes_look_like_dates():
    assert rows(batches("entity,affiliation,time\na,b,46082\na,b,140400\n")) == [
        ("a", "b", 46082),
        ("a", "b", 140400),
    ]


def test_only_the_first_row_can_be_units(any_block_size):
    found = list(batches("entity,affiliation\n-,-\n-,[deleted]\n", skip=True))
    assert (rows(found), [line for line, _ in rejects(found)]) == ([("-", "[deleted]", None)], [2])


@pytest.mark.parametrize("last", ["7200000", "7200000.0", "7.2e6"])
def test_times_from_a_logs_own_start_get_a_notice_until_a_flag_gives_their_unit(last, caplog):
    content = f"entity,affiliation,time\na,x,0\nb,x,{last}\n"
    assert rows(batches(content, window="60s", time_format="milliseconds"))[1] == ("b", "x", 7_200)
    assert rows(batches(content, window="60s", time_format="epoch")) == rows(batches(content))
    assert not caplog.messages
    assert rows(batches(content, window="60s"))[1] == ("b", "x", 7_200_000)
    (notice,) = caplog.messages
    assert "2,000.0 hours" in notice and "--time-format milliseconds" in notice


LONG_IDS = [123456789012345678, 123456789012345679]


@pytest.mark.parametrize(
    "content",
    [
        "entity,affiliation\n" + "".join(f"{id},x\n" for id in LONG_IDS),
        "\n".join(json.dumps({"entity": id, "affiliation": "x"}) for id in LONG_IDS),
        parquet({"entity": LONG_IDS, "affiliation": ["x", "x"]}),
    ],
    ids=["csv", "json", "parquet"],
)
def test_long_numbers_stay_different_ids(content):
    assert [entity for entity, *_ in rows(batches(content))] == list(map(str, LONG_IDS))


@pytest.mark.parametrize("content", ["", "\n", "entity,affiliation\n"])
def test_no_rows_is_no_error(content):
    assert list(batches(content)) == []


@pytest.mark.parametrize("content", [CLEAN, JSON_LINES], ids=["csv", "json"])
def test_a_line_past_the_limit_is_rejected_without_being_held(content):
    before, _, last = content.rstrip().rpartition("\n")
    found = list(batches(f"{before}\n{'x' * 3 * LONGEST_LINE}\n{last}", skip=True))
    (reject,) = [each for batch in found for each in batch.rejects]
    assert rows(found) == EXPECTED
    assert "longer than the limit" in reject.reason
    assert len(reject.raw) <= LONGEST_LINE + text.BLOCK


def test_a_small_gzip_file_cannot_fill_memory():
    content = gzip.compress(b"entity,affiliation\n") + gzip.compress(b"x" * LONGEST_LINE) * 50
    tracemalloc.start()
    try:
        ((line, reason),) = rejects(batches(content, skip=True))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert line == 2 and "longer than the limit" in reason
    assert peak < 16 * LONGEST_LINE


def test_since_is_included_and_until_is_not():
    content = "entity,affiliation,time\n" + "".join(f"a,x,{second}\n" for second in range(1, 6))
    assert rows(batches(content, since=2_000_000, until=4_000_000)) == [("a", "x", 2), ("a", "x", 3)]
    assert rows(batches('{"forget": "a", "time": 9}', until=4_000_000)) == [("a", None, 9)]


def test_several_files_are_one_stream(tmp_path):
    paths = [tmp_path / name for name in ("clean", "gzip", "parquet")]
    for path, content in zip(paths, (CLEAN.encode(), SAME_LOG["gzip"], PARQUET), strict=True):
        path.write_bytes(content)
    reports = []
    assert (
        rows(read(paths, Settings(), Layout(), progress=lambda *each: reports.append(each))) == EXPECTED * 3
    )
    total = sum(path.stat().st_size for path in paths)
    assert reports == sorted(reports) and reports[-1] == (total, total)
    with pytest.raises(BadInput, match="absent: No such file"):
        next(read([*paths, tmp_path / "absent"], Settings(), Layout()))


@pytest.mark.timeout(30)
@pytest.mark.parametrize(
    ("header", "line"), [("entity,affiliation\n", "%s,x\r\n"), ("", '{"entity": "%s", "affiliation": "x"}\n')]
)
def test_a_pipe_yields_each_line_as_it_arrives(header, line, monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w", buffering=1) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        stream = read(["-"], Settings(), Layout())
        pipe.write(header)
        for names in (["ann"], ["bo"], ["cy"] * 100):
            pipe.write("".join(line % name for name in names))
            assert next(stream).events["entity"].to_pylist() == names


CELLS = st.text('ab,;"\n é\ufeff', min_size=1, max_size=6).filter(lambda cell: cell == cell.strip())


@seeded
@given(st.lists(st.tuples(CELLS, CELLS), max_size=6), st.sampled_from(",;"), st.integers(5, 80))
def test_what_a_csv_writer_wrote_reads_back(pairs, separator, block):
    file = io.StringIO()
    lines = [("entity", "affiliation"), *((f"e{a}", b) for a, b in pairs), ("one", "too", "many")]
    csv.writer(file, delimiter=separator).writerows(lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK", block)
        found = list(batches(file.getvalue(), skip=True))
    assert [row[:2] for row in rows(found)] == lines[1:-1]
    assert [line for line, _ in rejects(found)] == [file.getvalue().count("\n")]


@seeded
@given(st.text('a1," \n', max_size=40), st.integers(1, 20))
def test_blocks_change_nothing_however_bad_the_rows(body, block):
    whole = list(batches("entity,affiliation\n" + body, skip=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK", block)
        parts = list(batches("entity,affiliation\n" + body, skip=True))
    assert (rows(parts), rejects(parts)) == (rows(whole), rejects(whole))
    assert sum(batch.blank for batch in parts) == sum(batch.blank for batch in whole)


def test_many_plain_json_lines_keep_their_numbers_and_flags(monkeypatch):
    line = '{"entity": "a", "affiliation": "x", "time": 5000}\n'
    monkeypatch.setattr(text, "BLOCK", 300 * len(line))
    found = list(batches(line * 900 + "{oops\n", skip=True))
    assert (rows(found), [number for number, _ in rejects(found)]) == ([("a", "x", 5000)] * 900, [901])
    assert rows(batches(line * 900, time_format="milliseconds")) == [("a", "x", 5)] * 900


@seeded
@given(st.sampled_from(sorted(SAME_LOG)), st.integers(0, 1000), st.binary(min_size=1, max_size=8))
def test_damaged_files_give_valid_events_or_bad_input(form, at, junk):
    content = SAME_LOG[form] if isinstance(SAME_LOG[form], bytes) else SAME_LOG[form].encode()
    at %= len(content)
    with suppress(BadInput):
        for batch in batches(content[:at] + junk + content[at + len(junk) :], skip=True):
            batch.events.validate(full=True)
            assert batch.events["entity"].null_count == 0
