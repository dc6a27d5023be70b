// Package refusal finds out why the target has refused a row: which columns are at fault, and what would make the target take it.
// It never repeats a value of the row.
package refusal

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/events"
)

// Explain adds the columns and the mend to the server's refusal of a row. It returns the cause as it is if it finds neither.
// The row is nil if it is not known which one was refused.
func Explain(ctx context.Context, db *postgres.DB, to *dml.Table, row []events.Value, cause error) error {
	if advice := adviceOn(ctx, db, to, row, cause); advice != "" {
		return fmt.Errorf("%w; %s", cause, advice)
	}
	return cause
}

func adviceOn(ctx context.Context, db *postgres.DB, to *dml.Table, row []events.Value, cause error) string {
	code, about := postgres.Code(cause), postgres.SubjectOf(cause, to.Shape.Name)
	switch loose := to.LooseKey(); {
	case postgres.RaisedByFunction(cause):
		return postgres.FunctionFix
	case code == sqlstate.UniqueViolation && len(loose) > 0 && isOnKey(to, about.Constraint):
		return fmt.Sprintf("key column %q ignores case or accents in the target, "+
			"so if the source has keys that differ only in those, have it compare exactly (%s)", loose[0].Target.Name, loose[0].Retype())
	case code == sqlstate.NotNullViolation && about.Column != "":
		return fmt.Sprintf("let the target take NULL there (%s;)", plan.AdviseDropNotNull(about.Table, about.Column))
	case row != nil && about.Domain != "":
		return adviceOnDomain(ctx, db, to, row, code, about.Domain)
	case row != nil && sqlstate.Class(code) == sqlstate.ClassData:
		return adviceOnValue(ctx, db, to, row, code)
	case about.Constraint != "":
		return adviceOnConstraint(ctx, db, to, about)
	case code == sqlstate.CheckViolation && to.Shape.Partitioned:
		return adviceOnPartition(ctx, db, about.Table)
	}
	return ""
}

// adviceOnValue casts each value again by itself, because the server names no column for a cast.
func adviceOnValue(ctx context.Context, db *postgres.DB, to *dml.Table, row []events.Value, code string) string {
	for i, codec := range to.Codecs {
		switch v := row[i]; {
		case v.IsNull(), v.IsAbsent(), codec.Target.Computed:
		case code == sqlstate.StringTooLong && codec.IsTooLong(v), codec.MayBeRefused() && failsWith(ctx, db, to.Probe(i, row, ""), code):
			return adviseRetype(codec, codec.Target.Type.String())
		}
	}
	return ""
}

func adviceOnDomain(ctx context.Context, db *postgres.DB, to *dml.Table, row []events.Value, code, domain string) string {
	result, err := db.Run(ctx, postgres.SQL("SELECT $1::regtype::oid", domain))
	if err != nil {
		return ""
	}
	for i, codec := range to.Codecs {
		hasIt := to.Shape.Layout.Types[codec.Target.Name].OID == string(result.Rows[0][0])
		if hasIt && !row[i].IsAbsent() && failsWith(ctx, db, to.Probe(i, row, domain), code) {
			return adviseRetype(codec, domain)
		}
	}
	return ""
}

func adviseRetype(codec *mapping.Codec, sqlType string) string {
	return fmt.Sprintf("the column is %q, which is %s in the target: give it a type that holds the value (%s)", codec.Target.Name, sqlType, codec.Retype())
}

func failsWith(ctx context.Context, db *postgres.DB, query postgres.Statement, code string) bool {
	_, err := db.Run(ctx, query)
	return postgres.Code(err) == code
}
