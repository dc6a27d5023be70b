-- An ENUM's error value and its label '' are two keys in MySQL and would be one in a sink. Streaming and copying both stop.
CREATE TABLE stock (sku INT, size ENUM('', 'S', 'M') NOT NULL, qty INT, PRIMARY KEY (sku, size));
CREATE TABLE plain (size ENUM('S', 'M') PRIMARY KEY, other ENUM('', 'S'));
INSERT INTO stock VALUES (1, '', 10), (1, 'S', 4);
-- stream
INSERT IGNORE INTO plain VALUES ('XXL', 'XXL');
INSERT IGNORE INTO stock VALUES (1, 'XXL', 2);
-- stops: $db.stock | column "size" | change it in MySQL | replicant reload $db.stock
-- reload: stock
-- stops: $db.stock | column "size" | change it in MySQL
UPDATE stock SET size = 'M' WHERE size + 0 = 0;
