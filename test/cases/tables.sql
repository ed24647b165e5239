CREATE TABLE bikes (id INT PRIMARY KEY, dock STRING, charge INT) WITH (kafka_topic='bikes', format='JSON');

--@test: a row that stops passing a filter is deleted
CREATE TABLE low AS SELECT id, charge FROM bikes WHERE charge < 20;
INSERT INTO bikes VALUES (1, 'pier', 90);
INSERT INTO bikes VALUES (1, 'pier', 10);
INSERT INTO bikes VALUES (1, 'pier', 80);
ASSERT VALUES low VALUES (1, 10);
ASSERT NULL VALUES low (id) KEY (1);

--@test: an aggregate takes back a row that moves
CREATE TABLE docks AS SELECT dock, COUNT(*) AS parked, MAX(charge) AS best FROM bikes GROUP BY dock;
INSERT INTO bikes VALUES (1, 'pier', 90);
INSERT INTO bikes VALUES (2, 'pier', 40);
INSERT INTO bikes VALUES (1, 'park', 70);
ASSERT VALUES docks VALUES ('pier', 1, 90);
ASSERT VALUES docks VALUES ('pier', 2, 90);
ASSERT VALUES docks VALUES ('pier', 1, 40);
ASSERT VALUES docks VALUES ('park', 1, 70);

--@test: HAVING deletes a group that falls below it
CREATE TABLE crowded AS SELECT dock, COUNT(*) AS parked FROM bikes GROUP BY dock HAVING COUNT(*) > 1;
INSERT INTO bikes VALUES (1, 'pier', 90);
INSERT INTO bikes VALUES (2, 'pier', 40);
INSERT INTO bikes VALUES (2, 'park', 40);
ASSERT VALUES crowded VALUES ('pier', 2);
ASSERT NULL VALUES crowded (dock) KEY ('pier');

--@test: an aggregate with no GROUP BY, and FILTER
CREATE TABLE fleet AS SELECT COUNT(*) AS total, COUNT(*) FILTER (WHERE charge < 20) AS flat FROM bikes;
INSERT INTO bikes VALUES (1, 'pier', 90);
INSERT INTO bikes VALUES (2, 'pier', 5);
ASSERT VALUES fleet VALUES (1, 1, 0);
ASSERT VALUES fleet VALUES (1, 2, 1);

--@test: the stream of a table's changes
CREATE STREAM charges AS SELECT id, charge FROM bikes;
INSERT INTO bikes VALUES (1, 'pier', 90);
INSERT INTO bikes VALUES (1, 'pier', 80);
ASSERT VALUES charges VALUES (1, 90);
ASSERT VALUES charges VALUES (1, 80);
