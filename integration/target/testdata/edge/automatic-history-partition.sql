-- MariaDB logs an UPDATE that adds a history partition and matches no row as a statement. SET timestamp stands for an hour.
-- server: mariadb
CREATE TABLE price (id INT PRIMARY KEY, cents INT) WITH SYSTEM VERSIONING PARTITION BY SYSTEM_TIME INTERVAL 1 HOUR AUTO;
INSERT INTO price VALUES (1, 100);
-- stream
SET timestamp = UNIX_TIMESTAMP() + 3700;
UPDATE price SET cents = 0 WHERE id = 99;
INSERT INTO price VALUES (2, 200);
-- truth
CREATE TABLE present AS SELECT id, cents, row_start, row_end FROM price;
DROP TABLE price;
RENAME TABLE present TO price;
