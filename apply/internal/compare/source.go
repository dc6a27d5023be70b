package compare

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// sourceSide reads a table in MySQL. It uses the text protocol, which the copy does not.
type sourceSide struct {
	*Table
	pool      *watch.Source
	originals *originals
}

func sourceName(c *column) string { return mysqlconn.Quote(c.source.Name) }

func sourceBoundSQL(c *column) string { return c.inMySQL().boundSQL() }

// from ends where a condition can follow. Not even a bound comes from a row that rows.where leaves out.
func (s sourceSide) from() string {
	sql := " FROM " + mysqlconn.QuoteTable(s.source.TableName) + " WHERE "
	if s.where != "" {
		sql += s.where + " AND "
	}
	return sql
}

// compare spells the comparison out part by part, since MySQL takes no index range from one of tuples.
func (s sourceSide) compare(bound []string, above bool) string {
	var condition string
	for i := len(s.key) - 1; i >= 0; i-- {
		c := s.key[i]
		name, value := sourceName(c), c.inMySQL().sourceBound(bound[i])
		operator := " <"
		if above != c.descending {
			operator = " >"
		}
		switch {
		case condition != "":
			condition = name + operator + value + " OR " + name + " = " + value + " AND (" + condition + ")"
		case above:
			condition = name + operator + value
		default:
			condition = name + operator + "=" + value
		}
	}
	return condition
}

// cut returns the key that many rows after a bound, or nil if there are fewer.
func (s sourceSide) cut(ctx context.Context, after []string, rows int) (bound []string, err error) {
	order := list(s.key, func(c *column) string {
		if c.descending {
			return sourceName(c) + " DESC"
		}
		return sourceName(c)
	})
	err = s.query(ctx, fmt.Sprintf("SELECT %s%s%s ORDER BY %s LIMIT 1 OFFSET %d",
		list(s.key, sourceBoundSQL), s.from(), keyRange{after: after}.where(s.compare), order, rows-1), func(fields [][]byte) error {
		bound = texts(fields)
		return nil
	})
	return bound, err
}

func texts(fields [][]byte) []string {
	all := make([]string, len(fields))
	for i, field := range fields {
		all[i] = string(field)
	}
	return all
}

// scan visits the rows that meet a condition, and counts in converted, if given, the values that a setting changes.
func (s sourceSide) scan(ctx context.Context, columns []*column, where string, converted Tally, visit func(*row) error) error {
	selected := list(columns, func(c *column) string { return c.sourceSQL })
	var originals []*column
	if s.HashesKey() {
		originals = s.key
		selected += ", " + list(originals, sourceBoundSQL)
	}
	if s.filter != "" {
		selected += ", (" + s.filter + "\n) IS TRUE" // the line break ends a comment
	}
	masks := newMasker(s.shape, columns)
	count := func(c *column, setting mapping.Conversion) {
		if setting != "" && converted != nil {
			converted[Cause{string(setting), c.source.Name}]++
		}
	}
	var r row
	return s.query(ctx, "SELECT "+selected+s.from()+where, func(fields [][]byte) error {
		r.data, r.outside = r.data[:0], s.filter != "" && string(fields[len(fields)-1]) != "1"
		if originals != nil {
			r.original = r.original[:0]
			for _, bound := range fields[len(columns):][:len(originals)] {
				r.original = appendField(r.original, verbatim, bound)
			}
		}
		if err := masks.apply(columns, fields); err != nil {
			return err
		}
		for i, c := range columns {
			if fields[i] != nil {
				changed, setting := c.convert(fields[i])
				fields[i] = changed
				count(c, setting)
			}
		}
		for _, i := range s.overflow.nulled(fields[:len(columns)]) {
			fields[i] = nil
			count(columns[i], mapping.Oversized)
		}
		for i, c := range columns {
			r.add(c.sourceForm, fields[i])
			if i < len(s.key) {
				r.key = r.data
			}
		}
		return visit(&r)
	})
}

// find visits the rows with the keys, and any that MySQL's collation takes for them.
func (s sourceSide) find(ctx context.Context, columns []*column, keys []string, visit func(*row) error) error {
	if s.HashesKey() {
		return s.scan(ctx, columns, s.amongOriginals(keys), nil, visit)
	}
	return s.scan(ctx, columns, s.among(keys, sourceName, (*column).sourceLiterals), nil, visit)
}

// query streams a result, where the driver would hold all of it. NULL is nil.
func (s sourceSide) query(ctx context.Context, sql string, visit func(fields [][]byte) error) error {
	var fields [][]byte
	err := s.pool.With(ctx, func(conn *mysqlconn.Conn) error {
		if err := conn.Send(append([]byte{mysql.COM_QUERY}, sql...)); err != nil {
			return err
		}
		for inRows := false; ; {
			message, err := conn.Receive()
			switch ended := err == io.EOF; { //nolint:errorlint // a wrapped EOF is a lost connection
			case ended && inRows:
				return nil
			case ended:
				inRows = true // what came before describes the columns
			case err != nil:
				return err
			case inRows:
				fields, err = splitFields(fields[:0], message)
				if err != nil {
					return err
				}
				if err := visit(fields); err != nil {
					return err
				}
			}
		}
	})
	if mysqlconn.Code(err) == mysql.ER_PARSE_ERROR && s.filter != "" {
		return errors.New("MySQL cannot parse the table's condition in source.copy.where")
	}
	return err
}

func splitFields(fields [][]byte, message []byte) ([][]byte, error) {
	for len(message) > 0 {
		field, isNull, size, err := mysql.LengthEncodedString(message)
		switch {
		case err != nil:
			return nil, errors.New("MySQL sent a row that is cut short")
		case isNull:
			field = nil
		case field == nil:
			field = message[:0]
		}
		fields, message = append(fields, field), message[size:]
	}
	return fields, nil
}
