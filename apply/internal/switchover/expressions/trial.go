package expressions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/expr/translate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

const (
	// sampleRows is how many rows an expression is tried on. A row with a value of more than longestSample bytes is passed over.
	sampleRows    = 200
	longestSample = 8 << 10
)

// errorsOfValues are MySQL's for a bad argument, a result out of range and invalid JSON.
var errorsOfValues = []uint16{1210, 1411, 1690, 3140, 3141, 3146}

// prove has both sides compute an expression from the same values, and lists the subject as lost unless they agree.
// MySQL supplies the values with its results, so writes that go on meanwhile do not disturb the comparison.
// stored, unless it is empty, is further SQL that the target must be able to evaluate.
func (t *table) prove(ctx context.Context, s change.Subject, src *source, expression, stored string) (bool, error) {
	if t.schema.DB == nil || t.schema.MySQL == nil {
		return true, nil
	}
	lose := func(reason, detail string) (bool, error) {
		t.plan.AddLoss(change.Loss{Subject: s, Reason: reason, Detail: detail})
		return false, nil
	}
	if n, err := syntax.Parse(expression); err == nil && n.Kind == syntax.Column { // there is nothing to compute
		return true, nil
	}
	trial, err := src.translator.Trial(expression)
	if err != nil {
		return lose(reasonUntranslated, err.Error())
	}
	rows, err := t.sample(ctx, src, trial)
	if slices.Contains(errorsOfValues, mysqlconn.Code(err)) { // a default may fail on rows that have changed since they got it
		return lose("MySQL cannot compute it for the rows that it has, so its translation is not proved", fmt.Sprint("error ", mysqlconn.Code(err)))
	}
	if err != nil {
		return false, fmt.Errorf("try %s in MySQL: %w", s, err)
	}
	if len(rows) == 0 {
		return true, nil
	}
	differs, columns := trial.Differs, []string{translate.Now, translate.Expected}
	if trial.Random {
		differs = "FALSE"
	}
	if stored != "" {
		differs += " OR (" + stored + " IS NULL) <> (" + postgres.Quote(translate.Expected) + " IS NULL)"
	}
	for _, input := range trial.Inputs {
		columns = append(columns, input.Name)
	}
	result, err := t.schema.DB.Run(ctx, postgres.SQL(fmt.Sprintf("SELECT count(*) FROM (VALUES %s) AS t (%s) WHERE %s",
		strings.Join(rows, ", "), postgres.QuoteAll("", columns), differs)))
	switch server, _ := errors.AsType[*pgconn.PgError](err); {
	case change.IsUnevaluable(err):
		return lose(reasonUnevaluable, server.Message)
	case err != nil:
		return false, fmt.Errorf("try %s in the target: %w", s, err)
	case string(result.Rows[0][0]) != "0":
		return lose(reasonDiffers, fmt.Sprintf("in %s of %d samples", result.Rows[0][0], len(rows)))
	}
	return true, nil
}

// The marks that start a sampled value, since a query gives NULL as nothing.
const present, tooLong = "=", "!"

// sample returns rows of a VALUES list: MySQL's time, its result, and the inputs as the stream would write them.
func (t *table) sample(ctx context.Context, src *source, trial translate.Trial) (rows []string, _ error) {
	selected := []string{marked("NOW(6)"), marked(trial.Source)}
	for _, input := range trial.Inputs {
		selected = append(selected, marked(printed(input.Source)))
	}
	query := "SELECT " + strings.Join(selected, ", ")
	if len(trial.Inputs) > 0 {
		query += " FROM " + mysqlconn.QuoteTable(src.Delivery.Shape.Source.TableName)
		if src.Delivery.Where != "" {
			query += " WHERE " + src.Delivery.Where
		}
	}
	sampled, err := t.schema.MySQL.Query(ctx, fmt.Sprintf("%s LIMIT %d", query, sampleRows))
	for _, row := range sampled {
		if values, ok := t.literals(src, trial.Inputs, row); ok {
			rows = append(rows, "("+strings.Join(values, ", ")+")")
		}
	}
	return rows, err
}

func marked(sql string) string {
	return fmt.Sprintf("IF(LENGTH(%s) > %d, '%s', CONCAT('%s', CONVERT(%[1]s USING utf8mb4)))", sql, longestSample, tooLong, present)
}

// printed returns SQL for a column's values in the form that its Parse reads.
func printed(c *events.Column) string {
	switch name := mysqlconn.Quote(c.Name); {
	case c.Type.IsBinary():
		return "HEX(" + name + ")"
	case c.Type == events.Bit, c.ZeroFill:
		return name + " + 0"
	case c.Type == events.Float:
		return name + " + 0e0"
	default:
		return name
	}
}

// literals returns a sampled row as the target's SQL. It returns false for one that the target cannot take.
func (t *table) literals(src *source, inputs []*translate.Column, row []string) (values []string, ok bool) {
	const leading = 2 // the time and the result
	for i, field := range row {
		text, isPresent := strings.CutPrefix(field, present)
		switch {
		case field == tooLong, strings.Contains(text, "\x00"):
			return nil, false
		case i >= leading:
			text, ok = t.inputLiteral(src, inputs[i-leading], text, isPresent)
			if !ok {
				return nil, false
			}
		case isPresent:
			text = postgres.Literal(text) + "::text"
		default:
			text = "NULL::text"
		}
		values = append(values, text)
	}
	return values, true
}

func (t *table) inputLiteral(src *source, input *translate.Column, text string, isPresent bool) (string, bool) {
	at := src.Source.ColumnIndex(input.Source.Name)
	codec := t.schema.Mapper.Codec(src.Source, at, src.Columns[at].Column)
	if !isPresent {
		return codec.Cast("NULL"), true
	}
	v, err := input.Source.Parse(text)
	if err != nil {
		return "", false
	}
	v, _, err = codec.Convert(v)
	if err != nil || v.IsNull() {
		return "", false
	}
	return codec.Cast(postgres.Literal(string(codec.AppendText(nil, v)))), true
}
