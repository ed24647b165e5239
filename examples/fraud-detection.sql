-- Flags a card that pays in a burst, and one that pays in two countries within an hour.

CREATE STREAM payments (card STRING KEY, country STRING, amount DECIMAL(9, 2), paid_at TIMESTAMP)
  WITH (VALUE_FORMAT = 'JSON', TIMESTAMP = 'paid_at');

-- A session lasts until the card has rested for 30 seconds.
CREATE TABLE bursts AS
  SELECT card, COUNT(*) AS payments, SUM(amount) AS spent
  FROM payments
  WINDOW SESSION (30 SECONDS)
  GROUP BY card
  HAVING COUNT(*) >= 3;

-- The stream is joined to itself: each payment meets those of the same card in the hour after it.
CREATE STREAM border_hops AS
  SELECT earlier.card AS card, earlier.country AS left_from, later.country AS arrived_in
  FROM payments earlier
  JOIN payments later WITHIN (0 SECONDS, 1 HOUR) GRACE PERIOD 5 MINUTES
    ON earlier.card = later.card AND earlier.country <> later.country;

INSERT INTO payments VALUES ('card-1', 'NO', 12.50, '2030-05-01T12:00:00');
INSERT INTO payments VALUES ('card-2', 'PT', 1.00, '2030-05-01T12:01:00');
INSERT INTO payments VALUES ('card-2', 'PT', 1.00, '2030-05-01T12:01:10');
INSERT INTO payments VALUES ('card-2', 'PT', 899.99, '2030-05-01T12:01:25');
INSERT INTO payments VALUES ('card-1', 'BR', 340.00, '2030-05-01T12:20:00');
INSERT INTO payments VALUES ('card-2', 'ES', 30.00, '2030-05-01T18:00:00'); -- Time enough to travel.

SELECT card, payments, spent FROM bursts;
SELECT * FROM border_hops;
