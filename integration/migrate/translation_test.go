package migrate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const operandColumns = `id INT PRIMARY KEY, a INT, b SMALLINT, u INT UNSIGNED, big BIGINT UNSIGNED, flag TINYINT(1), bits BIT(8), d DECIMAL(8,2), f DOUBLE, r FLOAT,
	s VARCHAR(30), w VARCHAR(30), gen VARCHAR(30) COLLATE utf8mb4_general_ci, bin VARCHAR(30) COLLATE utf8mb4_bin, swe VARCHAR(30) CHARSET latin1,
	e ENUM('new', 'paid'), raw VARBINARY(20), day DATE, at DATETIME(3), ts TIMESTAMP NULL, tm TIME, j JSON`

const operandRows = `(id, a, b, u, big, flag, bits, d, f, r, s, w, gen, bin, swe, e, raw, day, at, ts, tm, j) VALUES
(1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
(2, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', '', '', '', '', 'new', '', '2000-01-01', '2000-01-01 00:00:00', '2000-01-01 00:00:00', '00:00:00', '{}'),
(3, 7, 3, 9, 5, 1, 5, 2.50, 2.5, 0.1, 'Née', 'NEE', 'Née ', 'Née ', 'Å', 'paid', 0x00ff, '2024-02-29', '2024-01-31 23:59:59.999', '2024-03-01 12:00:00', '09:00:00',
	'{"n": 5, "s": "Née", "l": [1, "x"], "o": {"b c": null}, "t": true, "day": "2024-05-06"}'),
(4, -7, 2, 4294967295, 9223372036854775807, 1, 255, -2.50, -3.5, 1.5, 'Straße', 'STRASSE', 'Straße', 'a', 'a ', 'new', 'ab', '1999-12-31', '1969-12-31 23:59:59.500',
	'2037-12-31 23:59:59', '23:59:59', '{"n": -2.5, "s": "", "l": 7, "t": false}'),
(5, 2147483647, -3, 1, 1, 0, 128, 999999.99, 1e10, -2.25, ' a.b@Example.co.uk ', 'xxAxx', 'ЁЖ', 'B', 'Ä', 'paid', 'a\\b', '0999-03-04', '2023-03-31 01:02:03.040', NULL, '12:30:00',
	'{"n": "12", "s": "a\\"b", "l": [], "o": {"b c": [1, {"z": 2}]}}'),
(6, -2147483648, -1, 2, NULL, NULL, 1, 0.05, 0.30000000000000004, NULL, 'nee ', NULL, 'NEE', '10%_', 'nee', NULL, NULL, '2023-01-31', NULL, '1970-01-01 00:00:01', NULL, '[1, 2]'),
(7, 1, 3, 3, 3, 1, 2, 1.00, 0.5, 2.5, '123\n', '😀é', 'a', 'nee', 'ü', 'new', 'A', '2023-12-31', '2024-12-31 00:00:00', NULL, '00:00:01', '"x"')`

// generatedColumn is one for the table of operands.
type generatedColumn struct{ sqlType, expression string }

// statedExpressions reads lines of a type, the flavors that have the expression, and the expression.
func statedExpressions(t *testing.T, flavor rig.Flavor) (columns []generatedColumn) {
	text, err := os.ReadFile("testdata/expressions.txt")
	rig.Must(t, err)
	mark := map[rig.Flavor]string{rig.MySQL57: "5", rig.MySQL84: "8", rig.MariaDB: "M"}[flavor]
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 && fields[0] != "#" && (fields[1] == "*" || strings.Contains(fields[1], mark)) {
			columns = append(columns, generatedColumn{fields[0], strings.TrimSpace(fields[2])})
		}
	}
	return columns
}

// forms has for each sort of value its leaves and then its compounds, in which N, S and B stand for a number, text and a condition.
var forms = map[string][2][]string{
	"N": {strings.Fields("a b u flag d d 0 3 -2 0.5 1.25 NULL"), {
		"(N + N)", "(N - N)", "(N * N)", "(N / NULLIF(N, 0))", "(N DIV NULLIF(b, 0))", "(N % NULLIF(N, 0))", "(- N)", "ABS(N)", "FLOOR(N)", "ROUND(N)", "ROUND(N, 1)",
		"TRUNCATE(N, -1)", "IF(B, N, N)", "COALESCE(N, N)", "GREATEST(N, N)", "CHAR_LENGTH(S)", "LENGTH(S)", "B", "CAST(N AS SIGNED)",
	}},
	"S": {{"s", "w", "e", "'nee'", "'É '", "''"}, {
		"CONCAT(S, S)", "CONCAT(S, a)", "CONCAT_WS('-', S, S)", "LOWER(S)", "UPPER(S)", "TRIM(S)", "LEFT(S, b)", "RIGHT(S, b)", "SUBSTRING(S, b)", "SUBSTRING(S, -2, b)",
		"REPLACE(S, 'e', S)", "IF(B, S, S)", "IFNULL(S, S)", "NULLIF(S, S)",
	}},
	"B": {{"flag", "(a > b)", "(s = w)"}, {
		"(N < N)", "(N = N)", "(N <=> N)", "(N BETWEEN N AND N)", "(N NOT IN (N, N))", "(S = S)", "(S IN ('nee', 'a'))", "(S LIKE 'n_e%')", "(S IS NULL)",
		"(B AND B)", "(B OR B)", "(B XOR B)", "(NOT B)", "(B IS NOT TRUE)",
	}},
}

