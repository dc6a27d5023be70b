package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/internal/base/human"
)

// Probe finds the rows that would fail a change. It reads the target, which holds no hidden value.
// It runs before any change is made. In its SQL the table is called t.
type Probe struct {
	Table *Table
	// Where is true of a row that fails. With Unique it only chooses the rows that are compared, and may be empty.
	Where string
	// Unique, if set, makes rows fail that agree in these expressions, none of them being NULL.
	Unique []string
	// Joins means that Where has a subquery. Such a probe gets a query of its own, and the others share one scan of their table.
	Joins bool

	// Problem says what is wrong with the rows, as in "rows have no parent in shop.item".
	Problem string
	// Mend, if set, makes failing rows an obstacle, and says what to do. Without it they make the change a loss.
	Mend string
}

// Querier runs a query in the target.
type Querier interface {
	Run(ctx context.Context, s postgres.Statement) (postgres.Result, error)
}

const (
	// namedRows is how many failing rows are named for each change.
	namedRows = 5
	// probesPerScan stays far below the 1,664 columns that a query may return.
	probesPerScan = 200
)

// Settle runs the probes of the changes that were added since the last call. A change that rows fail becomes an obstacle or a loss.
// So does one whose probe the target cannot evaluate. Without a target, which is a nil db, every change stands.
func (p *Plan) Settle(ctx context.Context, db *postgres.DB) error {
	changes := p.unprobed
	p.unprobed = nil
	if db == nil {
		return nil
	}
	suspects, err := p.screen(ctx, db, changes)
	if err != nil {
		return err
	}
	lost := map[*Change]bool{}
	for _, c := range suspects {
		rows, err := c.Probe.FailingRows(ctx, db)
		switch {
		case IsUnevaluable(err):
			server, _ := errors.AsType[*pgconn.PgError](err)
			lost[c] = true
			p.AddLoss(Loss{Subject: c.Subject, Reason: "the target cannot evaluate it on these columns or rows", Detail: server.Message})
		case isTooLong(err): // its validation, which is a job, decides
			p.adviseTooLarge(c)
		case err != nil:
			return fmt.Errorf("look for the rows that would fail %s: %w", c.Subject, err)
		case rows == "":
		case c.Probe.Mend != "":
			p.Obstruct("%s: %s (%s): %s", c.Subject, c.Probe.Problem, rows, c.Probe.Mend)
		default:
			lost[c] = true
			p.AddLoss(Loss{Subject: c.Subject, Reason: c.Probe.Problem, Detail: rows})
		}
	}
	p.Changes = slices.DeleteFunc(p.Changes, func(c *Change) bool { return lost[c] })
	return nil
}

// screen returns the changes that need a query of their own. One scan of a table clears most of its others.
func (p *Plan) screen(ctx context.Context, db Querier, changes []*Change) ([]*Change, error) {
	var tables []postgres.Name
	sharing := map[postgres.Name][]*Change{}
	for _, c := range changes {
		if c.Probe.Joins || len(c.Probe.Unique) > 0 {
			continue
		}
		name := c.Probe.Table.Shape.Name
		if sharing[name] == nil {
			tables = append(tables, name)
		}
		sharing[name] = append(sharing[name], c)
	}
	cleared := map[*Change]bool{}
	for _, name := range tables {
		for group := range slices.Chunk(sharing[name], probesPerScan) {
			var counts []string
			for _, c := range group {
				counts = append(counts, "count(CASE WHEN "+c.Probe.Where+" THEN 1 END)")
			}
			result, err := db.Run(ctx, postgres.SQL("SELECT "+strings.Join(counts, ", ")+" FROM "+name.String()+" AS t"))
			if IsUnevaluable(err) { // their own queries tell which it is
				continue
			}
			if isTooLong(err) { // so would their own be
				for _, c := range group {
					cleared[c] = true
				}
				p.adviseTooLarge(group[0])
				continue
			}
			if err != nil {
				return nil, fmt.Errorf("check the rows of %s: %w", name, err)
			}
			for i, c := range group {
				cleared[c] = string(result.Rows[0][i]) == "0"
			}
		}
	}
	return slices.DeleteFunc(changes, func(c *Change) bool { return cleared[c] }), nil
}

// isTooLong reports whether DSQL has ended a query at its limit of five minutes.
func isTooLong(err error) bool { return postgres.Classify(err) == postgres.TransactionTooLarge }

func (p *Plan) adviseTooLarge(c *Change) {
	p.Advise(c.Probe.Table.Name() + " is too large for one query, so only --prepare or the cutover finds the rows that fail its constraints.")
}

// IsUnevaluable reports whether a query has failed for its expressions, or for a value that they met.
func IsUnevaluable(err error) bool {
	code := postgres.Code(err)
	return sqlstate.Class(code) == sqlstate.ClassData || slices.Contains([]string{
		sqlstate.FeatureNotSupported, sqlstate.UndefinedFunction, sqlstate.UndefinedObject, sqlstate.DatatypeMismatch,
	}, code)
}

// FailingRows counts the rows that fail and names the first few, as in "2 rows: id=7, id=9". It returns "" if there are none.
func (pr *Probe) FailingRows(ctx context.Context, db Querier) (string, error) {
	shown := pr.Table.keyColumns()
	result, err := db.Run(ctx, postgres.SQL(pr.query(shown)))
	if err != nil || len(result.Rows) == 0 {
		return "", err
	}
	var rows []string
	for _, row := range result.Rows {
		values := map[string]*string{}
		for i, value := range row[1:] {
			values[shown[i]] = nil
			if value != nil {
				values[shown[i]] = new(fmt.Sprintf("%.64s", value))
			}
		}
		rows = append(rows, human.Row(values))
	}
	count, err := strconv.Atoi(string(result.Rows[0][0]))
	switch {
	case err != nil:
		return "", err
	case count == 1:
		return "1 row: " + rows[0], nil
	case count > len(rows):
		rows = append(rows, "and more")
	}
	return fmt.Sprintf("%d rows: %s", count, strings.Join(rows, ", ")), nil
}

// query selects the number of failing rows, and some columns of the first few.
func (pr *Probe) query(shown []string) string {
	table, columns := pr.Table.Shape.Name, postgres.QuoteAll("t.", shown)
	order := ""
	if len(pr.Table.Source.Key) > 0 { // other columns may be of a type that has no order
		order = " ORDER BY " + columns
	}
	if len(pr.Unique) == 0 {
		return fmt.Sprintf("SELECT count(*) OVER (), %s FROM %s AS t WHERE %s%s LIMIT %d", columns, table, pr.Where, order, namedRows)
	}
	var compared []string
	if pr.Where != "" {
		compared = append(compared, "("+pr.Where+")")
	}
	for _, expression := range pr.Unique {
		compared = append(compared, "("+expression+") IS NOT NULL")
	}
	// The order by rank puts the rows that agree next to each other.
	return fmt.Sprintf("SELECT count(*) OVER (), %[1]s FROM (SELECT %[1]s, count(*) OVER (PARTITION BY %[2]s) AS _replicant_alike, "+
		"rank() OVER (ORDER BY %[2]s) AS _replicant_rank FROM %[3]s AS t WHERE %[4]s) AS t WHERE _replicant_alike > 1 ORDER BY _replicant_rank%[5]s LIMIT %[6]d",
		columns, strings.Join(pr.Unique, ", "), table, strings.Join(compared, " AND "), strings.Replace(order, " ORDER BY", ",", 1), namedRows)
}
