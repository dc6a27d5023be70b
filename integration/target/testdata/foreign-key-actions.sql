-- Actions pass through updated keys, trees, binary keys, text that differs in case, accents or padding, and partial images.
CREATE TABLE node (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES node (id) ON DELETE CASCADE);
CREATE TABLE land (id BINARY(2) PRIMARY KEY, code VARCHAR(5) NOT NULL UNIQUE);
CREATE TABLE town (land BINARY(2), n INT, PRIMARY KEY (land, n), FOREIGN KEY (land) REFERENCES land (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE road (land BINARY(2), n INT, FOREIGN KEY (land, n) REFERENCES town (land, n) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE coin (id INT PRIMARY KEY, code VARCHAR(5), FOREIGN KEY (code) REFERENCES land (code) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE flag (id INT PRIMARY KEY, code VARCHAR(5), FOREIGN KEY (code) REFERENCES land (code) ON DELETE SET NULL ON UPDATE SET NULL);
INSERT INTO node VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, NULL);
INSERT INTO land VALUES (X'01', 'se'), (X'02', 'no'), (X'03', 'fi');
INSERT INTO town VALUES (X'01', 1), (X'01', 2), (X'02', 1), (X'03', 1);
INSERT INTO road VALUES (X'01', 1), (X'01', 1), (X'02', 1), (X'03', 1);
INSERT INTO coin VALUES (1, 'SE'), (2, 'No'), (3, 'fi');
INSERT INTO flag VALUES (1, 'sé'), (2, 'no'), (3, 'fi');
CREATE TABLE fixed (k CHAR(3) PRIMARY KEY) COLLATE utf8mb4_general_ci;
CREATE TABLE loose (k VARCHAR(3) PRIMARY KEY, FOREIGN KEY (k) REFERENCES fixed (k) ON UPDATE CASCADE) COLLATE utf8mb4_general_ci;
CREATE TABLE spaced (k VARCHAR(3) PRIMARY KEY) COLLATE utf8mb4_bin;
CREATE TABLE trimmed (k CHAR(3), FOREIGN KEY (k) REFERENCES spaced (k) ON DELETE CASCADE) COLLATE utf8mb4_bin;
INSERT INTO fixed VALUES ('a');
INSERT INTO loose VALUES ('a');
INSERT INTO spaced VALUES ('a ');
INSERT INTO trimmed VALUES ('a');
-- stream
UPDATE fixed SET k = 'b';
DELETE FROM spaced;
DELETE FROM node WHERE id = 2;
UPDATE land SET id = X'11', code = 'swe' WHERE id = X'01';
SET SESSION binlog_row_image = 'MINIMAL';
DELETE FROM land WHERE id = X'02';
UPDATE land SET code = 'fin' WHERE id = X'03';
