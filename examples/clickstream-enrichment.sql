-- Adds to each click the plan that its user had at that moment, then counts clicks per plan.

CREATE TABLE accounts (user_id INT PRIMARY KEY, plan STRING) WITH (VALUE_FORMAT = 'JSON');
CREATE STREAM clicks (user_id INT, page STRING) WITH (VALUE_FORMAT = 'JSON');

-- LEFT JOIN keeps the clicks of visitors who have no account.
CREATE STREAM clicks_with_plan AS
  SELECT c.user_id AS user_id, c.page AS page, COALESCE(a.plan, 'visitor') AS plan
  FROM clicks c
  LEFT JOIN accounts a ON c.user_id = a.user_id;

CREATE TABLE usage_by_plan AS
  SELECT plan, COUNT(*) AS clicks, COUNT(DISTINCT user_id) AS users
  FROM clicks_with_plan
  GROUP BY plan;

INSERT INTO accounts (ROWTIME, user_id, plan) VALUES (1000, 1, 'free');
INSERT INTO accounts (ROWTIME, user_id, plan) VALUES (1000, 2, 'team');
INSERT INTO accounts (ROWTIME, user_id, plan) VALUES (3000, 1, 'team'); -- User 1 upgrades.

INSERT INTO clicks (ROWTIME, user_id, page) VALUES (2000, 1, '/pricing');
INSERT INTO clicks (ROWTIME, user_id, page) VALUES (4000, 1, '/invite');
INSERT INTO clicks (ROWTIME, user_id, page) VALUES (5000, 2, '/reports');
INSERT INTO clicks (ROWTIME, user_id, page) VALUES (6000, 9, '/pricing');

SELECT * FROM clicks_with_plan ORDER BY ROWTIME;
SELECT * FROM usage_by_plan ORDER BY plan;
