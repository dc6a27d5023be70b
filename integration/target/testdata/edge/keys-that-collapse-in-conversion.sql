-- cp932 has two codes for some characters. The second stops the streams in a key, whatever may be replaced, and passes elsewhere.
CREATE TABLE person (name VARCHAR(20) CHARSET cp932 PRIMARY KEY, note VARCHAR(20) CHARSET cp932);
INSERT INTO person VALUES (X'FBFC', X'EEE0');
-- stream
INSERT INTO person VALUES (X'EEE0', 'twin');
-- stops: $db.person | column "name" | same key | replicant reload $db.person
-- setting: source.invalid_text = "replace"
-- stops: $db.person | column "name" | same key
UPDATE person SET name = 'other' WHERE note = 'twin';
-- reload: person
