package translate

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/zone"
)

// That the SQL gives MySQL's values is tested on servers, in integration/migrate. These tests hold its form, and what is refused.

func sampleTable() Table {
	dialect := postgres.PostgreSQL
	dialect.Version.Major = 15
	table := Table{Servers: Servers{Version: 80400, Dialect: &dialect}}
	add := func(target string, c events.Column) {
		table.Columns = append(table.Columns, Column{Source: &c, Name: c.Name, Type: sqltype.Parse(target)})
	}
	add("int4", events.Column{Name: "a", Type: events.Int})
	add("int8", events.Column{Name: "u", Type: events.Int, Unsigned: true})
	add("bool", events.Column{Name: "flag", Type: events.TinyInt})
	add("numeric(8,2)", events.Column{Name: "d", Type: events.Decimal, Length: 8, Scale: 2})
	add("float8", events.Column{Name: "f", Type: events.Double})
	add("citext", events.Column{Name: "s", Type: events.VarChar, Collation: "utf8mb4_0900_ai_ci"})
	add("text", events.Column{Name: "sv", Type: events.VarChar, Collation: "latin1_swedish_ci"})
	add("text", events.Column{Name: "e", Type: events.Enum, Collation: "utf8mb4_bin", Labels: []string{"x"}})
	add("uuid", events.Column{Name: "id", Type: events.Binary, Length: 16})
	add("jsonb", events.Column{Name: "j", Type: events.JSON})
	add("timestamp", events.Column{Name: "at", Type: events.DateTime})
	add("timestamptz", events.Column{Name: "ts", Type: events.Timestamp})
	add("interval", events.Column{Name: "took", Type: events.BigInt})
	add("int4", events.Column{Name: "g", Type: events.Int, Generated: true})
	table.Columns[len(table.Columns)-1].Generated = "a + 1"
	return table
}

func outcome(sql string, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return sql
}

var checks = map[string]string{
	"a > 0 and d between 1 and 2.5": `(("a" > 0) AND ("d" BETWEEN 1 AND 2.5))`,
	"flag":                          `("flag")`,
	"flag + 1 in (1, 2)":            `((CAST(CAST("flag" AS int4) AS int8) + 1) IN (1, 2))`,
	"s <> ''":                       `(CAST("s" AS text) <> '')`,
	"sv <> ''":                      `(rtrim("sv", ' ') <> '')`,
	"s in ('K', 'w''\\\\')":         `(translate(lower(CAST("s" AS text)), 'ķŵ', 'kw') IN ('k', E'w''\\'))`,
	"s like '%@%'":                  `(CAST("s" AS text) LIKE '%@%')`,
	"s regexp '^\\\\d.$'":           `(CAST("s" AS text) ~* E'^\\d[^\\n\\r](?:\\r\\n|\\r|\\n)?$')`,
	"took is not null":              `(NOT ("took" IS NULL))`,
	"json_valid(j) or j is null":    ``,
	"s = '' or json_valid(e)":       `(CASE WHEN (CAST("s" AS text) = '') IS FALSE THEN ("e" IS NULL OR CAST("e" AS json) IS NOT NULL) ELSE TRUE END)`,
	"not json_valid(e)":             "error: JSON_VALID needs PostgreSQL 16, unless a CHECK demands that it be true",
	"took > 0":                      "error: it reads took, which is bigint in MySQL and interval in the target",
	"e > 1":                         "error: it takes an ENUM or a SET for a number",
	"s < 'm'":                       "error: it orders text under the collation utf8mb4_0900_ai_ci",
	"s <> 'a????'":                  "error: the server shows question marks in place of a character, as it does for an emoji",
	"s regexp '(?=a)'":              "error: it has a regular expression with look-around, back references or the like",
	"s regexp '[a&&b]'":             "error: it has a regular expression with [a&&b]",
	"soundex(s) = 'A'":              "error: SOUNDEX is not translated",
	"at > '0000-00-00'":             "error: it takes '0000-00-00' for a DATETIME",
	"ts > at":                       "error: it depends on the time zone, which target.datetime_zone does not give",
	"j = 'x' and concat(f) = 'x'":   "error: it takes a floating-point number for text",
	"json_length(j, '$[*]')":        "error: it has a JSON path with more than members and elements",
	strings.Repeat("sqrt(", 40) + "f" + strings.Repeat(")", 40):                                "error: its translation would be too long",
	strings.Repeat("case ", 40) + "a" + strings.Repeat(" when 1 then 2 when 3 then 4 end", 40): "error: its translation would be too long",
}

