"""The store for clusters: a Redis server or Cluster, with one hash slot for each board."""
