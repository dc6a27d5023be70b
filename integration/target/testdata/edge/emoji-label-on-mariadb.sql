-- MariaDB tells the true text of a label that no row holds.
-- server: mariadb
-- only topics are copied
CREATE TABLE mood (id INT PRIMARY KEY, e ENUM('a😀', 'why?'), s SET('x', '🍎'));
-- stream
INSERT INTO mood VALUES (1, 1, 3), (2, 2, 0);
RENAME TABLE mood TO feeling;
DELETE FROM feeling WHERE id = 2;
