"""Whole corpora, in five steps.

| step | modules | gives |
| --- | --- | --- |
| find | `finding` | an `Example` for each recording |
| track and cut | `job`, `segments` | its `Segment`s, their files, and a `CorpusClip` for each |
| label | `labels`, `checking` | each clip's `Transcript` |
| decide | `people/`, `corrections`, `deciding` | each clip's verdict, words, speaker and split |
| publish | `publishing/` | the manifest, the recipe's lists and the report, all or none |

The second and third run on workers, under `runner/`. What they find, and who `people/` takes each
face for, are facts in the `store/`, which no correction changes. `deciding` is a function of those
facts and of corrections.csv. `reviewing/` shows its results, and edits that file.
"""
