-- A table that was built in a database that is not captured takes the place of a captured one.
CREATE TABLE price (id INT PRIMARY KEY, cents INT);
INSERT INTO price VALUES (1, 100), (2, 200);
-- stream
DROP DATABASE IF EXISTS $db_staging;
CREATE DATABASE $db_staging;
CREATE TABLE $db_staging.price (id INT PRIMARY KEY, cents INT);
INSERT INTO $db_staging.price VALUES (2, 250), (3, 300);
RENAME TABLE price TO $db_staging.price_old, $db_staging.price TO price;
INSERT INTO price VALUES (4, 400);
DROP DATABASE $db_staging;
