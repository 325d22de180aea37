"""Everything that carries posts in and messages out: Kafka, files, live sources and notifications."""
