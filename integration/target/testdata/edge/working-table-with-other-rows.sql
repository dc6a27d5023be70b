-- Tables that are only named like the working copies of an online schema change do not pass as the originals.
-- include: t,u,v
CREATE TABLE t (id INT PRIMARY KEY, n INT);
INSERT INTO t VALUES (1, 1), (2, 2);
CREATE TABLE u LIKE t;
CREATE TABLE v LIKE t;
INSERT INTO u SELECT * FROM t;
INSERT INTO v SELECT * FROM t;
-- stream
CREATE TABLE _t_new LIKE t;
CREATE TABLE _u_gho LIKE u;
CREATE TABLE _v_new LIKE v;
CREATE TRIGGER pt_osc_v_ins AFTER INSERT ON v FOR EACH ROW REPLACE INTO _v_new VALUES (NEW.id, NEW.n);
CREATE TRIGGER pt_osc_v_upd AFTER UPDATE ON v FOR EACH ROW REPLACE INTO _v_new VALUES (NEW.id, NEW.n);
CREATE TRIGGER pt_osc_v_del AFTER DELETE ON v FOR EACH ROW DELETE FROM _v_new WHERE id = OLD.id;
DROP TRIGGER pt_osc_v_upd;
INSERT INTO _t_new VALUES (2, 20), (3, 30);
INSERT INTO _u_gho SELECT * FROM _t_new;
INSERT INTO _v_new SELECT * FROM _t_new;
RENAME TABLE t TO _t_old, _t_new TO t;
RENAME TABLE u TO _u_del, _u_gho TO u;
RENAME TABLE v TO _v_old, _v_new TO v;
DROP TABLE _t_old, _u_del, _v_old;
INSERT INTO t VALUES (4, 40);
