# The hooks run the tools in .venv, so requirements.lock alone sets their versions. Windows has them in .venv/Scripts.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: env PATH=.venv/bin:.venv/Scripts ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: env PATH=.venv/bin:.venv/Scripts ruff format --force-exclude
        language: system
        types_or: [python, markdown]
        require_serial: true
      - id: mypy
        name: mypy
        entry: env PATH=.venv/bin:.venv/Scripts mypy
        language: system
        files: ^(report/.*\.py|pyproject\.toml|requirements\.lock)$
        pass_filenames: false
