-- Each name has the rows of the table that bears it, whichever had it before.
-- live
CREATE TABLE draft (id INT PRIMARY KEY, n INT);
CREATE TABLE t LIKE draft;
CREATE TABLE t_new LIKE draft;
CREATE TABLE loose (n INT);
INSERT INTO draft VALUES (1, 1), (2, 2);
INSERT INTO t VALUES (1, 10), (2, 20);
INSERT INTO t_new VALUES (2, 200), (3, 300);
INSERT INTO loose VALUES (1), (1), (2);
-- stream
RENAME TABLE draft TO final, loose TO slack;
DELETE FROM slack WHERE n = 1 LIMIT 1;
CREATE TABLE draft LIKE final;
INSERT INTO draft VALUES (7, 7);
RENAME TABLE t TO t_old, t_new TO t;
-- stream
DROP TABLE t_old;
ALTER TABLE draft RENAME TO t_old;
RENAME TABLE final TO t_new;
UPDATE t SET n = 0 WHERE id = 3;