func TestChecks(t *testing.T) {
	for text, want := range checks {
		if got := outcome(sampleTable().Check(text)); got != want {
			t.Errorf("%.80s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	table := sampleTable()
	for _, c := range []struct{ column, text, want string }{
		{"id", "uuid_to_bin(uuid(), true)", "gen_random_uuid()"},
		{"j", "json_array()", "CAST('[]' AS jsonb)"},
		{"at", "utc_timestamp()", "date_trunc('second', timezone('UTC', CURRENT_TIMESTAMP))"},
		{"ts", "now()", "CAST(date_trunc('second', LOCALTIMESTAMP) AS timestamptz)"},
		{"u", "g", `CAST(CAST(CAST("a" AS int8) + 1 AS int4) AS int8)`},
		{"f", "sqrt(rand())", "error: its translation would draw a random value twice"},
		{"took", "5", "error: took is bigint in MySQL and interval in the target"},
	} {
		var at int
		for table.Columns[at].Name != c.column {
			at++
		}
		translated, err := table.Default(at, c.text)
		if got := outcome(translated.SQL, err); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestKeys(t *testing.T) {
	table := sampleTable()
	table.CaseCollation = "C.utf8"
	table.Zone, _ = zone.Load("+09:00")
	for text, want := range map[string]string{
		"a":                `"a" "a"`,
		"lower(e)":         `(lower("e")) (rtrim(lower("e" COLLATE "C.utf8"), ' '))`,
		"cast(ts as date)": `(CAST(timezone('UTC-09:00', "ts") AS date)) (CAST(timezone('UTC-09:00', "ts") AS date))`,
		"json_array(a)":    "error: the target allows JSON_ARRAY in no generated column or index",
		"cast(json_extract(j, '$.a') as unsigned array)": "error: a CAST to UNSIGNED ARRAY is not translated",
	} {
		key, err := table.Key(syntax.Part{Expression: syntax.Expression{Text: text}}, true)
		if got := outcome(key.Lookup+" "+key.Unique, err); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestTheDocsNameEveryFunction(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	written := map[string]string{"negate": "-", "|": `\|`}
	for name := range functions {
		if spelling := cmp.Or(written[name], strings.ToUpper(name)); !strings.Contains(string(page), "`"+spelling+"`") {
			t.Errorf("docs/expressions.md does not name %s", spelling)
		}
	}
}

var quotedSQL = regexp.MustCompile(`E'(?:[^'\\]|''|\\\\)*'|'(?:[^']|'')*'|"(?:[^"]|"")*"`)

// FuzzTranslate holds that no text makes the translator fail or run long, and that none gets out of its quotes or parentheses.
func FuzzTranslate(f *testing.F) {
	for text := range checks {
		f.Add(text, false)
	}
	for name := range functions {
		f.Add(fmt.Sprintf("%s(s)", name), true)
		f.Add(fmt.Sprintf("%s(NULL, ';--')", name), false)
		f.Add(fmt.Sprintf("%s(g, -1, j)", name), true)
	}
	f.Fuzz(func(t *testing.T, text string, mariaDB bool) {
		table := sampleTable()
		table.MariaDB = mariaDB
		table.Columns[0].Generated = text
		check, _ := table.Check(text)
		computed, _ := table.Computed(0)
		key, _ := table.Key(syntax.Part{Expression: syntax.Expression{Text: text}}, true)
		value, _ := table.Default(len(text)%len(table.Columns), text)
		for _, sql := range []string{check, computed.SQL, key.Unique, value.SQL} {
			outside := quotedSQL.ReplaceAllString(sql, "x")
			if strings.ContainsAny(outside, `;'"\$`+"\x00") || strings.Contains(outside, "--") || strings.Contains(outside, "/*") ||
				strings.Count(outside, "(") != strings.Count(outside, ")") {
				t.Errorf("%q gives %s", text, sql)
			}
		}
	})
}
