-- PHP's serialize() puts NUL around the names of private members. No text column of PostgreSQL can hold that, so the stream stops and names the choices.
CREATE TABLE job (id INT PRIMARY KEY, payload TEXT);
INSERT INTO job VALUES (1, 'a:0:{}');
-- stream
INSERT INTO job VALUES (2, 'O:4:"Mail":1:{s:8:"\0Mail\0to";i:7;}');
-- sql stops: $db.job | column "payload" | target.nul | bytea
-- setting: target.nul = "strip"
UPDATE job SET payload = 'O:4:"Mail":1:{s:2:"to";i:7;}' WHERE id = 2;
