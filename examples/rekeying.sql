-- Gives keyless readings a key, so that each sensor's stay in one partition and their topic can be read as a table.

CREATE STREAM readings (sensor STRING, celsius DOUBLE) WITH (VALUE_FORMAT = 'JSON', PARTITIONS = 1);

-- PARTITION BY moves the column into the record's key.
CREATE STREAM keyed_readings WITH (KAFKA_TOPIC = 'readings_by_sensor', PARTITIONS = 3) AS
  SELECT sensor, celsius FROM readings PARTITION BY sensor;

-- The same topic as a table: the latest record of each key.
CREATE TABLE latest_readings (sensor STRING PRIMARY KEY, celsius DOUBLE)
  WITH (KAFKA_TOPIC = 'readings_by_sensor', VALUE_FORMAT = 'JSON');

INSERT INTO readings VALUES ('cellar', 11.5);
INSERT INTO readings VALUES ('attic', 24.5);
INSERT INTO readings VALUES ('cellar', 11.25);
INSERT INTO readings VALUES ('attic', 27.5);

SELECT sensor, ROWPARTITION AS in_partition, celsius FROM keyed_readings ORDER BY sensor, ROWOFFSET;
SELECT * FROM latest_readings WHERE sensor = 'cellar';
