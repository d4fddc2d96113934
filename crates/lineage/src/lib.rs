//! The tables and columns that an SQL statement reads.
