//! Records an agent's decisions through OpenTelemetry.
