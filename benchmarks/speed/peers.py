"""The batch tools that asound is timed against. Each reads a CSV log and prints how many pairs it finds.

Run as a script, so that no peer pays for importing asound or another peer.
"""

import sys
from pathlib import Path

THREADS, WINDOW, SHARED = 2, 60, 3


def self_join(path, start, end, bucket):
    """Pairs whose spans overlap at SHARED affiliations or more.

    Two spans overlap when the later starts inside the earlier. So each span is copied to the buckets that
    it covers, and meets only the spans that start in them.
    """
    import duckdb

    columns = f"hash(entity) entity, hash(affiliation) place, {start} t0, {end} t1"
    duckdb.read_csv(path).select(columns).create("log")
    duckdb.sql(f"""
        create table spans as
        with busy as (select entity, row_number() over () who from log group by 1 having count(*) >= {SHARED})
        select who, place, t0, t1 from log join busy using (entity) order by place
    """)
    # Joining twice is quicker than counting the distinct places of pairs that meet too seldom to matter.
    return duckdb.sql(f"""
        with covered as (select *, unnest(generate_series(t0 // {bucket}, t1 // {bucket})) bucket from spans),
        met as not materialized (
            select (least(early.who, late.who) << 32) + greatest(early.who, late.who) pair, early.place
            from covered early join spans late
            on early.place = late.place and early.bucket = late.t0 // {bucket}
            where late.t0 between early.t0 and early.t1 and early.who != late.who
        ),
        often as (select pair from met group by pair having count(*) >= {SHARED})
        select count(*) from (
            select pair from met semi join often using (pair)
            group by pair having count(distinct place) >= {SHARED}
        )
    """).fetchall()[0][0]


def duckdb_social(path):
    return self_join(path, "time", f"time + {WINDOW}", WINDOW)


def duckdb_careers(path):
    # In days since 1970. Open stints end on the log's last day.
    start, end = "start - date '1970-01-01'", """coalesce("end", date '2020-01-01') - date '1970-01-01'"""
    return self_join(path, start, end, bucket=730)


def sparse_dot_topn(path):
    import numpy as np
    import polars as pl
    from scipy.sparse import csr_matrix
    from sparse_dot_topn import sp_matmul_topn

    log = pl.read_csv(path)
    user, item = (
        log[name].cast(pl.Categorical(pl.Categories(name))).to_physical().to_numpy() for name in log.columns
    )
    picks = csr_matrix((np.ones(len(log), np.float32), (user, item)))
    picks.data = np.log(picks.shape[0] / picks.getnnz(axis=0), dtype=np.float32)[picks.indices]
    lengths = np.sqrt(np.add.reduceat(picks.data**2, picks.indptr[:-1]))
    picks.data /= lengths.repeat(picks.getnnz(axis=1))
    return sp_matmul_topn(picks, picks.T.tocsr(), top_n=10, threshold=0.3, n_threads=THREADS).nnz


def toolkit(path):
    import csv
    import sqlite3
    import tempfile

    from coordination_network_toolkit import compute_networks, preprocess

    with tempfile.TemporaryDirectory() as folder, Path(path).open() as log:
        database, rows = f"{folder}/shares.db", csv.reader(log)
        next(rows)
        reposts = ((at, who, who, post, "", "", time, []) for at, (who, post, time) in enumerate(rows))
        preprocess.preprocess_data(database, reposts)
        compute_networks.compute_co_retweet_parallel(database, WINDOW, THREADS, SHARED)
        return sqlite3.connect(database).execute("select count(*) from co_retweet_network").fetchone()[0]


if __name__ == "__main__":
    print(globals()[sys.argv[1]](sys.argv[2]))
