"""Avro, Protobuf and framed JSON, as records for the intake. Start at `decoder.Decoder`."""
