-- Partial images leave out values that only the server knows, and their rows move or cascade before they can be read.
CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL DEFAULT 3, token VARCHAR(36) NOT NULL DEFAULT (UUID()), twice INT AS (n * 2) VIRTUAL NOT NULL,
  thrice INT AS (n * 3) STORED NOT NULL, at DATETIME(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6), doc JSON NOT NULL DEFAULT (JSON_ARRAY(1)), UNIQUE (token));
CREATE TABLE top (id INT PRIMARY KEY);
CREATE TABLE mid (top INT, id INT, body TEXT NOT NULL DEFAULT ('x'), at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (top, id), FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE low (id INT PRIMARY KEY, top INT, mid INT, FOREIGN KEY (top, mid) REFERENCES mid (top, id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE bare (n INT, at DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6), word VARCHAR(9) NOT NULL DEFAULT (LEFT(UUID(), 8)), body BLOB);
CREATE TABLE keyed (id BINARY(16) PRIMARY KEY DEFAULT (UUID_TO_BIN(UUID())), n INT);
CREATE TABLE docs (id INT PRIMARY KEY, doc JSON, other JSON, n INT, size INT AS (JSON_LENGTH(doc)));
CREATE TABLE uniq (code VARCHAR(5) NOT NULL UNIQUE, a INT UNIQUE, body TEXT);
INSERT INTO docs (id, doc, other) SELECT n, JSON_OBJECT('a', REPEAT('x', 100), 'b', JSON_ARRAY(1, 2, 3)), JSON_ARRAY(REPEAT('y', 99), 2) FROM (SELECT 1 n UNION SELECT 2 UNION SELECT 3) s;
INSERT INTO uniq VALUES ('a', 1, 'one'), ('b', 2, 'two');
INSERT INTO top VALUES (1), (2), (3);
-- stream
SET SESSION binlog_row_image = 'MINIMAL', binlog_row_value_options = 'PARTIAL_JSON';
BEGIN;
INSERT INTO t (id) VALUES (1), (2), (3), (4);
UPDATE t SET n = 5 WHERE id = 1;
UPDATE t SET id = 20 WHERE id = 2;
DELETE FROM t WHERE id = 3;
INSERT INTO mid (top, id) VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO low VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3);
DELETE FROM top WHERE id = 1;
UPDATE top SET id = 12 WHERE id = 2;
INSERT INTO bare (n) VALUES (1), (1), (2);
INSERT INTO bare VALUES ();
DELETE FROM bare WHERE n = 1 LIMIT 1;
INSERT INTO keyed (n) VALUES (1), (2);
UPDATE docs SET doc = JSON_SET(doc, '$.a', 'short'), other = JSON_REMOVE(other, '$[1]') WHERE id < 3;
UPDATE docs SET id = 12 WHERE id = 2;
UPDATE docs SET doc = JSON_REMOVE(doc, '$.b[0]'), id = 13 WHERE id = 3;
UPDATE uniq SET a = NULL, code = 'c' WHERE code = 'a';
UPDATE uniq SET a = 1, code = 'a' WHERE code = 'b';
UPDATE uniq SET a = 2, code = 'b' WHERE code = 'c';
COMMIT;
SET SESSION binlog_row_image = 'NOBLOB';
UPDATE uniq SET code = 'z' WHERE code = 'a';
INSERT INTO uniq (code) VALUES ('n');
