-- What is written to a member reaches its MERGE table by the stream.
-- nothing is copied
CREATE TABLE jan (id INT PRIMARY KEY, secs INT) ENGINE=MyISAM;
CREATE TABLE feb LIKE jan;
CREATE TABLE calls (id INT PRIMARY KEY, secs INT) ENGINE=MERGE UNION=(jan, feb);
INSERT INTO jan VALUES (1, 30), (2, 35);
-- stream
INSERT INTO feb VALUES (1, 45);
UPDATE jan SET secs = 31 WHERE id = 1;
DELETE FROM jan WHERE id = 2;
