"""Kafka topics, HTTP bodies and files into a store, exactly once."""
