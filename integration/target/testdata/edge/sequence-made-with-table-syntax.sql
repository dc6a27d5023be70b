-- A sequence is no table, however it is made.
-- server: mariadb
CREATE TABLE ticket (id INT PRIMARY KEY);
-- stream
CREATE TABLE ticket_no (next_not_cached_value BIGINT(21) NOT NULL, minimum_value BIGINT(21) NOT NULL,
  maximum_value BIGINT(21) NOT NULL, start_value BIGINT(21) NOT NULL, increment BIGINT(21) NOT NULL,
  cache_size BIGINT(21) UNSIGNED NOT NULL, cycle_option TINYINT(1) UNSIGNED NOT NULL, cycle_count BIGINT(21) NOT NULL) SEQUENCE=1;
INSERT INTO ticket_no VALUES (1, 1, 1000, 1, 1, 0, 0, 0);
INSERT INTO ticket VALUES (NEXTVAL(ticket_no));
DROP SEQUENCE ticket_no;
CREATE TABLE doomed (id INT PRIMARY KEY);
INSERT INTO doomed VALUES (1);
CREATE OR REPLACE SEQUENCE doomed;
