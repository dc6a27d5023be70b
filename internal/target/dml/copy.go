package dml

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target"
)

// CopyHeader begins the data of a binary COPY.
const CopyHeader = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"

// CanCopy reports whether every column can be sent in its own type, as binary COPY demands.
func (t *Table) CanCopy() bool {
	return t.dialect.Copy && !slices.ContainsFunc(t.written, func(i int) bool { return !t.Codecs[i].Native })
}

// CopySQL returns the statement that takes the table's COPY data.
func (t *Table) CopySQL() string {
	return "COPY " + t.name + " (" + target.QuoteAll("", t.Written()) + ") FROM STDIN BINARY"
}

// AppendCopyRow appends a full image to COPY data.
func (t *Table) AppendCopyRow(dst []byte, row []events.Value) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(t.written)))
	for _, i := range t.written {
		dst = appendSized(dst, t.Codecs[i], row[i])
	}
	return dst
}

// CopyData returns the COPY data of full images. It is encoded as it is read, while the server works on what came before.
func (t *Table) CopyData(rows [][]events.Value) io.Reader {
	return &copyData{table: t, rows: rows, buf: []byte(CopyHeader)}
}

type copyData struct {
	table *Table
	rows  [][]events.Value
	buf   []byte
	sent  int
}

func (c *copyData) Read(p []byte) (int, error) {
	if c.sent == len(c.buf) {
		c.buf, c.sent = c.buf[:0], 0
	}
	for c.sent == 0 && len(c.rows) > 0 && len(c.buf) < len(p)-len(p)/8 {
		c.buf, c.rows = c.table.AppendCopyRow(c.buf, c.rows[0]), c.rows[1:]
	}
	if len(c.buf) == 0 {
		return 0, io.EOF
	}
	n := copy(p, c.buf[c.sent:])
	c.sent += n
	return n, nil
}
