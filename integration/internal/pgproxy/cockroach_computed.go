package pgproxy

import (
	"fmt"
	"regexp"
)

func init() {
	for _, hook := range []Hook{renameColumns, dropStored} {
		teach(CockroachDB, behaviour{statement: hook})
	}
}

var twoRenames = regexp.MustCompile(`^(ALTER TABLE ` + tableName + ` )(RENAME COLUMN ` + quotedIdentifier + ` TO ` + quotedIdentifier + `), (RENAME COLUMN .*)$`)

// renameColumns follows the page alter-table, by which one statement may rename several columns at once.
func renameColumns(s *Statement) *Refusal {
	if m := twoRenames.FindStringSubmatch(s.SQL); m != nil {
		s.SQL = fmt.Sprintf("DO $proxy$ BEGIN %s%s; %[1]s%[3]s; END $proxy$", m[1], m[3], m[4])
	}
	return nil
}

var alterDropStored = regexp.MustCompile(`^(ALTER TABLE ` + tableName + ` ALTER COLUMN "((?:[^"]|"")*)") DROP STORED$`)

// dropStored follows the page computed-columns, by which it makes a computed column a plain one. Any other column is refused.
func dropStored(s *Statement) *Refusal {
	m := alterDropStored.FindStringSubmatch(s.SQL)
	if m == nil {
		return nil
	}
	if s.Proxy.askText("SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = $2 AND attgenerated = ''", m[2], m[3]) != "" {
		return &Refusal{Code: "42611", Message: "the column is not a computed column"}
	}
	s.SQL = m[1] + " DROP EXPRESSION"
	return nil
}
