package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
)

// PostgreSQL refuses to update or delete the rows of a published table that has no replica identity. By default that is its primary key.

// IdentifyByRow returns the statement that makes the whole row a table's replica identity.
func IdentifyByRow(table Name) string {
	return "ALTER TABLE " + table.String() + " REPLICA IDENTITY FULL"
}

// A publication may list a partition under the name of a table above it.
const unidentifiedSQL = `SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree(to_regclass($1))) || to_regclass($1)::oid) AND c.relkind = 'r' AND c.relreplident <> 'f'
AND NOT EXISTS (SELECT 1 FROM pg_index i WHERE i.indrelid = c.oid AND i.indimmediate
  AND (c.relreplident = 'd' AND i.indisprimary OR c.relreplident = 'i' AND i.indisreplident))
AND EXISTS (SELECT 1 FROM pg_publication p JOIN pg_publication_tables l USING (pubname)
  JOIN pg_namespace ln ON ln.nspname = l.schemaname JOIN pg_class lc ON lc.relnamespace = ln.oid AND lc.relname = l.tablename
  WHERE (p.pubupdate OR p.pubdelete) AND (lc.oid = c.oid OR lc.oid IN (SELECT relid FROM pg_partition_ancestors(c.oid))))
ORDER BY 1, 2`

// MissingReplicaIdentity returns the table, or those of its partitions, whose updates or deletes are refused for that reason.
func (db *DB) MissingReplicaIdentity(ctx context.Context, table Name) (names []Name, err error) {
	if db.Dialect.Name != PostgreSQL.Name {
		return nil, nil
	}
	result, err := db.Run(ctx, SQL(unidentifiedSQL, table.String()))
	for _, r := range result.Rows {
		names = append(names, Name{Schema: string(r[0]), Name: string(r[1])})
	}
	return names, err
}

// BlameReplicaIdentity returns the refusal of a write with its fix if one of the tables lacks a replica identity, and otherwise nil.
func (db *DB) BlameReplicaIdentity(ctx context.Context, cause error, layouts ...*Layout) error {
	if Code(cause) != sqlstate.ObjectNotReady {
		return nil
	}
	var fix strings.Builder
	for _, layout := range layouts {
		names, err := db.MissingReplicaIdentity(ctx, layout.Table)
		if err != nil {
			return err
		}
		for _, name := range names {
			fix.WriteString("\n  " + IdentifyByRow(name) + ";")
		}
	}
	if fix.Len() == 0 {
		return nil
	}
	return fmt.Errorf("a publication in the target covers a table that has no replica identity: %w; "+
		"run this there and start again:%s", cause, &fix)
}
