-- The binlog marks a statement about a temporary table, and one in a procedure that has used any. Either way the sinks end up right.
CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT);
CREATE TABLE u LIKE t;
CREATE TABLE v LIKE t;
INSERT INTO t VALUES (1, 2, 3);
INSERT INTO u VALUES (1, 2, 3);
INSERT INTO v VALUES (1, 2, 3);
DELIMITER //
CREATE PROCEDURE refill() BEGIN CREATE TEMPORARY TABLE scratch (id INT); INSERT INTO scratch VALUES (1); TRUNCATE v; INSERT INTO v VALUES (2, 2, 2); END//
DELIMITER ;
SET binlog_format = STATEMENT;
CREATE TEMPORARY TABLE t (id INT PRIMARY KEY, a INT, b INT);
CREATE TEMPORARY TABLE u (id INT PRIMARY KEY, a INT, b INT);
-- stream
ALTER TABLE t MODIFY a INT AFTER b;
TRUNCATE u;
DROP TEMPORARY TABLE t, u;
SET binlog_format = ROW;
INSERT INTO t VALUES (2, 4, 5);
CALL refill();
