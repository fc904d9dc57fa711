"""A Kafka topic into a board, exactly once. Start at `consumer.consume`."""
