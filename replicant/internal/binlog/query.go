package binlog

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
)

func parseQuery(e *Event, server ddl.Server) (err error) {
	c := cursor{rest: e.Body}
	e.Thread = uint32(c.fixed(4))
	c.fixed(4) // seconds taken
	databaseSize := c.fixed(1)
	c.fixed(2) // error code
	statusSize := c.fixed(2)
	if e.Type == typeExecuteLoad {
		c.bytes(13) // which file to load, and how
	}
	status, database := c.bytes(statusSize), c.bytes(databaseSize)
	c.fixed(1)
	sql := c.rest
	if err = c.err(); err == nil && e.Type == typeCompressedQuery {
		sql, err = inflate(sql)
	}
	if err != nil {
		return err
	}
	if string(sql) == "BEGIN" { // one for each transaction, so it gets no string for its database
		e.Statement = ddl.Statement{Kind: ddl.Begin}
		return nil
	}
	e.Statement = ddl.Parse(ddl.QueryEvent{Database: string(database), StatusVars: status, SQL: sql}, server)
	if e.Statement.Kind == ddl.Savepoint || e.Statement.Kind == ddl.RollbackTo {
		// The server writes these itself. The name's case and quotes may differ between the two.
		name := bytes.TrimPrefix(bytes.TrimPrefix(sql, []byte("ROLLBACK TO ")), []byte("SAVEPOINT "))
		e.Savepoint = strings.ToLower(strings.Trim(string(name), "`\""))
	}
	return nil
}

// Prepared returns the xid in a Prepare event, spelled as in XA COMMIT but in
// lower case, and whether the event is itself the commit.
func (e *Event) Prepared() (xid string, onePhase bool, err error) {
	c := cursor{rest: e.Body}
	onePhase = c.fixed(1) != 0
	format, globalSize, branchSize := int32(c.fixed(4)), c.fixed(4), c.fixed(4)
	xid = fmt.Sprintf("x'%x',x'%x',%d", c.bytes(globalSize), c.bytes(branchSize), format)
	return xid, onePhase, c.err()
}

// XID returns the xid of an XA statement, spelled as Prepared does.
func (e *Event) XID() string { return strings.ToLower(e.Statement.XID) }
