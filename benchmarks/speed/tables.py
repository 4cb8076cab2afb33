"""Markdown tables, printed a row at a time."""


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    shown = ("" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def duration(seconds):
    if seconds >= 0.1:
        return f"{seconds:.{1 if seconds >= 10 else 2}f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"
