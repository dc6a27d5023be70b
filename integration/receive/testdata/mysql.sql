CREATE TABLE kinds (
  id INT PRIMARY KEY, tiny TINYINT, small SMALLINT UNSIGNED, big BIGINT, ubig BIGINT UNSIGNED, price DECIMAL(12,2), whole DECIMAL(30,0),
  single FLOAT, twice DOUBLE, flag BIT(1), bits BIT(10), yr YEAR, day DATE, span TIME(6), milli DATETIME(3), micro DATETIME(6),
  zoned TIMESTAMP(6) NULL, name VARCHAR(20) NOT NULL, body TEXT, raw VARBINARY(8), size ENUM('s', 'm'), tags SET('a', 'b', 'c'), doc JSON, spot POINT
);
CREATE TABLE emptied (a INT, b VARCHAR(5), PRIMARY KEY (b, a));
CREATE TABLE keyless (a INT, b TEXT);
INSERT INTO kinds VALUES
  (1, -128, 65535, -9223372036854775808, 9223372036854775807, -123.45, 123456789012345678901234567890, 5.5, 1e-7, 1, 513, 2024, '2024-02-29',
   '-838:59:59', '1969-12-31 23:59:59.999', '9999-12-31 23:59:59.999999', '2024-03-05 10:20:30.120000', 'é😀"\\', 'two\nlines', x'00fbff', 'm', 'c,a',
   '{"a": [1, "é"]}', POINT(1, 2));
INSERT INTO kinds (id, name) VALUES (2, ''), (3, 'gone');
INSERT INTO emptied VALUES (1, 'old');
INSERT INTO keyless VALUES (1, NULL), (1, NULL), (1, NULL);
