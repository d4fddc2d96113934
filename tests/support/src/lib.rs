//! Fixtures shared between test suites.