var placeholder = regexp.MustCompile(`\b[NSB]\b`)

func randomExpression(random *rand.Rand, sort string, depth int) string {
	if depth == 0 {
		return rig.OneOf(random, forms[sort][0]...)
	}
	return placeholder.ReplaceAllStringFunc(rig.OneOf(random, forms[sort][1]...), func(sort string) string {
		return randomExpression(random, sort, random.IntN(depth))
	})
}

// randomExpressions returns those that MySQL computes for all rows of operands without an error or a warning.
func randomExpressions(t *testing.T, source *rig.MySQLDatabase, count int) (columns []generatedColumn) {
	random, ctx := rand.New(rand.NewPCG(1, 2)), context.Background()
	conn, err := source.DB.Conn(ctx)
	rig.Must(t, err)
	defer conn.Close()
	for len(columns) < count {
		sort := rig.OneOf(random, "N", "N", "S", "B")
		c := generatedColumn{map[string]string{"N": "DECIMAL(60,12)", "S": "TEXT", "B": "INT"}[sort], randomExpression(random, sort, 3)}
		var warnings int
		if _, err := conn.ExecContext(ctx, "SELECT CONCAT("+c.expression+") FROM operands"); err != nil {
			continue
		}
		rig.Must(t, conn.QueryRowContext(ctx, "SELECT @@warning_count").Scan(&warnings))
		if warnings == 0 {
			columns = append(columns, c)
		}
	}
	return columns
}

// TestTranslationsGiveMySQLsValues has MySQL compute expressions in generated columns. A dry run carries only those for which
// the target computes the same. The test then has the target compute them itself, and verify compare the two sides.
func TestTranslationsGiveMySQLsValues(t *testing.T) {
	t.Parallel()
	profiles := map[rig.Flavor]string{rig.MySQL84: "application", rig.MariaDB: "replica", rig.MySQL57: "replica"}
	for flavor, profile := range profiles {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			p := newPairOn(t, rig.MySQL(t, flavor), pgproxy.PostgreSQL)
			p.configure(fmt.Sprintf("profile = %q", profile))
			p.source.Exec(t, "CREATE TABLE operands ("+operandColumns+") CHARSET utf8mb4", "INSERT INTO operands "+operandRows)
			stated := statedExpressions(t, flavor)
			columns := slices.Concat(stated, randomExpressions(t, p.source, rig.Scaled(20, 600)))
			definitions := []string{operandColumns}
			for i, c := range columns {
				definitions = append(definitions, fmt.Sprintf("g%d %s AS (%s)", i, c.sqlType, c.expression))
			}
			const perTable = 60
			for i := 1; i < len(definitions); i += perTable {
				name := fmt.Sprint("computed", i)
				p.source.Exec(t, "CREATE TABLE "+name+" ("+operandColumns+", "+strings.Join(definitions[i:min(i+perTable, len(definitions))], ", ")+") CHARSET utf8mb4",
					"INSERT INTO "+name+" "+operandRows)
			}
			p.catchUp()
			stream := p.follow() // other tests move the server's binlog on
			script := p.expect(0, "cutover", "--dry-run", "--no-verify").Stdout
			stream.Stop(t)
			clauses := map[string][]string{}
			for _, match := range replacedColumn.FindAllStringSubmatch(script, -1) {
				clauses[match[1]] = append(clauses[match[1]], match[2])
			}
			for i, c := range columns {
				loss := regexp.MustCompile(fmt.Sprintf(`--.* g%d of .*`, i)).FindString(script)
				// PostgreSQL may find no collation for a function of constant text, which only the random expressions have.
				isExcused := i >= len(stated) && strings.Contains(loss, "42P22")
				if !strings.Contains(script, fmt.Sprintf(`ADD COLUMN "g%d" `, i)) && !isExcused {
					t.Errorf("%s is not carried: %s", c.expression, loss)
				}
			}
			for table, list := range clauses { // one statement for each table costs less than a cutover's one for each column
				p.target.Exec(t, "ALTER TABLE "+table+" "+strings.Join(list, ", "))
			}
			sameLines(t, p.verify(0).findings())
		})
	}
}

var replacedColumn = regexp.MustCompile(`(?m)^ALTER TABLE (\S+) (DROP COLUMN .* STORED);$`)
