package pgproxy

import (
	"context"
	"regexp"
	"strings"
)

const dsqlRows, dsqlBytes = 3000, 10 << 20

var maxMessage = map[Engine]int{CockroachDB: 16 << 20, DSQL: 10 << 20}

// rule refuses statements by their text in lower case.
type rule struct {
	// word is in every statement that the pattern matches. Searching for it is far cheaper.
	word    string
	pattern *regexp.Regexp
	reason  string
}

func refuse(pattern, reason string) rule { return refuseWith("", pattern, reason) }

func refuseWith(word, pattern, reason string) rule {
	return rule{word, regexp.MustCompile("(?s)" + strings.ToLower(pattern)), reason}
}

func (r rule) matches(sql string) bool {
	return strings.Contains(sql, r.word) && r.pattern.MatchString(sql)
}

var neither = []rule{
	refuseWith("advisory", `\bpg_(try_)?advisory`, "unsupported function"),
	refuseWith("pg_terminate_backend", ``, "unsupported function"),
	refuseWith("session_replication_role", ``, "unsupported setting"),
	refuse(`^CREATE TEMP`, "temporary tables are not supported"),
	refuse(`^SET .*\bjit\b`, "unknown setting"),
	refuseWith("unnest(", `unnest\(([^)[]|\[[^]]*\])*,`, "unnest of several arrays is not documented"),
	refuse(`^ALTER TABLE .* ALTER COLUMN "[^"]*" TYPE `, "ALTER COLUMN TYPE is limited or unsupported"),
}

var rules = map[Engine][]rule{
	CockroachDB: append([]rule{
		refuse(`^ALTER TABLE .* DROP CONSTRAINT "[^"]*pkey[^"]*"$`, "a primary key cannot be dropped without another"),
		refuse(`^(CREATE (UNIQUE )?INDEX ASYNC|SET CONSTRAINTS)`, "unsupported syntax"),
		refuseWith("deferrable", `\bDEFERRABLE\b`, "unsupported syntax"),
	}, neither...),
	DSQL: append([]rule{
		refuse(`^(SAVEPOINT|RELEASE|ROLLBACK TO|TRUNCATE|UPSERT)\b`, "unsupported statement"),
		refuse(`^COPY .* BINARY`, "binary COPY is not documented"),
		refuse(`^SET \w*timeout`, "setting not supported"),
		refuseWith("ctid", `\bctid\b`, "system columns are not supported"),
		refuse(`^CREATE (UNIQUE )?INDEX ("|CONCURRENTLY|IF)`, "unsupported mode, please use CREATE INDEX ASYNC"),
		refuse(`^CREATE (UNIQUE )?INDEX .* DESC\b`, "index order is not supported"),
		refuse(`^ALTER TABLE .* ADD COLUMN .* (DEFAULT|NOT NULL)`, "ADD COLUMN takes a name and a type only"),
		refuse(`^ALTER TABLE .* (SET NOT NULL|PRIMARY KEY|DROP CONSTRAINT "[^"]*pkey)`, "unsupported ALTER TABLE"),
		refuse(`^(CREATE|ALTER) TABLE .*" (bit\(|\w+\[\])`, "datatype not supported"),
	}, neither...),
}

var (
	ddl        = regexp.MustCompile(`(?i)^(CREATE|ALTER|DROP|TRUNCATE)\b`)
	primaryKey = regexp.MustCompile(`PRIMARY KEY \(([^)]*)\)`)
	asyncJob   = regexp.MustCompile(`^(CREATE (?:UNIQUE )?INDEX|ALTER TABLE) ASYNC `)
	upsert     = regexp.MustCompile(`(?s)^UPSERT INTO ("(?:[^"]|"")*"\."(?:[^"]|"")*") \(((?:"(?:[^"]|"")*"(?:, )?)+)\)`)
	identifier = regexp.MustCompile(`"(?:[^"]|"")*"`)
)

// unsupported returns why the engine would not run a statement, or nothing.
func (l *link) unsupported(sql string) string {
	if l.engine != PostgreSQL && l.inTransaction && ddl.MatchString(sql) {
		return "DDL cannot share a transaction"
	}
	const ends = 2000 // the middle of a long statement is only rows
	if len(sql) > 2*ends && !ddl.MatchString(sql) {
		sql = sql[:ends] + sql[len(sql)-ends:]
	}
	lower := strings.ToLower(sql)
	for _, r := range rules[l.engine] {
		if r.matches(lower) {
			return r.reason
		}
	}
	if key := primaryKey.FindStringSubmatch(sql); key != nil && l.engine == DSQL {
		for _, column := range identifier.FindAllString(key[1], -1) {
			if strings.Contains(sql, column+" bytea") || strings.Contains(sql, column+" interval") {
				return "datatype not supported in a key"
			}
		}
	}
	return ""
}

// translate turns the engine's own syntax into PostgreSQL's.
func (l *link) translate(sql string) string {
	if l.engine == DSQL && asyncJob.MatchString(sql) {
		return "SELECT sys.run_job($ddl$" + asyncJob.ReplaceAllString(sql, "$1 ") + "$ddl$) AS job_id"
	}
	match := upsert.FindStringSubmatch(sql)
	if l.engine != CockroachDB || match == nil {
		return sql
	}
	var key string
	err := l.catalog.QueryRow(context.Background(),
		"SELECT quote_ident(conname) FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype = 'p'", match[1]).Scan(&key)
	if err != nil {
		return sql // PostgreSQL refuses it
	}
	set := identifier.FindAllString(match[2], -1)
	for i, column := range set {
		set[i] += " = excluded." + column
	}
	return "INSERT" + strings.TrimPrefix(sql, "UPSERT") + " ON CONFLICT ON CONSTRAINT " + key + " DO UPDATE SET " + strings.Join(set, ", ")
}
