-- Rows that an unseen cascade removed still hold unique values in the target, until their table is reloaded.
-- include: seen,child,bare
CREATE TABLE unseen (id INT PRIMARY KEY);
CREATE TABLE seen (id INT PRIMARY KEY);
CREATE TABLE child (id INT PRIMARY KEY, unseen INT, seen INT UNIQUE, u INT UNIQUE,
  FOREIGN KEY (unseen) REFERENCES unseen (id) ON DELETE CASCADE, FOREIGN KEY (seen) REFERENCES seen (id) ON UPDATE CASCADE);
CREATE TABLE bare (a INT NOT NULL, b INT, unseen INT, CONSTRAINT bare_unseen FOREIGN KEY (unseen) REFERENCES unseen (id) ON DELETE CASCADE);
INSERT INTO unseen VALUES (1), (2);
INSERT INTO seen VALUES (1), (2);
INSERT INTO child VALUES (1, 1, 1, 1), (2, 2, 2, 2);
INSERT INTO bare VALUES (1, NULL, 1), (1, 1, 2);
-- stream
BEGIN;
DELETE FROM unseen WHERE id = 1;
INSERT INTO child VALUES (3, 2, NULL, 1);
DELETE FROM seen WHERE id = 1;
UPDATE seen SET id = 1 WHERE id = 2;
COMMIT;
ALTER TABLE bare ADD PRIMARY KEY (a);
SET foreign_key_checks = 0;
DROP TABLE unseen;
