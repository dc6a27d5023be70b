package syntax

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// quoted has backquotes in place of each ´.
func quoted(sql string) string { return strings.ReplaceAll(sql, "´", "`") }

var (
	shownByMySQL = quoted(`CREATE TABLE ´t (´ (
  ´id´ int NOT NULL COMMENT 'AS (1), CHECK (2) ''',
  ´key´ enum('a,b',')') DEFAULT 'a,b',
  ´g´ varchar(9) GENERATED ALWAYS AS (concat(´key´,_utf8mb4'it\'s )')) STORED NOT NULL /*!80023 INVISIBLE */,
  ´d´ char(36) DEFAULT (uuid()) /*!80023 INVISIBLE */,
  PRIMARY KEY (´id´),
  UNIQUE KEY ´i´ ((lower(´g´)) DESC,´id´,´d´(3)) COMMENT 'x' /*!80000 INVISIBLE */,
  KEY ´plain´ (´d´(3)),
  CONSTRAINT ´f´ FOREIGN KEY (´id´) REFERENCES ´p´ (´id´) ON DELETE SET DEFAULT,
  CONSTRAINT ´c ´´1´ CHECK ((´id´ > 0)),
  CONSTRAINT ´off´ CHECK ((´id´ < 9)) /*!80016 NOT ENFORCED */
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4
/*!50100 PARTITION BY RANGE (´id´)
(PARTITION p0 VALUES LESS THAN (5) ENGINE = InnoDB) */`)
	shownByMariaDB = quoted(`CREATE TABLE ´t´ (
  ´j´ longtext /*M!100301 COMPRESSED*/ DEFAULT json_array() CHECK (json_valid(´j´)),
  ´n´ int(11) DEFAULT (´a´ + 1) COMMENT 'x',
  ´at´ timestamp NULL DEFAULT current_timestamp() ON UPDATE current_timestamp(),
  ´row_end´ timestamp(6) GENERATED ALWAYS AS ROW END,
  PERIOD FOR SYSTEM_TIME (´row_start´, ´row_end´),
  CONSTRAINT ´CONSTRAINT_1´ CHECK (´n´ > 0 and ´n´ < 5)
) ENGINE=InnoDB`)
)

func TestReadDefinition(t *testing.T) {
	for sql, want := range map[string]string{
		shownByMySQL: `check c ´1 true: (´id´ > 0)
check off false: (´id´ < 9)
default d: (uuid())
default key: 'a,b'
generated g: concat(´key´,_utf8mb4'it\'s )')
index i true: lower(´g´) 0 true; ´id´ 0 false; ´d´ 3 false;`,
		shownByMariaDB: `check j true: json_valid(´j´)
check CONSTRAINT_1 true: ´n´ > 0 and ´n´ < 5
default at: current_timestamp()
default j: json_array()
default n: (´a´ + 1)`,
	} {
		d, err := ReadDefinition(sql)
		if err != nil {
			t.Fatal(err)
		}
		var lines []string
		for _, c := range d.Checks {
			lines = append(lines, fmt.Sprintf("check %s %t: %s", c.Name, c.Enforced, c.Text))
		}
		for _, name := range slices.Sorted(maps.Keys(d.Defaults)) {
			lines = append(lines, fmt.Sprintf("default %s: %s", name, d.Defaults[name].Text))
		}
		for name, e := range d.Generated {
			lines = append(lines, fmt.Sprintf("generated %s: %s", name, e.Text))
		}
		for _, x := range d.Indexes {
			line := fmt.Sprintf("index %s %t:", x.Name, x.Unique)
			for _, part := range x.Parts {
				line += fmt.Sprintf(" %s %d %t;", part.Text, part.Prefix, part.Descending)
			}
			lines = append(lines, line)
		}
		if got := strings.Join(lines, "\n"); got != quoted(want) {
			t.Errorf("got\n%s\nwant\n%s", got, quoted(want))
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"-a + a DIV 2 - a MOD 3 * 4":                    "-(+(negate(a), div(a, 2)), *(mod(a, 3), 4))",
		"a or b xor c and not d = 1 and e":              "or(a, xor(b, and(c, not(=(d, 1)), e)))",
		"a = b between 1 and 2 is not null":             "not(is(=(a, between(b, 1, 2)), null))",
		"!(s regexp 'a') and s not like 'b' escape '!'": `and(not(regexp_like(s, "a")), not(like(s, "b", "!")))`,
		"a | b & c << 1 + 2 ^ 3":                        "|(a, &(b, <<(c, +(1, ^(2, 3)))))",
		"case a when 1 then 0x41 end":                   "case(=(a, 1), 0x41, NULL)",
		"d + interval a + 1 day - interval 2 month":     "date_sub(date_add(d, +(a, 1), day), 2, month)",
		"trim(leading _utf8mb4'x' from s)":              `trim(s, "x", leading)`,
		"cast(a as decimal(5,1)) > DATE'2020-01-01'":    `>(cast(a, decimal(5, 1)), cast("2020-01-01", date))`,
		"timestampdiff(DAY,a,b) collate x":              "collate(timestampdiff(a, b, day), x)",
		"(a, b) = (1, 2)":                               `"," is not understood there`,
		"a in (1":                                       "it ends too early",
		strings.Repeat("(", 500) + "a":                  "it is nested too deeply",
	} {
		n, err := Parse(text)
		got := fmt.Sprint(err)
		if err == nil {
			got = n.String()
		}
		if got != want {
			t.Errorf("%.60s gives %s, want %s", text, got, want)
		}
	}
}

func FuzzReadDefinition(f *testing.F) {
	f.Add(shownByMySQL)
	f.Add(shownByMariaDB)
	f.Add("(KEY (), UNIQUE a, KEY a (()), CONSTRAINT a, a b DEFAULT ON)")
	f.Fuzz(func(t *testing.T, sql string) {
		d, err := ReadDefinition(sql)
		if err != nil {
			return
		}
		for _, c := range d.Checks {
			if !strings.Contains(sql, c.Text) {
				t.Errorf("the check %q is not in the statement", c.Text)
			}
		}
	})
}
