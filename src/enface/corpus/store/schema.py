"""The store's tables, beside those of the runner. A `source` is a path, as bytes."""

from enface.corpus.clips import CorpusClip

CLIP_COLUMNS = ", ".join(f'"{name}"' for name in CorpusClip._fields)

FACTS = f"""
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, json TEXT);

-- What tables, folders and files beside it give each recording, as the last run read them.
-- `drawn_split` and `is_spare_val` are as for people, where recordings are shared out instead.
-- `arrival` counts the runs, and `is_present` says whether the last one found the file.
CREATE TABLE recordings (
    source BLOB PRIMARY KEY, split TEXT, transcript TEXT, speaker TEXT, drawn_split TEXT,
    is_spare_val INTEGER, arrival INTEGER, is_present INTEGER, is_verbatim INTEGER
) WITHOUT ROWID;

CREATE TABLE clips (id INTEGER PRIMARY KEY AUTOINCREMENT, source BLOB, {CLIP_COLUMNS});
CREATE INDEX clips_by_source ON clips (source);
CREATE INDEX clips_by_name ON clips (name);

-- Thumbnails, portraits, descriptors and fingerprints, by their source, a zero byte and a name.
CREATE TABLE IF NOT EXISTS attachments (key BLOB PRIMARY KEY, content BLOB);

-- Each face that has written clips in a recording. `is_new` holds until it has been recognised.
-- `is_given` says that a table names its person. It `follows` a clip of the track that it is most
-- like, if corrections had renamed that track when this one arrived.
CREATE TABLE tracks (
    source BLOB, face INTEGER, seconds REAL, is_main INTEGER, is_new INTEGER, person TEXT,
    is_given INTEGER, follows TEXT, PRIMARY KEY (source, face)
) WITHOUT ROWID;
CREATE INDEX tracks_by_person ON tracks (person);
CREATE INDEX followers ON tracks (follows) WHERE follows IS NOT NULL;

-- `first_split` is chosen once. So is `is_spare_val`, for a recipe that has no other val split.
-- `home` and `is_divided` follow from those two and from the recordings: see `Placement`.
CREATE TABLE people (
    name TEXT PRIMARY KEY, first_split TEXT, is_spare_val INTEGER DEFAULT 0,
    home TEXT DEFAULT '', is_divided INTEGER DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE traits (person TEXT PRIMARY KEY, face BLOB, voice BLOB);
CREATE TABLE lookalikes (person TEXT, other TEXT, log_odds REAL, PRIMARY KEY (person, other));
-- Where corrections move the leader, the follower goes too: see `people/tying.py`.
CREATE TABLE ties (leader TEXT, follower TEXT, PRIMARY KEY (leader, follower)) WITHOUT ROWID;

-- Pairs of clips that show the same moment. The original arrived first.
CREATE TABLE copies (clip INTEGER, original INTEGER, PRIMARY KEY (clip, original)) WITHOUT ROWID;
CREATE INDEX copies_by_original ON copies (original)"""

REVIEW = """
CREATE TABLE reviewed (clip TEXT PRIMARY KEY) WITHOUT ROWID;

-- The cells of corrections.csv that the page wrote, each with the values that it had before.
CREATE TABLE page_edits (
    clip TEXT, field TEXT, value TEXT, earlier TEXT, PRIMARY KEY (clip, field)
) WITHOUT ROWID;

-- The name and the split that a person had before the page gave them to a speaker.
CREATE TABLE joins (
    speaker TEXT, person TEXT, former TEXT, split TEXT, PRIMARY KEY (speaker, person)
) WITHOUT ROWID"""

INDEX = """
-- These hold results of `deciding`, and are made anew from the facts whenever those change.
CREATE TABLE decisions (
    position INTEGER PRIMARY KEY, clip INTEGER, name TEXT, code TEXT, transcript TEXT,
    text_score REAL, labelled_by TEXT, speaker TEXT, split TEXT, duplicate_of TEXT, trust REAL,
    search TEXT
);
CREATE TABLE totals (
    block INTEGER, speaker TEXT, person TEXT, split TEXT, clips INTEGER, kept INTEGER, seconds REAL,
    PRIMARY KEY (block, speaker, person, split)
) WITHOUT ROWID;
CREATE TABLE tallies (
    block INTEGER, name TEXT, amount REAL, examples TEXT, PRIMARY KEY (block, name)
) WITHOUT ROWID;
CREATE TABLE list_parts (block INTEGER, list TEXT, content BLOB, UNIQUE (list, block));

-- What the next publication must do, and the decisions as they were at the last one.
CREATE TABLE stale_lists (list TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE misplaced (position INTEGER PRIMARY KEY, clip INTEGER, place TEXT);
CREATE TABLE published (
    position INTEGER PRIMARY KEY, code TEXT, transcript TEXT, labelled_by TEXT, speaker TEXT,
    split TEXT
)"""
INDEX_TABLES = (
    "decisions",
    "totals",
    "tallies",
    "list_parts",
    "stale_lists",
    "misplaced",
    "published",
)
LOOKUPS = """
CREATE INDEX decisions_by_clip ON decisions (clip);
CREATE INDEX decisions_by_speaker ON decisions (speaker);
CREATE INDEX decisions_by_trust ON decisions (trust);
CREATE INDEX totals_by_speaker ON totals (speaker, split, kept, seconds, clips);
CREATE INDEX totals_by_person ON totals (person);
CREATE INDEX list_parts_by_block ON list_parts (block)"""
"""Making these after the rows of `INDEX` is several times faster than keeping them up."""

SWAP = """
-- The steps of a publication that is decided on, until all are done: see `publishing/swap.py`.
CREATE TABLE swap (step INTEGER PRIMARY KEY, action TEXT, origin TEXT, target TEXT)"""
