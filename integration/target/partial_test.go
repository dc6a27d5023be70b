package target_test

import (
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// MariaDB leaves some virtual columns out of a partial image although the update has changed them.
func TestVirtualColumnsInMariaDBsPartialImages(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MariaDB).NewDatabase(t)
	d.Script(t, `CREATE TABLE note (id INT PRIMARY KEY, n INT, body TEXT,
  loud TEXT AS (UPPER(body)), twice INT AS (2 * n), fourfold INT AS (2 * twice));
INSERT INTO note (id, n, body) VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c');`)
	s := newStream(t, engines()[0], "", d)
	s.catchUp()
	d.Script(t, `SET binlog_row_image = 'NOBLOB';
UPDATE note SET body = 'x' WHERE id = 1;
SET binlog_row_image = 'MINIMAL';
UPDATE note SET body = 'y' WHERE id = 2;
INSERT INTO note (id) VALUES (3) ON DUPLICATE KEY UPDATE n = 7;`)
	s.catchUp()
	s.expectEqual(t, d)
}
