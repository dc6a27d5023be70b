package migrate

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// drawnColumn is a column with the values that statements give it.
type drawnColumn struct {
	name, definition string
	// values are SQL for both servers. Some are meant to be refused. lossless are those that only the replica profile's types hold.
	values, lossless []string
	// inMySQL and inTarget print the column, which they call @, alike. They are empty if its own text does.
	inMySQL, inTarget string
}

type drawnTable struct {
	name    string
	columns []drawnColumn
	// rest has the keys and constraints.
	rest string
}

func words(list string) []string { return strings.Split(list, "|") }

func texts(list string) []string {
	quoted := words(list)
	for i, text := range quoted {
		quoted[i] = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return quoted
}

const (
	hexInMySQL, hexInTarget   = "LOWER(HEX(@))", "encode(@, 'hex')"
	timeInMySQL, timeInTarget = "DATE_FORMAT(@, '%Y-%m-%d %H:%i:%s.%f')", "to_char(@, 'YYYY-MM-DD HH24:MI:SS.US')"
)

// stamp is a column that the server sets to the present time, which shows as "now". No statement gives it so late a time.
func stamp(name, definition string) drawnColumn {
	const unlessNow = "CASE WHEN @ > '2020-01-01' THEN 'now' ELSE %s END"
	return drawnColumn{
		name: name, definition: definition, values: append(texts("2001-01-01 00:00:00|2002-02-02 02:02:02"), name),
		inMySQL: fmt.Sprintf(unlessNow, timeInMySQL), inTarget: fmt.Sprintf(unlessNow, timeInTarget),
	}
}

var (
	spellings = texts("a|A|á|a |ä|Ä|æ|ae|AE|ß|s|ss|SS|o|ø|ö|ab|AB |abc|ABD|ábc|abcd| a|")
	beyond    = slices.Concat(spellings, texts("🍣|🍺|й|и|Й|ﬁ|fi|e\u0301|é|一|⼀"))

	drawnTables = []drawnTable{
		{name: "number", columns: []drawnColumn{
			{name: "tiny", definition: "TINYINT", values: words("-129|-128|127|128|3")},
			{name: "byte", definition: "TINYINT UNSIGNED NOT NULL DEFAULT 7", values: words("-1|0|255|256|3")},
			{name: "small", definition: "SMALLINT UNSIGNED", values: words("-1|65535|65536|3")},
			{name: "medium", definition: "MEDIUMINT", values: words("-8388609|-8388608|8388607|8388608")},
			{name: "whole", definition: "INT UNSIGNED", values: words("-1|0|4294967295|4294967296")},
			{name: "big", definition: "BIGINT UNSIGNED", values: words("-1|9223372036854775807|18446744073709551616"), lossless: words("18446744073709551615")},
			{name: "price", definition: "DECIMAL(5,2) UNSIGNED", values: words("-0.01|0|1.005|999.99|1000")},
			{name: "ratio", definition: "DOUBLE(4,1)", values: words("-999.9|1.26|0.00001|999.94|999.96|1000"), inMySQL: "@ + 0e0", inTarget: "@::numeric::float8"},
			{name: "era", definition: "YEAR", values: words("0|1|69|70|99|100|1900|1901|2155|2156"), inMySQL: "@ + 0"},
			{name: "flag", definition: "TINYINT(1) NOT NULL DEFAULT 1", values: texts("0|1|128"), lossless: texts("2"), inTarget: "@::int"},
			{name: "total", definition: "INT AS (tiny + byte) STORED"},
			stamp("seen", "TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP"),
		}, rest: "PRIMARY KEY (id), CONSTRAINT apart CHECK (tiny <> small OR byte > 100)"},
		{name: "thing", columns: []drawnColumn{
			{name: "size", definition: "ENUM('small','Large','it''s','50%') NOT NULL", values: texts("small|SMALL|large|Large |it's|50%|huge|")},
			{name: "exact", definition: "ENUM('a','b') COLLATE utf8mb4_bin", values: texts("a|A|b")},
			{name: "tags", definition: "SET('x','Y','z')", values: texts("|x|y|z,x|X,y,x|x,w|x,,z|,")},
			{name: "name", definition: "VARCHAR(4) DEFAULT 'n/a'", values: texts("|ab |ABCD|abcd|éééé|abcde")},
			{name: "code", definition: "CHAR(3)", values: texts("a|a |a    |abc|abcd| ")},
			{name: "note", definition: "TINYTEXT", values: texts(strings.Repeat("é", 127) + "e|" + strings.Repeat("é", 128) + "|short")},
			{name: "raw", definition: "VARBINARY(3)", values: texts("|abc|abcd"), inMySQL: hexInMySQL, inTarget: hexInTarget},
			{name: "fixed", definition: "BINARY(3)", values: texts("|a|abc|abcd"), inMySQL: hexInMySQL, inTarget: hexInTarget},
			{name: "born", definition: "DATE NOT NULL DEFAULT '2001-02-03'", values: texts("2004-02-29|2005-02-29"), inTarget: "@::text"},
			{name: "met", definition: "DATETIME(2)", values: texts("2010-01-01 00:00:00.124|2010-12-31 23:59:59.995|2010-01-01"),
				lossless: texts("1990-01-01 00:00:00.005"), inMySQL: timeInMySQL, inTarget: timeInTarget},
			{name: "took", definition: "TIME", values: texts("01:02:03|01:02:03.5|839:00:00"), lossless: texts("-838:59:59|-01:02:03.5"),
				inMySQL: "TIME_TO_SEC(@)", inTarget: "extract(epoch FROM @)::float8"},
			{name: "label", definition: "VARCHAR(20) NOT NULL DEFAULT (CONCAT('no', ' ', 'label'))", values: texts("given")},
			{name: "shout", definition: "VARCHAR(20) AS (CONCAT(code, '!')) VIRTUAL"},
			{name: "number", definition: "INT", values: words("1|2|3|4")},
			stamp("seen", "DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)"),
			stamp("touched", "DATETIME ON UPDATE CURRENT_TIMESTAMP"),
		}, rest: "PRIMARY KEY (id), FOREIGN KEY (number) REFERENCES number (id) ON DELETE SET NULL ON UPDATE CASCADE, CHECK (CHAR_LENGTH(name) <> 3 OR size <> 'LARGE')"},
		{name: "word", columns: []drawnColumn{
			{name: "modern", definition: "VARCHAR(9) COLLATE utf8mb4_0900_ai_ci UNIQUE", values: beyond},
			{name: "general", definition: "VARCHAR(9) COLLATE utf8mb4_general_ci UNIQUE", values: beyond},
			{name: "swedish", definition: "CHAR(9) COLLATE latin1_swedish_ci UNIQUE", values: spellings},
			{name: "padded", definition: "VARCHAR(9) COLLATE utf8mb4_bin UNIQUE", values: texts("a|A|a |a  ")},
			{name: "start", definition: "VARCHAR(9)", values: spellings},
			{name: "body", definition: "TEXT COLLATE utf8mb4_unicode_ci", values: beyond},
			{name: "bytes", definition: "VARBINARY(9)", values: texts("a|ab|abc|AB"), inMySQL: hexInMySQL, inTarget: hexInTarget},
			{name: "kind", definition: "INT", values: words("1|2|-1")},
		}, rest: "PRIMARY KEY (id), UNIQUE (kind, start(2)), UNIQUE (body(3)), UNIQUE (bytes(2)), UNIQUE halves ((ABS(kind) + id))"},
		{name: "tag", columns: []drawnColumn{
			{name: "name", definition: "VARCHAR(9) COLLATE utf8mb4_unicode_ci", values: beyond},
		}, rest: "PRIMARY KEY (name), UNIQUE (id)"},
	}
)

func (d drawnTable) create() string {
	parts := []string{"id INT NOT NULL"}
	for _, c := range d.columns {
		parts = append(parts, c.name+" "+c.definition)
	}
	return "CREATE TABLE " + d.name + " (" + strings.Join(append(parts, d.rest), ", ") + ")"
}

// statement draws one that both servers read. It changes one row at most, since the servers visit rows in different orders.
// An UPDATE is of a present row, since the target reads a wrong constant even for no row.
func (d drawnTable) statement(random *rand.Rand, present []string, isLossless bool) string {
	const rows = 6
	id, isInsert := fmt.Sprint(1+random.IntN(rows)), len(present) == 0 || random.IntN(4) == 0
	if !isInsert {
		id, _, _ = strings.Cut(rig.OneOf(random, present...), "|")
	}
	var names, values, assignments []string
	for _, i := range random.Perm(len(d.columns))[:1+random.IntN(min(3, len(d.columns)))] {
		c := d.columns[i]
		choices := slices.Concat(c.values, []string{"NULL"})
		if isLossless {
			choices = append(choices, c.lossless...)
		}
		if value := rig.OneOf(random, choices...); c.values != nil && (value != c.name || !isInsert) {
			names, values, assignments = append(names, c.name), append(values, value), append(assignments, c.name+" = "+value)
		}
	}
	switch chance := random.IntN(20); {
	case isInsert:
		return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", d.name, strings.Join(append(names, "id"), ", "), strings.Join(append(values, id), ", "))
	case chance < 2:
		return fmt.Sprintf("DELETE FROM %s WHERE id = %s", d.name, id)
	case chance == 2, len(assignments) == 0:
		return fmt.Sprintf("UPDATE %s SET id = %d WHERE id = %s", d.name, 1+random.IntN(rows), id)
	}
	return fmt.Sprintf("UPDATE %s SET %s WHERE id = %s", d.name, strings.Join(assignments, ", "), id)
}

// rows returns the table's rows on one side, as text.
func (d drawnTable) rows(t *testing.T, db *sql.DB, isMySQL bool) []string {
	parts := []string{"id"}
	for _, c := range d.columns {
		shown := "coalesce((" + cmp.Or(c.inTarget, "@") + ")::text, 'NULL')"
		if isMySQL {
			shown = "COALESCE(CAST(" + cmp.Or(c.inMySQL, "@") + " AS CHAR), 'NULL')"
		}
		parts = append(parts, strings.ReplaceAll(shown, "@", c.name))
	}
	rows, err := rig.SortedColumn(db, "SELECT concat_ws('|', "+strings.Join(parts, ", ")+") FROM "+d.name)
	rig.Must(t, err)
	return rows
}

func TestRandomStatementsDoTheSameAfterCutover(t *testing.T) {
	t.Parallel()
	for seed := range uint64(rig.Scaled(2, 20)) {
		profile := []string{"replica", "application"}[seed%2]
		t.Run(fmt.Sprint(profile, seed), func(t *testing.T) {
			t.Parallel()
			p, random := newPair(t, pgproxy.PostgreSQL), rand.New(rand.NewPCG(seed, 1))
			p.configure(fmt.Sprintf("profile = %q", profile))
			inMySQL := map[string][]string{}
			draw := func() (drawnTable, string) {
				table := rig.OneOf(random, drawnTables...)
				return table, table.statement(random, inMySQL[table.name], profile == "replica")
			}
			for _, table := range drawnTables {
				p.source.Exec(t, table.create())
			}
			for range 60 {
				table, statement := draw()
				_, _ = p.source.DB.Exec(statement) // those that MySQL takes give the rows to copy
				inMySQL[table.name] = table.rows(t, p.source.DB, true)
			}
			p.catchUp()
			p.follow()
			script := p.expect(0, "cutover", "--writes-stopped").Stdout

			taken, count := 0, rig.Scaled(1200, 5000)
			for range count {
				table, statement := draw()
				_, sourceErr := p.source.DB.Exec(statement)
				_, targetErr := p.target.DB.Exec(statement)
				if (sourceErr == nil) != (targetErr == nil) {
					t.Fatalf("%s\nMySQL: %v\ntarget: %v\nrows: %q\n%s", statement, sourceErr, targetErr, inMySQL[table.name], script)
				}
				if sourceErr != nil {
					continue
				}
				taken++
				changed := []drawnTable{table}
				if table.name == "number" { // a foreign key acts on the next
					changed = drawnTables[:2]
				}
				for _, table := range changed {
					inMySQL[table.name] = table.rows(t, p.source.DB, true)
					if err := rig.SameRows(table.rows(t, p.target.DB, false), inMySQL[table.name]); err != nil {
						t.Fatalf("after %s, in %s: %v", statement, table.name, err)
					}
				}
			}
			if taken < count/5 || taken > count*4/5 {
				t.Errorf("MySQL took %d of %d statements, so they test little", taken, count)
			}
		})
	}
}
