"""Sizes far above real use. They bound the memory that one event can take."""

LONGEST_ID = 8_192  # characters
LARGEST_LINK = 10_000  # members in one event
MOST_ATTRIBUTES = 100  # in one event
MOST_FEATURES = 1_000  # in one event
LARGEST_FEATURE = 1e100  # so that sums of squares stay finite
LONGEST_LINE = 4 << 20  # characters of CSV, bytes of JSON
LARGEST_MESSAGE = 16 << 20  # bytes
MOST_LINES = 100_000  # in a message

LINE_TOO_LONG = f"the line is longer than the limit of {LONGEST_LINE >> 20} MiB"
