package expressions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// replacement puts a new column in the place of one, with all that the old one had.
type replacement struct {
	*change.Target
	dialect          *postgres.Dialect
	column           *change.Column
	sqlType, comment string
	dependents       []catalog.Dependent
}

// statements returns those that make the column a computed one, and those that make it plain again.
func (r replacement) statements(sql string) (do, undo []string) {
	if r.dialect.TransactionalDDL {
		return r.atOnce(sql)
	}
	return r.bySwap(sql)
}

// spare returns a quoted name for the column while it has a twin.
func (r replacement) spare(role string) string {
	return postgres.Quote(mapping.Fit("_replicant_" + role + "_" + r.column.Name))
}

func (r replacement) computed(sql string) string {
	definition := r.sqlType + " GENERATED ALWAYS AS " + sql + " STORED"
	if r.column.NotNull {
		definition += " NOT NULL"
	}
	return definition
}

// atOnce is for PostgreSQL, which runs each of the two lists as one transaction.
func (r replacement) atOnce(sql string) (do, undo []string) {
	name := postgres.Quote(r.column.Name)
	do = append([]string{r.Alter() + "DROP COLUMN " + name + ", ADD COLUMN " + name + " " + r.computed(sql)}, r.restore()...)
	if r.dialect.Version.AtLeast(13, 0) {
		return do, []string{r.AlterColumn(r.column.Name) + "DROP EXPRESSION IF EXISTS"}
	}
	plain := r.spare("plain")
	return do, slices.Concat([]string{
		r.Alter() + "ADD COLUMN " + plain + " " + r.sqlType,
		r.Alter() + "ALTER COLUMN " + plain + " TYPE " + r.sqlType + " USING " + name,
		r.Alter() + "DROP COLUMN " + name,
		r.Alter() + "RENAME COLUMN " + plain + " TO " + name,
	}, r.keepNotNull(), r.restore())
}

// bySwap is for CockroachDB. After each statement the table has a whole column of that name, which the stream can write or leave alone.
func (r replacement) bySwap(sql string) (do, undo []string) {
	name, next, former := postgres.Quote(r.column.Name), r.spare("computed"), r.spare("plain")
	do = []string{r.Alter() + "ADD COLUMN " + next + " " + r.computed(sql)}
	if r.column.NotNull {
		do = append(do, r.AlterColumn(r.column.Name)+"DROP NOT NULL")
	}
	do = append(do, r.Alter()+"RENAME COLUMN "+name+" TO "+former+", RENAME COLUMN "+next+" TO "+name, r.Alter()+"DROP COLUMN "+former)
	undo = []string{r.Alter() + "DROP COLUMN IF EXISTS " + next, r.Alter() + "DROP COLUMN IF EXISTS " + former, r.AlterColumn(r.column.Name) + "DROP STORED"}
	return append(do, r.restore()...), slices.Concat(undo, r.restore(), r.keepNotNull())
}

func (r replacement) keepNotNull() []string {
	if !r.column.NotNull {
		return nil
	}
	return []string{r.AlterColumn(r.column.Name) + "SET NOT NULL"}
}

// restore returns the statements that make again what went with the old column. On CockroachDB they can be repeated.
func (r replacement) restore() (statements []string) {
	for _, object := range slices.Backward(r.dependents) {
		name := postgres.Quote(object.Name)
		switch {
		case !r.dialect.TransactionalDDL && object.Index:
			statements = append(statements, r.repeatableIndex(object))
		case !r.dialect.TransactionalDDL:
			statements = append(statements, r.Alter()+"ADD CONSTRAINT IF NOT EXISTS "+name+" "+object.Definition)
		case !object.Index:
			statements = append(statements, r.Alter()+"ADD CONSTRAINT "+name+" "+object.Definition)
		case object.Constraint:
			statements = append(statements, object.Definition, r.Alter()+"ADD CONSTRAINT "+name+" UNIQUE USING INDEX "+name)
		default:
			statements = append(statements, object.Definition)
		}
	}
	if r.comment != "" {
		statements = append(statements, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", r.Shape.Name, postgres.Quote(r.column.Name), postgres.Literal(r.comment)))
	}
	return statements
}

// repeatableIndex names the table as our own statements do, which is how one that has schema_locked is found and unlocked.
func (r replacement) repeatableIndex(index catalog.Dependent) string {
	kind, _, _ := strings.Cut(index.Definition, " INDEX ")
	_, parts, _ := strings.Cut(index.Definition, " USING ")
	return fmt.Sprintf("%s INDEX IF NOT EXISTS %s ON %s USING %s", kind, postgres.Quote(index.Name), r.Shape.Name, parts)
}
