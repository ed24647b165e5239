-- Counts the events and the guests in each city, from bookings in nested JSON.

-- This stream only stands in for the program that writes the JSON text.
CREATE STREAM feed (json STRING) WITH (KAFKA_TOPIC = 'bookings', VALUE_FORMAT = 'KAFKA', PARTITIONS = 1);

-- Declare the fields that you need. The others are skipped.
CREATE STREAM bookings (event STRUCT<id INT, venue STRUCT<city STRING>>, guests ARRAY<STRING>)
  WITH (KAFKA_TOPIC = 'bookings', VALUE_FORMAT = 'JSON');

CREATE TABLE cities AS
  SELECT event->venue->city AS city, COUNT(DISTINCT event->id) AS events, SUM(ARRAY_LENGTH(guests)) AS guests
  FROM bookings
  GROUP BY event->venue->city;

INSERT INTO feed VALUES ('{"event": {"id": 1, "venue": {"city": "Tromsø", "seats": 40}}, "guests": ["g1", "g2"]}');
INSERT INTO feed VALUES ('{"event": {"id": 1, "venue": {"city": "Tromsø", "seats": 40}}, "guests": ["g3"]}');
INSERT INTO feed VALUES ('{"event": {"id": 2, "venue": {"city": "Porto"}}, "guests": ["g4"], "paid": true}');
INSERT INTO feed VALUES ('{"event": {"id": 3, "venue": {"city": "Porto"}}, "guests": ["g1"]}');
INSERT INTO feed VALUES ('{"event": {"id": 4, "venue": null}, "guests": ["g5"]}'); -- No city, so in no group.

SELECT * FROM cities ORDER BY events DESC;
