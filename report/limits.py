"""Sizes past which input is refused at once. They stand well above real use; docs/config.md lists them."""

CONFIG_BYTES = 1 << 20
STUDIES = 100
MODELS = 200
SEARCH_POINTS = 10_000
FITS = 100_000
CLASSES = 100
SERIES = 1_000_000
FILLED_ROWS = 30_000_000
ROW_BYTES = 4 << 20
COLUMNS = 10_000
CATEGORIES = 5_000_000
# Its square, summed over any table, is still finite.
MAGNITUDE = 1e100
EXPRESSION_CHARACTERS = 10_000
EXPRESSION_DEPTH = 50
WORKBOOK_UNPACKED_BYTES = 2 << 30
