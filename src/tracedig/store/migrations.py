"""The store's tables. Append only: a released step never changes, and the format version is the number of steps."""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE surveys (key TEXT PRIMARY KEY, survey BLOB NOT NULL)",
        "CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
        "CREATE TABLE answers (key TEXT PRIMARY KEY, answer BLOB NOT NULL)",
        """CREATE TABLE investigations (
            key TEXT PRIMARY KEY, trace TEXT NOT NULL, seconds REAL NOT NULL,
            report BLOB NOT NULL, artifacts BLOB NOT NULL)""",
        "CREATE TABLE experiments (name TEXT PRIMARY KEY, settings BLOB NOT NULL, started REAL NOT NULL)",
        """CREATE TABLE results (
            experiment TEXT NOT NULL, file TEXT NOT NULL, run TEXT NOT NULL, trace_id TEXT NOT NULL,
            edition TEXT NOT NULL, investigation TEXT NOT NULL, PRIMARY KEY (experiment, file, run))""",
    ),
)
