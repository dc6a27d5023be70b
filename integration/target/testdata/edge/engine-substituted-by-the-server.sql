-- The server makes a table InnoDB in place of an engine that it lacks, and so enforces its foreign key.
-- live: source.on_unlogged = "reload"
CREATE TABLE author (id INT PRIMARY KEY);
INSERT INTO author VALUES (1), (2);
-- stream
SET SESSION sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
CREATE TABLE post (id INT PRIMARY KEY, author_id INT,
  FOREIGN KEY (author_id) REFERENCES author (id) ON DELETE CASCADE) ENGINE=TokuDB;
INSERT INTO post VALUES (1, 1), (2, 2);
DELETE FROM author WHERE id = 1;
