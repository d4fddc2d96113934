//! The application's own store of raw values, addressed by digest.
