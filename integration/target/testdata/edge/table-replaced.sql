-- CREATE OR REPLACE leaves none of the old table's rows.
-- server: mariadb
CREATE TABLE t (id INT PRIMARY KEY);
INSERT INTO t VALUES (1), (2);
-- stream
CREATE OR REPLACE TABLE t (id INT PRIMARY KEY);
INSERT INTO t VALUES (3);
