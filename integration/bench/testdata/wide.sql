-- The "wide" workload: 60 mixed columns. CALL fill(n) writes n transactions of 1,000 rows.
CREATE TABLE wide (
  id BIGINT PRIMARY KEY,
  i0 INT NOT NULL, b0 BIGINT, d0 DECIMAL(18,4), f0 DOUBLE, v0 VARCHAR(60), h0 VARCHAR(60), t0 DATETIME(3), a0 DATE, n0 TINYINT,
  i1 INT NOT NULL, b1 BIGINT, d1 DECIMAL(18,4), f1 DOUBLE, v1 VARCHAR(60), h1 VARCHAR(60), t1 DATETIME(3), a1 DATE, n1 TINYINT,
  i2 INT NOT NULL, b2 BIGINT, d2 DECIMAL(18,4), f2 DOUBLE, v2 VARCHAR(60), h2 VARCHAR(60), t2 DATETIME(3), a2 DATE, n2 TINYINT,
  i3 INT NOT NULL, b3 BIGINT, d3 DECIMAL(18,4), f3 DOUBLE, v3 VARCHAR(60), h3 VARCHAR(60), t3 DATETIME(3), a3 DATE, n3 TINYINT,
  i4 INT NOT NULL, b4 BIGINT, d4 DECIMAL(18,4), f4 DOUBLE, v4 VARCHAR(60), h4 VARCHAR(60), t4 DATETIME(3), a4 DATE, n4 TINYINT,
  i5 INT NOT NULL, b5 BIGINT, d5 DECIMAL(18,4), f5 DOUBLE, v5 VARCHAR(60), h5 VARCHAR(60), t5 DATETIME(3), a5 DATE, n5 TINYINT,
  state ENUM('new', 'paid', 'shipped'), changed TIMESTAMP(6) NULL, body TEXT, tags JSON, document JSON
) DEFAULT CHARSET = utf8mb4;

DELIMITER //
CREATE PROCEDURE fill(thousands INT)
BEGIN
  DECLARE done BIGINT DEFAULT 0;
  WHILE done < thousands * 1000 DO
    INSERT INTO wide
    WITH RECURSIVE s (n) AS (SELECT done + 1 UNION ALL SELECT n + 1 FROM s WHERE n < done + 1000)
    SELECT n,
      n * 1 % 1000003, n * n + 2, n * 3 / 7,
      n / 4.7e0, CONCAT('Grüße aus Köln ', n, '/5'), LEFT(SHA2(n + 6, 256), 24),
      '2026-01-01' + INTERVAL n * 7 SECOND, '2020-01-01' + INTERVAL n % (1000 + 8) DAY, IF(n % 5, n % (2 + 9), NULL),
      n * 10 % 1000003, n * n + 11, n * 12 / 7,
      n / 13.7e0, CONCAT('Grüße aus Köln ', n, '/14'), LEFT(SHA2(n + 15, 256), 24),
      '2026-01-01' + INTERVAL n * 16 SECOND, '2020-01-01' + INTERVAL n % (1000 + 17) DAY, IF(n % 5, n % (2 + 18), NULL),
      n * 19 % 1000003, n * n + 20, n * 21 / 7,
      n / 22.7e0, CONCAT('Grüße aus Köln ', n, '/23'), LEFT(SHA2(n + 24, 256), 24),
      '2026-01-01' + INTERVAL n * 25 SECOND, '2020-01-01' + INTERVAL n % (1000 + 26) DAY, IF(n % 5, n % (2 + 27), NULL),
      n * 28 % 1000003, n * n + 29, n * 30 / 7,
      n / 31.7e0, CONCAT('Grüße aus Köln ', n, '/32'), LEFT(SHA2(n + 33, 256), 24),
      '2026-01-01' + INTERVAL n * 34 SECOND, '2020-01-01' + INTERVAL n % (1000 + 35) DAY, IF(n % 5, n % (2 + 36), NULL),
      n * 37 % 1000003, n * n + 38, n * 39 / 7,
      n / 40.7e0, CONCAT('Grüße aus Köln ', n, '/41'), LEFT(SHA2(n + 42, 256), 24),
      '2026-01-01' + INTERVAL n * 43 SECOND, '2020-01-01' + INTERVAL n % (1000 + 44) DAY, IF(n % 5, n % (2 + 45), NULL),
      n * 46 % 1000003, n * n + 47, n * 48 / 7,
      n / 49.7e0, CONCAT('Grüße aus Köln ', n, '/50'), LEFT(SHA2(n + 51, 256), 24),
      '2026-01-01' + INTERVAL n * 52 SECOND, '2020-01-01' + INTERVAL n % (1000 + 53) DAY, IF(n % 5, n % (2 + 54), NULL),
      1 + n % 3, '2026-01-01' + INTERVAL n SECOND,
      CONCAT('東京の注文 "', n, '" を発送しました 📦'), JSON_ARRAY('café', n, TRUE),
      JSON_OBJECT('id', n, 'name', CONCAT('Zoë ', n), 'size', JSON_OBJECT('w', n % 90, 'h', 1.5))
    FROM s;
    SET done = done + 1000;
  END WHILE;
END//
DELIMITER ;
