CREATE STREAM ratings (film INT, stars DOUBLE) WITH (VALUE_FORMAT='AVRO', PARTITIONS=2);
CREATE STREAM alarms (device STRING KEY, message STRING, mute_ms INT) WITH (VALUE_FORMAT='LOGFMT', PARTITIONS=2);

CREATE PIPELINE rekeyed;
CREATE PIPELINE deduplicated;

CREATE TABLE films AS SELECT film, SPREAD(stars) AS spread, COUNT(*) AS votes FROM ratings_by_film GROUP BY film;
