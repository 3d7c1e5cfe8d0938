"""The largest inputs that are accepted. Past one of them, the input is refused at once.

The values are judgements and not measurements: round numbers well above real use, so that a mistake or a hostile file
gives an error before it exhausts the time or the memory. docs/reference/performance.md lists them.
"""

# The config

MAX_CONFIG_BYTES = 1 * 2**20
MAX_STUDIES = 100
MAX_FITS_PER_CONFIG = 1_000_000
"""The most fits over all studies, counting those inside each parameter search."""

# A study

MAX_MODELS = 200
"""The most models in a study, and also the most baselines."""
MAX_SEGMENTS = 200
MAX_SCENARIOS = 100
MAX_CLASSES = 100
MAX_ARMS = 30
MAX_SEARCH_POINTS = 10_000
"""The most combinations of parameters in one model's search."""
MAX_QUANTILES = 100
MAX_VOLUME = 1e15
"""The largest count of rows in real use, and the bound on one row's weight or count."""
MIN_PROPENSITY = 1e-6
"""The smallest propensity of either arm of an experiment, other than 0. A row is weighted by the inverse of it."""

# Its extensions

MAX_EXTENSIONS = 50
"""The most metrics of the user's own in a study, and also the most checks and the most exhibits."""
MAX_EXHIBIT_ROWS = 1_000
MAX_EXHIBIT_COLUMNS = 50
MAX_EXHIBIT_CHARACTERS = 10_000
"""The longest text that an exhibit may return."""

# Its validation

MAX_FOLDS = 10_000
"""The most cross-validation folds, or windows of a forecast."""
MAX_FITS_PER_STUDY = 100_000
"""The most fits in one study."""
MAX_COPIED_ROWS = 1_000_000_000
"""The most rows over all outer folds and repeats, each of which has its own copy of the development rows."""
MAX_GAP = 1e18
"""The bound on `validation.gap`, where that is a number."""

# A forecast

MAX_SERIES = 1_000_000
MAX_FILLED_ROWS = 30_000_000
"""The most rows once the periods that a series lacks are filled with zeros."""

# A table

MAX_COLUMNS = 10_000
MAX_CATEGORIES = 5_000_000
"""The most distinct values in a column of text."""
MAX_MAGNITUDE = 1e100
"""The bound on a number's absolute value. Its square, summed over any table, is still finite."""
MAX_ROW_BYTES = 4 * 2**20
"""The longest row of a CSV file."""

# A compressed file

MAX_WORKBOOK_UNPACKED_BYTES = 2 * 2**30
MAX_SPARSE_SHEET_CELLS = 10_000_000
"""The most cells in the rectangle around a sheet's values, if nine tenths are empty. The reader holds it whole."""
GZIP_BYTES_ALWAYS_ALLOWED = 256 * 2**20
"""The size that any gzip file may expand to, however small it is."""
MAX_GZIP_RATIO = 100
"""How many times its own size a gzip file may expand to, where that is more."""
MAX_GZIP_UNPACKED_BYTES = 8 * 2**30
"""The size that no gzip file may expand beyond."""

# An expression

MAX_EXPRESSION_CHARACTERS = 10_000
MAX_EXPRESSION_DEPTH = 50

# Past these two, the input is not refused but handled in a cheaper way. They trade precision for time and memory.

MAX_EXPANDED_ROWS = 2_000_000
"""The most rows that a table of counts is expanded to. Past it, a common row gets fewer copies with larger weights."""
MAX_SEARCHED_BYTES = 100 * 2**20
"""The largest file whose values are searched for the rows' time and group. A larger one is searched by its headers."""
