-- A table from outside the stream takes the name of one that stays captured under another.
CREATE TABLE price (id INT PRIMARY KEY, cents INT);
INSERT INTO price VALUES (1, 100), (2, 200);
-- stream
DROP DATABASE IF EXISTS $db_staging;
CREATE DATABASE $db_staging;
CREATE TABLE $db_staging.price LIKE price;
INSERT INTO $db_staging.price VALUES (2, 250), (3, 300);
RENAME TABLE price TO price_old, $db_staging.price TO price;
DROP DATABASE $db_staging;
