-- Turns a line of text that holds a whole order into one JSON message per item, and routes the large ones.

-- The KAFKA format reads the value as it is: here, "customer|item:quantity;item:quantity".
CREATE STREAM order_lines (line STRING) WITH (VALUE_FORMAT = 'KAFKA');

-- EXPLODE gives a row for each element of an array. Arrays count from 1.
CREATE STREAM order_items WITH (VALUE_FORMAT = 'JSON') AS
  WITH entries AS (
    SELECT SPLIT(line, '|')[1] AS customer, EXPLODE(SPLIT(SPLIT(line, '|')[2], ';')) AS entry
    FROM order_lines
  )
  SELECT customer, SPLIT(entry, ':')[1] AS item, CAST(SPLIT(entry, ':')[2] AS INT) AS quantity
  FROM entries;

CREATE STREAM bulk_items WITH (KAFKA_TOPIC = 'warehouse') AS
  SELECT * FROM order_items WHERE quantity >= 100;

INSERT INTO order_lines VALUES ('bakery|flour:250;yeast:4');
INSERT INTO order_lines VALUES ('cafe|milk:40;cups:1000;beans:12');

SELECT * FROM order_items ORDER BY customer, item;
SELECT * FROM bulk_items ORDER BY quantity;
