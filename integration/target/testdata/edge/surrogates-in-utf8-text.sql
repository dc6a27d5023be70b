-- An emoji that is stored as two surrogates, as Java's modified UTF-8 writes it, arrives as the emoji.
-- server: 5.7, mariadb
CREATE TABLE account (id INT PRIMARY KEY, nick VARCHAR(20) CHARACTER SET utf8 COLLATE utf8_bin UNIQUE);
INSERT INTO account VALUES (1, X'73756EEDA0BDEDB882');
-- stream
INSERT INTO account VALUES (2, X'73756EEDA0BDEDB880');
INSERT INTO account VALUES (3, X'73756EEDA0BDEDB881');
-- truth
DROP TABLE account;
CREATE TABLE account (id INT, nick VARCHAR(20));
INSERT INTO account VALUES (1, 'sun😂'), (2, 'sun😀'), (3, 'sun😁');
