site_name: model-report
site_description: Is this model worth deploying, at what threshold, and how sure are we?
use_directory_urls: false

theme:
  name: material
  font: false  # The site then asks nothing of any other server.
  palette:
    primary: white
    accent: blue
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight

extra_css:
  - site.css

hooks:
  - scripts/manual/site.py

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Reading the report:
      - Page one: reading-the-report.md
      - Findings: findings.md
      - Glossary: glossary.md
  - Guides:
      - A model that you already have: guides/own-model.md
      - From a notebook: guides/notebook.md
      - A threshold by cost: guides/threshold.md
      - Decisions without prices: guides/no-prices.md
      - Limited capacity: guides/capacity.md
      - Vendors and cascades: guides/vendors.md
      - Several classes: guides/classes.md
      - Amounts and rates: guides/regression.md
      - A forecast: guides/forecast.md
      - An experiment: guides/experiment.md
      - Outcomes that take time: guides/time-to-event.md
      - When a row is not one case: guides/rows.md
      - Where a model fails: guides/diagnosis.md
      - A live model each month: guides/monthly.md
      - A gate on a pull request: guides/pull-request.md
      - Deciding new rows: guides/apply.md
      - Your own metric, check or language: guides/extensions.md
      - House style: guides/house-style.md
      - Scheduling and audit: guides/scheduling.md
      - A worked example: guides/worked-example.md
  - Method:
      - Overview: method/index.md
      - Splitting and fitting: method/splitting.md
      - Costs and policies: method/policies.md
      - Intervals: method/intervals.md
      - The verdict and the advice: method/advice.md
      - Change over time: method/time.md
      - Diagnosis: method/diagnosis.md
      - Forecasts and experiments: method/forecasts-and-experiments.md
      - Simulations: method/simulations.md
  - Reference:
      - Config: reference/config.md
      - Expressions: reference/expressions.md
      - Data: reference/data.md
      - Commands: reference/commands.md
      - Python API: reference/python.md
      - Metrics: reference/metrics.md
      - Results: reference/results.md
      - Documents: reference/documents.md
      - Gates and mail: reference/gates-and-mail.md
      - The archive: reference/archive.md
      - Windows and macOS: reference/platforms.md
      - Limits and performance: reference/performance.md
  - Project:
      - Changelog: changelog.md
      - Contributing: contributing.md
      - Architecture: architecture.md
