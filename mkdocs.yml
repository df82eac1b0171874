# The manual as a searchable site: make docs. To read it, `mkdocs serve`.
site_name: Silvic
site_description: Fast, reproducible gradient boosted trees for scikit-learn
site_dir: build/site
copyright: BSD 3-Clause licence
# Links name the .html files, so the pages can also be opened without a server. Search needs one.
use_directory_urls: false

hooks:
  - docs/hooks.py
exclude_docs: |
  hooks.py
  __pycache__/

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The theme's own fonts would be fetched from another host.
  font: false
  icon:
    logo: material/pine-tree
  palette:
    primary: teal
    accent: teal
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight

extra_css:
  - site.css

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Home: index.md
  - Get started:
      - Installing: installing.md
      - Tutorial: tutorial.md
  - Switch or upgrade:
      - Running LightGBM code: switching.md
      - Differences and upgrading: migrating.md
  - Use your data:
      - Tables: tables.md
      - Dates, text and ids: features.md
  - Fit a model:
      - Weights and early stopping: guide.md
      - Losses, intervals and ranking: losses.md
      - Time to an event: survival.md
  - Improve and explain it:
      - Without tuning: auto.md
      - Tuning: tuning.md
      - Explaining a model: explaining.md
      - Recipes: recipes.md
  - Save and deploy it:
      - Saving a model: persistence.md
      - LightGBM's model.txt: lightgbm.md
      - ONNX: onnx.md
  - Scale up:
      - Dask: distributed.md
      - GPUs: gpus.md
  - Look things up:
      - Reference: reference.md
      - Algorithm: algorithm.md
      - Performance: performance.md
      # docs/hooks.py makes these pages from files outside docs/.
      - Examples:
          - Quick start: examples/quickstart.md
          - Early stopping: examples/early_stopping.md
          - Explaining: examples/explaining.md
          - Prediction intervals: examples/prediction_intervals.md
          - Claim frequency: examples/claim_frequency.md
          - Churn: examples/churn.md
          - Ranking: examples/ranking.md
          - On a cluster: examples/cluster.md
      - Changelog: CHANGELOG.md
  - Work on Silvic:
      - Architecture: architecture.md
      - Contributing: contributing.md
