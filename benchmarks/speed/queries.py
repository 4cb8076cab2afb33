"""Timing one call on a loaded log, in Python or over HTTP."""

import multiprocessing
import re
import subprocess
import time
from functools import cache

import pandas as pd
import polars as pl
import pyarrow.csv
import requests

from asound_stream import Detector, GroupFinder
from benchmarks.speed.runs import ASOUND, LIMIT
from benchmarks.speed.tables import duration

OVER = f"over {LIMIT} s"
FRAMES = {
    "pandas": pd.read_csv,
    "Polars": pl.read_csv,
    "Arrow": pyarrow.csv.read_csv,
    "a list of dicts": lambda path: pl.read_csv(path).to_dicts(),
}


@cache
def interpreter():
    """A process of its own, since nothing else can stop a kernel at the limit."""
    return multiprocessing.get_context("spawn").Pool(1)


def in_python(timer, *arguments):
    try:
        return duration(interpreter().apply_async(timer, arguments).get(LIMIT))
    except multiprocessing.TimeoutError:
        interpreter().terminate()
        interpreter.cache_clear()
        return OVER


def querying(path, settings, query, arguments):
    learner = Detector(**settings) if hasattr(Detector, query) else GroupFinder(follow=False)
    learner.learn_many(pl.read_csv(path))
    learner.checkpoint()
    began = time.perf_counter()
    getattr(learner, query)(*arguments)
    return time.perf_counter() - began


def learning(path, settings, kind):
    detector, frame = Detector(**settings), FRAMES[kind](path)
    began = time.perf_counter()
    detector.learn_many(frame)
    detector.checkpoint()
    return time.perf_counter() - began


def over_http(words, route):
    command = [ASOUND, "serve", *words, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, requests.Session() as client:
        client.trust_env = False  # no proxy
        try:
            url, deadline = re.search(r"http://\S+", server.stderr.readline())[0], time.monotonic() + LIMIT
            while client.get(f"{url}/api/status", timeout=LIMIT).json()["health"]["state"] != "complete":
                if time.monotonic() > deadline:
                    return OVER
                time.sleep(0.2)
            began = time.perf_counter()
            client.get(f"{url}/api/{route}", timeout=LIMIT).raise_for_status()
            return duration(time.perf_counter() - began)
        except requests.Timeout:
            return OVER
        finally:
            server.kill()
