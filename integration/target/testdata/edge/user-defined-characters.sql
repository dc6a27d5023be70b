-- Characters that the server stores and cannot convert get their standard code points, copied or streamed, and keep keys apart.
-- server: 8.4, mariadb
CREATE TABLE person (name VARCHAR(20) CHARSET gbk COLLATE gbk_bin PRIMARY KEY, id INT, kana CHAR(5) CHARSET sjis, e ENUM(0xAAA1, 'b') CHARSET gbk);
INSERT INTO person VALUES (X'CDF5AAA3', 1, X'8740', 2);
-- stream
INSERT INTO person VALUES (X'CDF5AAA1', 2, X'F040', 1), (X'CDF5AAA2', 3, NULL, 2);
UPDATE person SET id = 4 WHERE id = 1;
-- truth
DROP TABLE person;
CREATE TABLE person (name VARCHAR(20) COLLATE utf8mb4_bin, id INT, kana CHAR(5), e CHAR(1));
INSERT INTO person VALUES (_utf16 X'738BE002', 4, '①', 'b'), (_utf16 X'738BE000', 2, _utf16 X'E000', _utf16 X'E000'), (_utf16 X'738BE001', 3, NULL, 'b');
