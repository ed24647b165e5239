-- Counts each service's failed requests per minute, and keeps the minutes in which half or more failed.

CREATE STREAM requests (service STRING, status INT, served_at TIMESTAMP)
  WITH (VALUE_FORMAT = 'JSON', TIMESTAMP = 'served_at');

-- A window follows served_at, so a request that is reported late still counts for its own minute.
CREATE TABLE health AS
  SELECT service, COUNT(*) AS total, COUNT(*) FILTER (WHERE status >= 500) AS failed
  FROM requests
  WINDOW TUMBLING (SIZE 1 MINUTE, GRACE PERIOD 10 MINUTES)
  GROUP BY service;

INSERT INTO requests VALUES ('search', 200, '2030-05-01T09:00:05');
INSERT INTO requests VALUES ('checkout', 200, '2030-05-01T09:00:10');
INSERT INTO requests VALUES ('checkout', 503, '2030-05-01T09:00:40');
INSERT INTO requests VALUES ('checkout', 200, '2030-05-01T09:01:15');
INSERT INTO requests VALUES ('search', 500, '2030-05-01T09:01:20');
INSERT INTO requests VALUES ('checkout', 500, '2030-05-01T09:00:55'); -- Late.

SELECT service, FORMAT_TIMESTAMP(FROM_UNIXTIME(WINDOWSTART), 'HH:mm') AS minute, failed, total
FROM health
WHERE failed * 2 >= total
ORDER BY minute, service;
