//! The state authority, on PostgreSQL and SQLite.
