package snapshot

import (
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// HasRanges reports whether a table's copy can be divided among views.
func HasRanges(t *events.Table) bool { return orderOf(t) != nil }

// TryReading finds out whether the user may read all of a table's columns, without reading a row.
func (s Source) TryReading(conn *mysqlconn.Conn, name events.TableName) error {
	if _, err := conn.Query("SELECT * FROM " + mysqlconn.QuoteTable(name) + " LIMIT 0"); err != nil {
		return s.explain(conn, name, err)
	}
	return nil
}

// HasEngine reports whether the server can make tables of an engine.
func (s Source) HasEngine(conn *mysqlconn.Conn, engine string) (bool, error) {
	rows, err := conn.Query("SELECT 1 FROM information_schema.ENGINES WHERE SUPPORT IN ('YES', 'DEFAULT') " +
		"AND LOWER(ENGINE) = " + mysqlconn.Literal(engine))
	return len(rows) > 0, err
}
