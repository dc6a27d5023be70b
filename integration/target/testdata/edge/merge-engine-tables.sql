-- A MERGE table and its members show each other's changes, and its primary key holds only within a member.
CREATE TABLE calls_jan (id INT NOT NULL PRIMARY KEY, secs INT) ENGINE=MyISAM;
CREATE TABLE calls_feb LIKE calls_jan;
CREATE TABLE calls (id INT NOT NULL PRIMARY KEY, secs INT) ENGINE=MERGE UNION=(calls_jan, calls_feb);
INSERT INTO calls_jan VALUES (1, 30);
-- stream
INSERT INTO calls_feb VALUES (2, 45);
INSERT INTO calls_jan VALUES (2, 50), (3, 55);
UPDATE calls_jan SET secs = 31 WHERE id = 1;
DELETE FROM calls_jan WHERE id = 3;
-- stream
UPDATE calls SET secs = secs + 1 WHERE id = 2;
-- stream
CREATE TABLE calls_mar LIKE calls_jan;
INSERT INTO calls_mar VALUES (4, 60);
CREATE TABLE recent (id INT NOT NULL PRIMARY KEY, secs INT) ENGINE=MERGE UNION=(calls_feb, calls_mar);
ALTER TABLE calls UNION=(calls_jan, calls_feb, calls_mar);
-- stream
TRUNCATE calls_feb;
