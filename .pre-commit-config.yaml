repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import-linter
        entry: python run.py lint
        language: system
        types: [python]
        pass_filenames: false
