//! Read-only queries and their HTTP face.
