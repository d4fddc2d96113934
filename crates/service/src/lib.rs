//! What every GlassBox server shares: settings, secrets, health and shutdown.
