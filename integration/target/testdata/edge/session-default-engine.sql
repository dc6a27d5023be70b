-- A session's default engine forgets a foreign key that the server's default would enforce.
CREATE TABLE author (id INT PRIMARY KEY);
INSERT INTO author VALUES (1), (2);
-- stream
SET default_storage_engine = MyISAM;
CREATE TABLE post (id INT PRIMARY KEY, author INT, FOREIGN KEY (author) REFERENCES author (id) ON DELETE CASCADE);
CREATE TABLE note (id INT PRIMARY KEY, author INT);
ALTER TABLE note ADD FOREIGN KEY (author) REFERENCES author (id) ON DELETE SET NULL;
INSERT INTO post VALUES (1, 1), (2, 2);
INSERT INTO note SELECT * FROM post;
-- stream
DELETE FROM author WHERE id = 1;
