-- A wider key is published as it was.
-- nothing is copied
CREATE TABLE t (id INT, code VARCHAR(5), n INT, PRIMARY KEY (id, code));
INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2);
-- stream
ALTER TABLE t MODIFY id BIGINT, MODIFY code VARCHAR(50), RENAME COLUMN n TO m;
DELETE FROM t WHERE id = 1;
