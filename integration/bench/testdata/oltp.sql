-- The "oltp" workload: the table and the four statements of sysbench's oltp_write_only.
-- CALL prepare_rows() loads 100,000 rows; CALL write_only(n) runs n transactions.
CREATE TABLE sbtest1 (
  id  INT PRIMARY KEY,
  k   INT NOT NULL DEFAULT 0,
  c   CHAR(120) NOT NULL DEFAULT '',
  pad CHAR(60) NOT NULL DEFAULT '',
  KEY k_1 (k)
) DEFAULT CHARSET = utf8mb4;

DELIMITER //
CREATE PROCEDURE prepare_rows()
BEGIN
  SET SESSION cte_max_recursion_depth = 100000;
  INSERT INTO sbtest1
  WITH RECURSIVE s (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM s WHERE id < 100000)
  SELECT id, id * 7919 % 100000, LEFT(SHA2(id, 512), 119), LEFT(SHA2(id, 256), 59) FROM s;
END//

-- Every update must change its row, or it is not logged: hence the minus.
CREATE PROCEDURE write_only(transactions INT)
BEGIN
  DECLARE a, b, d INT;
  WHILE transactions > 0 DO
    SET a = 1 + RAND() * 99999, b = 1 + RAND() * 99999, d = 1 + RAND() * 99999;
    START TRANSACTION;
    UPDATE sbtest1 SET k = k + 1 WHERE id = a;
    UPDATE sbtest1 SET c = LEFT(SHA2(-transactions, 512), 119) WHERE id = b;
    DELETE FROM sbtest1 WHERE id = d;
    INSERT INTO sbtest1 VALUES (d, a, LEFT(SHA2(a, 512), 119), LEFT(SHA2(b, 256), 59));
    COMMIT;
    SET transactions = transactions - 1;
  END WHILE;
END//
DELIMITER ;
