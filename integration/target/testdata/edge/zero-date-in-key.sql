-- A zero date stands for "no end yet" in a key. As -infinity it stays apart from every other date.
SET SESSION sql_mode = '';
CREATE TABLE rate (item INT, valid_to DATE NOT NULL DEFAULT '0000-00-00', cents INT, PRIMARY KEY (item, valid_to));
INSERT INTO rate VALUES (1, '2020-12-31', 100);
-- stream
INSERT INTO rate (item, cents) VALUES (1, 120), (2, 200), (3, 300);
UPDATE rate SET cents = 130 WHERE cents = 120;
DELETE FROM rate WHERE item = 2;
