CREATE STREAM trips (rider STRING KEY, km DOUBLE, fare DECIMAL(5, 2), stops ARRAY<STRING>, bike STRUCT<id INT, kind STRING>)
  WITH (kafka_topic='trips', format='JSON');

--@test: a filter and computed columns
CREATE STREAM long_trips AS SELECT rider, fare * 2 AS doubled, bike->kind FROM trips WHERE km > 5;
INSERT INTO trips (rider, km, fare, bike) VALUES ('ida', 2, 1.50, STRUCT(id := 1, kind := 'city'));
INSERT INTO trips (rider, fare) VALUES ('ida', 9);
INSERT INTO trips (rowtime, rider, km, fare, bike) VALUES (70, 'ole', 8, 4.25, STRUCT(id := 2, kind := 'cargo'));
ASSERT VALUES long_trips (rowtime, rider, doubled, kind) VALUES (70, 'ole', 8.50, 'cargo');
ASSERT STREAM long_trips (rider STRING KEY, doubled DECIMAL(16, 2), kind STRING) WITH (kafka_topic='LONG_TRIPS', format='JSON');

--@test: EXPLODE gives a row per element, and pads the shorter list
CREATE STREAM visits AS SELECT rider, EXPLODE(stops) AS stop, EXPLODE(ARRAY[1]) AS mark FROM trips;
INSERT INTO trips (rider, stops) VALUES ('ida', ARRAY['pier', 'park']);
ASSERT VALUES visits VALUES ('ida', 'pier', 1);
ASSERT VALUES visits VALUES ('ida', 'park', NULL);

--@test: PARTITION BY moves the old key into the value
CREATE STREAM by_bike AS SELECT bike->id AS bike_id, rider FROM trips PARTITION BY bike->id;
INSERT INTO trips (rider, bike) VALUES ('ida', STRUCT(id := 4, kind := 'city'));
ASSERT VALUES by_bike VALUES (4, 'ida');

--@test: a key called ROWTIME can be read again
CREATE STREAM by_time AS SELECT * FROM trips PARTITION BY ROWTIME;
CREATE STREAM later AS SELECT ROWTIME AS began, rider FROM by_time;
INSERT INTO trips (rowtime, rider) VALUES (12, 'ida');
ASSERT VALUES later VALUES (12, 'ida');

--@test: INSERT INTO adds a second query to a stream
CREATE STREAM walks (rider STRING KEY, km DOUBLE) WITH (kafka_topic='walks', format='JSON');
CREATE STREAM moves AS SELECT rider, km FROM trips;
INSERT INTO moves SELECT * FROM walks;
INSERT INTO walks VALUES ('ole', 1);
INSERT INTO trips (rider, km) VALUES ('ida', 3);
ASSERT VALUES moves VALUES ('ole', 1);
ASSERT VALUES moves VALUES ('ida', 3);

--@test: WITH and UNION ALL
CREATE STREAM marks AS WITH far AS (SELECT rider, km FROM trips WHERE km > 5)
  SELECT rider, 'far' AS mark FROM far UNION ALL SELECT rider, 'free' AS mark FROM trips WHERE fare = 0;
INSERT INTO trips (rider, km, fare) VALUES ('ida', 9, 2);
INSERT INTO trips (rider, km, fare) VALUES ('ole', 1, 0);
ASSERT VALUES marks VALUES ('ida', 'far');
ASSERT VALUES marks VALUES ('ole', 'free');

--@test: overflow gives NULL
CREATE STREAM big AS SELECT rider, bike->id + 1 AS next FROM trips;
INSERT INTO trips (rider, bike) VALUES ('ida', STRUCT(id := 2147483647, kind := 'city'));
ASSERT VALUES big VALUES ('ida', NULL);
