-- Bytes that are no character stop a copy and the stream, until they are corrected or may be replaced.
CREATE TABLE note (id INT PRIMARY KEY, body VARCHAR(20) CHARSET greek);
INSERT INTO note VALUES (1, X'61FF');
-- stops: $db.note | column "body" | source.invalid_text = "replace"
UPDATE note SET body = 'a';
-- stream
INSERT INTO note VALUES (2, X'62FF');
-- stops: $db.note | column "body" | source.invalid_text = "replace"
-- setting: source.invalid_text = "replace"
