"""Whole corpora, in five steps with a type each.

| step | module | gives |
| find | `finding` | an `Example` for each recording |
| segment | `segments` | its `Segment`s |
| label | `labels` | a `Transcript` for each |
| write | `job`, `clips` | files, and a `CorpusClip` that describes them |
| list | `listing`, `casting`, `publishing` | a `Listed` row for each clip or failure |

The three in the middle run on workers, under `runner`.
`reviewing` works from the `index` of the last.
"""
