-- A transaction is prepared before the first copy and another before a restart, and each commits only afterwards.
CREATE TABLE p (id INT PRIMARY KEY, v INT UNIQUE);
CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
CREATE TABLE log (n INT);
INSERT INTO p VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO c VALUES (1), (2), (3);
XA START '$db', 'early';
INSERT INTO log VALUES (1), (1);
XA END '$db', 'early';
XA PREPARE '$db', 'early';
-- stream
XA START '$db', 'late', 7;
DELETE FROM p WHERE id = 1;
UPDATE p SET v = 1 WHERE id = 2;
INSERT INTO log VALUES (2);
XA END '$db', 'late', 7;
XA PREPARE '$db', 'late', 7;
XA START '$db', 'undone';
INSERT INTO log VALUES (3);
XA END '$db', 'undone';
XA PREPARE '$db', 'undone';
INSERT INTO log VALUES (4);
XA COMMIT '$db', 'early';
FLUSH BINARY LOGS;
-- restart
XA ROLLBACK '$db', 'undone';
XA COMMIT '$db', 'late', 7;
XA START '$db', 'late', 7;
UPDATE p SET v = 2 WHERE id = 3;
XA END '$db', 'late', 7;
XA COMMIT '$db', 'late', 7 ONE PHASE;
