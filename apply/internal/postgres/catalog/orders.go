package catalog

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
)

// ByteOrder lists the first columns of an index, as far as it keeps any text in them in the order of the bytes.
type ByteOrder []OrderedColumn

// OrderedColumn is a column of a ByteOrder.
type OrderedColumn struct {
	Name string
	// Explicit means that the index has the collation C and the column has not, or is citext, so that a query must name it.
	Explicit bool
}

// The OIDs of collations, which are the same in every PostgreSQL.
const noCollation, databaseCollation, cCollation, posixCollation = "0", "100", "950", "951"

// orderSQL lists the parts of a table's whole and valid indexes. The last column says whether a part is a B-tree's usual kind.
const orderSQL = `SELECT i.indexrelid, a.attname, a.attcollation, i.indcollation[n], o.opcdefault AND o.opcname <> 'citext_ops' AND m.amname = 'btree'
FROM pg_index i CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS n
JOIN pg_opclass o ON o.oid = i.indclass[n] JOIN pg_am m ON m.oid = o.opcmethod
LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[n]
WHERE i.indrelid = $1 AND i.indisvalid AND i.indpred IS NULL ORDER BY i.indexrelid, n`

// ByteOrders returns the orders of the indexes that a table has now.
func ByteOrders(ctx context.Context, db *postgres.DB, t *Table) (orders []ByteOrder, err error) {
	if db.Dialect.Name != postgres.PostgreSQL.Name {
		return plainOrders(ctx, db, t.Name)
	}
	result, err := db.Run(ctx, postgres.SQL(orderSQL, t.Layout.OID))
	if err != nil {
		return nil, fmt.Errorf("read the indexes of %s in the target: %w", t.Name, err)
	}
	index, ended := "", false
	for _, r := range result.Rows {
		if !is(r[0], index) {
			index, ended, orders = string(r[0]), false, append(orders, nil)
		}
		own, indexed := string(r[2]), string(r[3])
		bytewise := own == noCollation || own == cCollation || own == posixCollation || own == databaseCollation && !db.Dialect.SortsByLocale
		ended = ended || r[1] == nil || !is(r[4], "t") || indexed != cCollation && (indexed != own || !bytewise)
		if last := &orders[len(orders)-1]; !ended {
			*last = append(*last, OrderedColumn{Name: string(r[1]), Explicit: indexed != own || t.isCIText(string(r[1]))})
		}
	}
	return orders, nil
}

func (t *Table) isCIText(column string) bool {
	c := t.Column(column)
	return c != nil && c.Type.Kind == sqltype.CIText
}

// plainOrders serves the engines that keep all text in the order of the bytes.
func plainOrders(ctx context.Context, db *postgres.DB, name postgres.Name) (orders []ByteOrder, err error) {
	t, err := Read(ctx, db, name)
	if t == nil {
		return nil, err
	}
	for _, x := range t.Indexes {
		if x.Valid && x.Plain {
			order := make(ByteOrder, len(x.Columns))
			for n, column := range x.Columns {
				order[n].Name = column
			}
			orders = append(orders, order)
		}
	}
	return orders, err
}
