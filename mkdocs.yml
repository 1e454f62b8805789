site_name: enface
site_description: Steady frontal views of talking faces, and what can be built on them.

theme:
  font: false  # a page loads nothing from elsewhere
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            extensions: [scripts/reference_extension.py]
            group_by_category: false
            heading_level: 2
            members_order: __all__
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - index.md
      - install.md
      - media.md
  - Lip reading and corpora:
      - frontalize.md
      - prepare.md
      - review.md
      - lipread.md
      - own-lip-reader.md
      - talking-heads.md
      - publish.md
  - Phonetics:
      - measure.md
  - Editing:
      - sync.md
      - speakers.md
      - enhance.md
      - hallucinate.md
  - Reference:
      - api.md
      - reference.md
      - files.md
      - results.md
      - evaluate.md
  - Methods:
      - methods/frontalization.md
      - methods/synchrony.md
      - methods/lipreading.md
      - methods/enhancement.md
      - methods/hallucination.md
  - Model cards:
      - models/face-model.md
      - models/distance.md
      - models/cover.md
      - models/sync.md
      - models/voices.md
      - models/lipread.md
      - models/enhance-mask.md
      - models/enhance-vae.md
  - Development:
      - contributing.md
      - architecture.md
