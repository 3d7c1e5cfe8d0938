"""Sizes past which input is refused at once. They stand well above real use; docs/config.md lists them."""

CONFIG_BYTES = 1 << 20
STUDIES = 100
MODELS = 200
SEARCH_POINTS = 10_000
FOLDS = 10_000
FITS = 100_000
# With those inside a search, over all studies.
ALL_FITS = 1_000_000
# Each outer fold and each repeat has its own copy of the development rows.
COPIED_ROWS = 1_000_000_000
SEGMENTS = 200
SCENARIOS = 100
QUANTILES = 100
VOLUME = 1e15
GAP = 1e18
# Of either arm of an experiment, unless it is 0. A row counts for its inverse.
LEAST_PROBABILITY = 1e-6
# A table of counts is written out to so many rows. Past that, the copies of a common row are fewer and weigh more.
WRITTEN_OUT = 2_000_000
ARMS = 30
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
# Of the rectangle around a sheet's cells, which its reader holds whole, where nine tenths of it are empty.
SPARSE_SHEET_CELLS = 10_000_000
# A gzip file may expand to the first size whatever its own, and to so many times its own up to the last.
GZIP_ANY_BYTES, GZIP_TIMES, GZIP_BYTES = 256 << 20, 100, 8 << 30
# Of files that are searched by their values for the rows' date and owner. Larger ones are searched by their headers.
BYTES_SEARCHED = 100 * 2**20
