site_name: skseq
nav:
  - index.md
  - tagging.md
  - crf.md
  - raw-text.md
  - command.md
  - unsupervised.md
  - language-models.md
  - language-model-mixtures.md
  - mixing-and-pruning.md
  - comparisons.md
  - explaining.md
  - pipelines.md
  - files.md
  - storing.md
  - by-hand.md
  - tagger-formulas.md
  - language-model-formulas.md
  - scale.md
  - migrating.md
  - benchmarks.md
  - architecture.md
  - internals.md
  - api.md
  - changelog.md
theme: readthedocs
validation:
  anchors: warn
markdown_extensions:
  - tables
  - fenced_code
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
