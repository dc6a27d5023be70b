-- An ALTER that both copies and renames a parent leaves InnoDB's foreign key on the old name, so that nothing cascades.
-- server: 8.4, mariadb
-- live
CREATE TABLE client (id INT PRIMARY KEY, credit INT);
CREATE TABLE invoice (id INT PRIMARY KEY, client_id INT, FOREIGN KEY (client_id) REFERENCES client (id) ON DELETE CASCADE);
INSERT INTO client VALUES (1, 10), (2, 20);
INSERT INTO invoice VALUES (1, 1), (2, 2);
-- stream
ALTER TABLE client MODIFY credit BIGINT, RENAME TO customer;
DELETE FROM customer WHERE id = 2;
