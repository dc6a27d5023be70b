CREATE TABLE events (id CHAR(36) PRIMARY KEY, aggregatetype VARCHAR(40) NOT NULL, aggregateid VARCHAR(40) NOT NULL, type VARCHAR(40), payload TEXT,
  at DATETIME(6), part INT, version INT NOT NULL DEFAULT 1, raw BLOB);
INSERT INTO events VALUES ('e1', 'order', '7', 'Created', '{"id":7,"total":1.5,"tags":["a","b"],"who":{"name":"é"}}', '2024-03-05 10:20:30.123456', 0, 1, 'raw');
-- stream
BEGIN;
-- Debezium merges unlike objects in an order that varies by run, so one's fields must begin the other's.
INSERT INTO events VALUES ('e2', 'order', '8', NULL, '{"big":3000000000,"none":null,"empty":[],"ok":true,"lines":[{"sku":"a","n":1},{"sku":"b","n":2}],"unlike":[{"z":1,"b":null},{"z":2,"b":"x","c":1}],"alike":[{"n":1,"b":null},{"n":2}]}', NULL, NULL, 1, NULL);
DELETE FROM events WHERE id = 'e2';
COMMIT;
INSERT INTO events VALUES ('e3', 'order', '9', 'Plain', 'not JSON', '2024-03-05', 0, 1, ''), ('e4', 'order', '', 'Empty', '', NULL, 0, 1, 'x'), ('e5', 'order', '9', 'Gone', NULL, NULL, 0, 1, 'y');
UPDATE events SET type = 'Changed' WHERE id = 'e1';
INSERT INTO events VALUES ('e6', 'order', '7', 'Mixed', '{"mixed":[1,"a"]}', NULL, 0, 1, 'z');
CREATE TABLE documents (id BIGINT PRIMARY KEY, aggregatetype VARCHAR(40), aggregateid INT, payload JSON);
INSERT INTO documents VALUES (1, 'user', 5, '{"name": "n"}'), (2, 'cart', NULL, '{"n": 1}');
