"""Runs `meter.py LIMIT COMMAND...`, and ends its standard error with the status, times and peak memory.

A process inherits its parent's peak memory, so commands are started from this small one.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time

limit, *command = sys.argv[1:]
began = time.perf_counter()
child = subprocess.Popen(command, process_group=0)


def stop(*_):
    os.killpg(child.pid, signal.SIGKILL)


signal.signal(signal.SIGINT, stop)
timer = threading.Timer(float(limit), stop)
timer.start()
_, status, usage = os.wait4(child.pid, 0)
figures = [status, time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024]
timer.cancel()
print("\n" + json.dumps(figures), file=sys.stderr)
