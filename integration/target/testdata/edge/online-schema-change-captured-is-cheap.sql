-- The swaps of gh-ost and pt-online-schema-change need no copy, also if their working tables are captured.
-- nothing is copied
CREATE TABLE t (id INT PRIMARY KEY);
CREATE TABLE u (id INT PRIMARY KEY);
INSERT INTO t VALUES (1);
INSERT INTO u VALUES (1);
-- stream
CREATE TABLE _t_ghc (id INT PRIMARY KEY);
CREATE TABLE _t_gho LIKE t;
ALTER TABLE _t_gho ADD n INT DEFAULT 7;
INSERT INTO _t_gho (id) SELECT id FROM t;
CREATE TABLE _u_new (id INT PRIMARY KEY, n INT DEFAULT 7);
DELIMITER //
CREATE TRIGGER `pt_osc_$db_u_del` AFTER DELETE ON `$db`.`u` FOR EACH ROW BEGIN DECLARE CONTINUE HANDLER FOR 1146 begin end;
  DELETE IGNORE FROM `$db`.`_u_new` WHERE `$db`.`_u_new`.`id` <=> OLD.`id`; END//
CREATE TRIGGER `pt_osc_$db_u_upd` AFTER UPDATE ON `$db`.`u` FOR EACH ROW BEGIN DECLARE CONTINUE HANDLER FOR 1146 begin end;
  DELETE IGNORE FROM `$db`.`_u_new` WHERE !(OLD.`id` <=> NEW.`id`) AND `id` <=> OLD.`id`; REPLACE INTO `$db`.`_u_new` (`id`) VALUES (NEW.`id`); END//
CREATE TRIGGER `pt_osc_$db_u_ins` AFTER INSERT ON `$db`.`u` FOR EACH ROW BEGIN DECLARE CONTINUE HANDLER FOR 1146 begin end;
  REPLACE INTO `$db`.`_u_new` (`id`) VALUES (NEW.`id`); END//
DELIMITER ;
INSERT INTO _u_new (id) SELECT id FROM u;
INSERT INTO u VALUES (2);
-- stream
RENAME /* gh-ost */ TABLE t TO _t_del, _t_gho TO t;
RENAME TABLE u TO _u_old, _u_new TO u;
-- stream
DROP TABLE _t_del, _t_ghc, _u_old;
INSERT INTO u VALUES (3, 3);
CREATE TABLE _t_gho LIKE t;
INSERT INTO _t_gho VALUES (5, 5);
