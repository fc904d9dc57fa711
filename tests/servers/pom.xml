<?xml version="1.0" encoding="UTF-8"?>
<!-- Resolves Apache Kafka's broker and tools for the tests: run `make kafka`. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>duelrank</groupId>
  <artifactId>test-broker</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties><kafka.version>4.4.0</kafka.version></properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>${kafka.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>${kafka.version}</version>
    </dependency>
  </dependencies>
</project>
