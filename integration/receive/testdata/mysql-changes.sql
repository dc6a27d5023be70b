UPDATE kinds SET id = 4 WHERE id = 1;
UPDATE kinds SET price = 0.05, span = '10:20:30.000001', flag = 0 WHERE id = 2;
DELETE FROM kinds WHERE id = 3;
TRUNCATE emptied;
INSERT INTO emptied VALUES (2, 'new');
DELETE FROM keyless LIMIT 1;
UPDATE keyless SET b = 'changed' LIMIT 1;
INSERT INTO keyless VALUES (2, 'twin'), (2, 'twin');
