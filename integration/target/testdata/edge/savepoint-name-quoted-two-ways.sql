-- A savepoint whose name holds a quote is logged in two spellings. A MyISAM write keeps ROLLBACK TO in the binlog.
-- server: mariadb
CREATE TABLE item (id INT PRIMARY KEY);
CREATE TABLE note (id INT PRIMARY KEY) ENGINE=MyISAM;
-- stream
SET SESSION sql_mode = 'ANSI_QUOTES';
BEGIN;
INSERT INTO item VALUES (1);
SAVEPOINT "step""1";
INSERT INTO item VALUES (2);
INSERT INTO note VALUES (1);
SET SESSION sql_mode = '';
ROLLBACK TO `step"1`;
INSERT INTO item VALUES (3);
COMMIT;
