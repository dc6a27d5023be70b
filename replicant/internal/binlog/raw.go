package binlog

import (
	"bytes"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
	"github.com/replicant-cdc/replicant/replicant/internal/lenenc"
)

// Describe returns the event for a raw stream, but for the columns of a table map and the rows. An event that only
// steers the reader gives nil. The statement before rows is RawRowsQuery without its text, which Query returns.
func (e *Event) Describe(server ddl.Server) (*events.Raw, error) {
	raw, c := &events.Raw{Type: e.Type}, lenenc.NewReader(e.Body)
	switch {
	case e.Kind == Heartbeat, e.Type == typeCheckpoint:
		return nil, nil
	case e.Type == typeRotate:
		raw.Kind, raw.Offset, raw.File = events.RawRotate, c.Uint(8), string(c.Rest())
	case e.Kind == NewFile:
		raw.Kind, raw.BinlogVersion = events.RawFormat, int(c.Uint(2))
		version, _, _ := bytes.Cut(c.Bytes(versionSize), []byte{0})
		c.Uint(4) // when the file was begun
		raw.ServerVersion, raw.HeaderLength = string(version), int(c.Byte())
	case e.Kind == Start && e.Transaction.GTID.Source != "":
		raw.Kind, raw.GTID = events.RawGTID, e.Transaction.GTID.String()
		if e.Type == typeGTID {
			raw.Flags = c.Byte()
		}
	case e.Kind == Statement:
		q, err := readQuery(e)
		raw.Kind, raw.Database, raw.Seconds, raw.ErrorCode = events.RawQuery, string(q.database), q.seconds, q.errorCode
		raw.SQL = ddl.PublicText(q.event(), e.Statement, server)
		return raw, err
	case e.Type == typeRowsQuery, e.Type == typeAnnotateRows:
		raw.Kind = events.RawRowsQuery
	case e.Kind == TableMap:
		raw.Kind, raw.TableID, raw.Table = events.RawTableMap, e.TableID(), &events.Table{TableName: readTableName(&c)}
	case e.Kind == Commit:
		raw.Kind, raw.XID = events.RawCommit, c.Uint(8)
	}
	return raw, shortfall(&c)
}

// StandsForBegin reports whether the event is a MariaDB GTID that takes the place of a BEGIN.
func (e *Event) StandsForBegin() bool { return e.Kind == Start && e.Transaction.begins }
