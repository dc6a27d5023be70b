-- What a session in STATEMENT format does to its temporary table leaves the real one alone, even across a restart.
-- server: 8.4, mariadb
-- nothing is copied
CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT);
INSERT INTO t VALUES (1, 2, 3);
-- stream
SET binlog_format = STATEMENT;
CREATE TEMPORARY TABLE t (id INT PRIMARY KEY, a INT, b INT);
-- stream
ALTER TABLE t MODIFY a INT AFTER b;
TRUNCATE t;
INSERT INTO t VALUES (9, 9, 9);
DROP TEMPORARY TABLE t;
ALTER TABLE t ADD c INT;
SET binlog_format = ROW;
INSERT INTO t VALUES (2, 4, 5, 6);
