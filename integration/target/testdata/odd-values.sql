-- Zero dates become NULL, and the year 0 and the rarer types arrive whole and can be matched in a table without a key.
SET SESSION sql_mode = 'ALLOW_INVALID_DATES';
CREATE TABLE odd (day DATE NOT NULL, at DATETIME, ts TIMESTAMP NULL, b BIT(64), y YEAR, p POINT, doc JSON, c CHAR(3), d DECIMAL(65,30), body TEXT, KEY (body(5)));
INSERT INTO odd VALUES ('0000-00-00', '0000-01-02 01:02:03', '0000-00-00', 18446744073709551615, 0, POINT(1, 2), '[1e100, 1.0]', 'a ', -0.000000000000000000000000000001, 'x'),
  ('1000-01-01', '0000-00-00', NULL, 0, 2155, NULL, NULL, '', 0, REPEAT(MD5(1), 500));
-- stream
INSERT INTO odd SELECT * FROM odd;
DELETE FROM odd WHERE y = 0 LIMIT 1;
UPDATE odd SET c = 'new' WHERE y = 2155 LIMIT 1;
ALTER TABLE odd ADD since DATE NOT NULL, ADD mask BIT(4) NOT NULL DEFAULT 5, ADD pad BINARY(3) NOT NULL, ADD span TIME NOT NULL DEFAULT '-1:02:03';
