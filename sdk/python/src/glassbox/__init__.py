"""Records an agent's decisions through OpenTelemetry, so that GlassBox can recall them."""
