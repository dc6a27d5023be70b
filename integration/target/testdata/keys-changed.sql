-- A table may gain, lose and change its key, and rows are found by whichever it has at the time.
CREATE TABLE gains (a INT NOT NULL, b VARBINARY(4) NOT NULL);
CREATE TABLE loses (a INT PRIMARY KEY, b INT);
CREATE TABLE changes (a INT PRIMARY KEY, b TIME NOT NULL, c INT, UNIQUE KEY (c));
CREATE TABLE numbered (word VARCHAR(5));
INSERT INTO gains VALUES (1, 'x'), (2, 'y');
INSERT INTO loses VALUES (1, 1), (2, 2);
INSERT INTO changes VALUES (1, '01:00', 1), (2, '-02:00', 2);
INSERT INTO numbered VALUES ('same'), ('same');
-- stream
ALTER TABLE gains ADD PRIMARY KEY (b);
UPDATE gains SET a = 3 WHERE b = 'x';
ALTER TABLE loses DROP PRIMARY KEY;
INSERT INTO loses VALUES (1, 1), (1, 1);
DELETE FROM loses WHERE a = 1 LIMIT 1;
ALTER TABLE changes DROP PRIMARY KEY, DROP COLUMN a, ADD PRIMARY KEY (b), DROP KEY c;
INSERT INTO changes VALUES ('03:00', 1);
DELETE FROM changes WHERE c = 2;
ALTER TABLE numbered ADD id INT AUTO_INCREMENT PRIMARY KEY FIRST;
DELETE FROM numbered WHERE id = 1;
RENAME TABLE gains TO swap, loses TO gains, swap TO loses;
INSERT INTO gains VALUES (9, 9);
CREATE TABLE dated (b TIME PRIMARY KEY, c INT);
ALTER TABLE dated ADD day DATE NOT NULL, DROP PRIMARY KEY, ADD PRIMARY KEY (b, day);
INSERT INTO dated VALUES ('04:00', 1, '2020-01-01');
ALTER TABLE numbered DROP PRIMARY KEY, MODIFY id VARBINARY(9);
