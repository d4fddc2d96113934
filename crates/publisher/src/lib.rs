//! Works the outboxes: write, read back, seal.
