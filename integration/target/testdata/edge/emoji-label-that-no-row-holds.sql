-- MySQL shows an emoji in a label as '?', and tells the true one only from a row. Without one, the label is not guessed.
CREATE TABLE mood (id INT PRIMARY KEY, e ENUM('a😀', 'b🙁', 'why?', 'c'));
INSERT INTO mood VALUES (1, 'why?');
-- stream
CREATE TABLE later (id INT PRIMARY KEY, e ENUM('who?', 'c'));
INSERT INTO later VALUES (1, 'who?');
DELETE FROM later;
DELETE FROM mood;
-- stream
INSERT INTO mood VALUES (2, 1);
RENAME TABLE mood TO away;
UPDATE away SET e = 'c';
RENAME TABLE away TO mood;
INSERT INTO mood VALUES (3, 2);
-- topics stop: $db.mood | column "e" | source.invalid_text | replicant reload $db.mood
-- reload: mood
