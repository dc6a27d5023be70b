-- A label is given as a latin1 byte in a utf8mb4 table. The streams stop at the rows that hold it.
CREATE TABLE grade (id INT PRIMARY KEY);
INSERT INTO grade VALUES (1);
-- stream
ALTER TABLE grade ADD mark ENUM(0xE9, 'b') NOT NULL;
INSERT INTO grade VALUES (2, 'b');
-- stops: $db.grade | column "mark" | correct it in MySQL
UPDATE grade SET mark = 'b';
