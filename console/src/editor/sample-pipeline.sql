-- Made-up readings from four rivers, for about an hour. To stop sooner: DROP CONNECTOR sample_gauges;
CREATE STREAM IF NOT EXISTS readings (river STRING KEY, litres INT)
  WITH (KAFKA_TOPIC = 'sample_readings', VALUE_FORMAT = 'JSON', PARTITIONS = 1);

CREATE SOURCE CONNECTOR IF NOT EXISTS sample_gauges WITH (
  'connector.class' = 'io.confluent.kafka.connect.datagen.DatagenConnector',
  'kafka.topic' = 'sample_readings', 'max.interval' = '20', 'iterations' = '360000',
  'schema.keyfield' = 'river',
  'schema.string' = '{"type": "record", "name": "reading", "fields": [
    {"name": "river", "type": {"type": "string", "arg.properties": {"options":
      ["Tay", "Tay", "Tay", "Tay", "Tay", "Spey", "Spey", "Spey", "Tweed", "Tweed", "Dee"]}}},
    {"name": "litres", "type": {"type": "int", "arg.properties": {"range": {"min": 1, "max": 100}}}}]}');

-- A table that the server keeps up to date: each river's total for each second.
CREATE TABLE IF NOT EXISTS river_flow AS
  SELECT river, SUM(litres) AS litres
  FROM readings WINDOW TUMBLING (SIZE 1 SECOND, RETENTION 10 MINUTES, GRACE PERIOD 0 SECONDS)
  GROUP BY river EMIT FINAL;

SELECT river, WINDOWSTART, litres FROM river_flow EMIT CHANGES;
