-- MariaDB logs the RENAME of a temporary table in every format. The real table stays, and real renames are followed.
-- server: mariadb
-- only topics are copied
CREATE TABLE t (id INT PRIMARY KEY);
CREATE TABLE log (id INT PRIMARY KEY);
INSERT INTO t VALUES (1);
INSERT INTO log VALUES (1);
-- stream
CREATE TEMPORARY TABLE t (id INT);
RENAME TABLE t TO scratch;
INSERT INTO t VALUES (2);
RENAME TABLE log TO old_log;
CREATE TABLE log LIKE old_log;
INSERT INTO log VALUES (2);
