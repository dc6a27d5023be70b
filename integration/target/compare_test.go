package target_test

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/compare"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// TestCompareSeesSmallDifferences checks the judge of the other tests, on tables written by hand.
func TestCompareSeesSmallDifferences(t *testing.T) {
	t.Parallel()
	source, target := rig.MySQL(t, rig.MySQL84).NewDatabase(t), rig.Postgres(t).NewDatabase(t)
	source.Script(t, `SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+01:00';
CREATE TABLE t (z INT(6) ZEROFILL INVISIBLE, d DECIMAL(4,2), f FLOAT, b BIT(64), span TIME(6), ts TIMESTAMP(6) NULL, day DATE, bad DATETIME,
  raw BINARY(2), doc JSON, word VARCHAR(5) CHARACTER SET latin1, y YEAR);
INSERT INTO t (z, d, f, b, span, ts, day, bad, raw, doc, word, y) VALUES
  (42, -0.5, 0.1, 18446744073709551614, '-00:00:00.5', '2020-01-01 01:00:00.000001', '1000-01-01', '2021-02-30', X'01', '{"bb": 1e2, "a": [null]}', '€', 0),
  (NULL, NULL, NULL, 0, '838:59:59', NULL, '0000-00-00', NULL, NULL, NULL, '', NULL);`)
	name := source.Name + ".t"
	reset := "DROP SCHEMA IF EXISTS " + source.Name + " CASCADE; CREATE SCHEMA " + source.Name + "; CREATE TABLE " + name + ` (z int8, d numeric(4,2), f float4,
  b bit(64), span interval, ts timestamptz, day date, bad timestamp, raw bytea, doc jsonb, word text, y int2);
INSERT INTO ` + name + ` VALUES (42, -0.5, 0.1, (-2)::int8::bit(64), '-00:00:00.5', '2020-01-01 00:00:00.000001+00', '1000-01-01', NULL, '\x0100', '{"a": [null], "bb": 100}', '€', 0),
  (NULL, NULL, NULL, 0::bit(64), '838:59:59', NULL, NULL, NULL, NULL, NULL, '', NULL);`
	damages := []string{"", "INSERT INTO $t SELECT * FROM $t", "ALTER TABLE $t DROP z", "CREATE TABLE $t2 (n int)"}
	for _, set := range []string{
		"z = z + 1", "d = -d", "f = f + 1e-8", "b = b >> 1", "span = -span", "ts = ts + '0.000001 s'", "day = day + 1",
		`raw = substring(raw, 1, 1)`, `doc = doc - 'a'`, "word = nullif(word, '')",
	} {
		damages = append(damages, "UPDATE $t SET "+set)
	}
	for _, damage := range damages {
		target.Script(t, reset+strings.ReplaceAll(damage, "$t", name))
		diffs, err := compare.Diff(t.Context(), source.DB, source.Name, target.URL())
		if err != nil || (len(diffs) == 0) != (damage == "") {
			t.Errorf("after %q: %v, %v", damage, diffs, err)
		}
	}
}
